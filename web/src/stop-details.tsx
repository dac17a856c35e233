// Describes a stop and its visits, for tooltips, search results and tables.
import "./stop-details.css";
import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import {
  formatAmounts,
  formatCost,
  formatRouteName,
  formatTime,
  formatTimeSpan,
  formatUnassignedReason,
  formatWindows,
} from "./format";
import { listVisits, type Problem, sliceVisitAmounts, type Visit } from "./problem";
import { getRouteColor, type PlanProps, toggleRouteSelection } from "./selection";

export type StopProps = PlanProps & { stop: number };
export type Field = [name: string, value: string];

const maxTooltipNodes = 4;

/** Returns the node's attributes that are not empty and do not repeat its id. */
export function listAttributes({ nodes, attributeNames }: Problem, node: number): Field[] {
  const { id, attributes } = nodes[node]!;
  return attributes.flatMap((value, i): Field[] => (value && value !== id ? [[attributeNames[i]!, value]] : []));
}

/** Returns the node's first two attributes, which in most exports are a name and an address. */
export function formatStopLabel(problem: Problem, node: number): string {
  return listAttributes(problem, node)
    .slice(0, 2)
    .map(([, value]) => value)
    .join(", ");
}

function formatVisit({ problem, plan }: PlanProps, { routeIndex, position }: Visit): string {
  const route = plan.routes[routeIndex]!;
  const [arrival, wait] = [route.arrivals[position], route.waits[position]];
  const amounts = problem.rules?.splitDelivery ? sliceVisitAmounts(route, route.amounts, position) : [];
  return [
    formatRouteName(problem, routeIndex),
    `stop ${position + 1}`,
    arrival !== undefined && `arrives ${formatTime(problem, arrival)}`,
    wait && `waits ${formatTimeSpan(problem, wait)}`,
    ...formatAmounts(problem, amounts),
  ]
    .filter(Boolean)
    .join(", ");
}

function RouteSwatch(props: PlanProps & { routeIndex: number }): JSX.Element {
  return <i class="route-swatch" style={{ background: getRouteColor(props, props.routeIndex) }} />;
}

export function RouteButton(
  props: PlanProps & { routeIndex: number; isSelected: boolean; label?: string },
): JSX.Element {
  const name = formatRouteName(props.problem, props.routeIndex);
  const toggleSelection = (event: Event): void => {
    event.stopPropagation();
    toggleRouteSelection(props, props.routeIndex);
  };
  return (
    <button class="route-button" aria-pressed={props.isSelected} aria-label={props.label} onClick={toggleSelection}>
      <RouteSwatch {...props} />
      {name}
    </button>
  );
}

/** Renders a node's id and label, and then a line for each visit, or the reason that there is none. */
export function StopSummary(props: StopProps): JSX.Element {
  const { problem, plan, stop } = props;
  const visits = listVisits(plan, stop);
  const label = formatStopLabel(problem, stop);
  const describeUnvisitedNode = (): string => {
    if (problem.depots.has(stop)) return "Depot";
    const reason = formatUnassignedReason(plan.leftOutReasons[plan.leftOut.indexOf(stop)]);
    return `${problem.nodes[stop]!.prize ? "Skipped" : "Left out"}: ${reason}`;
  };
  return (
    <span class="stop-summary">
      <span class="stop-name">
        <strong>{problem.ids[stop]}</strong>
        {label && ` ${label}`}
      </span>
      {visits.map((visit) => (
        <span>
          <RouteSwatch {...props} routeIndex={visit.routeIndex} />
          {formatVisit(props, visit)}
        </span>
      ))}
      {!visits.length && <span class="unvisited">{describeUnvisitedNode()}</span>}
    </span>
  );
}

/** Returns the node's constraints that are set. */
export function listConstraints(problem: Problem, node: number): Field[] {
  const { windows, service, demand, pickup, skills, vehicle, depot, priority, prize } = problem.nodes[node]!;
  const fields: Field[] = [
    ["Window", formatWindows(problem, windows)],
    ["Service", service ? formatTimeSpan(problem, service) : ""],
    ["Deliver", formatAmounts(problem, demand).join(", ")],
    ["Pick up", formatAmounts(problem, pickup).join(", ")],
    ["Needs", skills.join(", ")],
    ["Locked to", vehicle],
    ["From depot", depot],
    ["Priority", priority ? String(priority) : ""],
    ["Cost to skip", prize ? formatCost(prize, problem.units) : ""],
  ];
  return fields.filter(([, value]) => value);
}

export function FieldList({ fields }: { fields: Field[] }): JSX.Element {
  return (
    <dl class="field-list">
      {fields.map(([name, value]) => (
        <div>
          <dt>{name}</dt> <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface TooltipTarget {
  nodes: number[];
  /** In pixels, relative to the tooltip's positioned ancestor. */
  x: number;
  y: number;
  containerWidth: number;
}

export function StopTooltip(props: PlanProps & { target: Signal<TooltipTarget | undefined> }): JSX.Element | null {
  if (!props.target.value) return null;
  const { nodes, x, y, containerWidth } = props.target.value;
  return (
    <div
      role="tooltip"
      class={x > containerWidth / 2 ? "tooltip align-left" : "tooltip"}
      style={{ left: `${x}px`, top: `${y}px` }}
    >
      {nodes.slice(0, maxTooltipNodes).map((node) => (
        <StopSummary {...props} stop={node} />
      ))}
      {nodes.length === 1 && <FieldList fields={listConstraints(props.problem, nodes[0]!)} />}
      {nodes.length > maxTooltipNodes && `${nodes.length - maxTooltipNodes} more here: click to list them`}
    </div>
  );
}
