import "./tables.css";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import {
  formatCost,
  formatCount,
  formatDistance,
  formatInterval,
  formatNumber,
  formatTime,
  formatTimeSpan,
  formatUnassignedCount,
  formatUnassignedReason,
  getDimensionUnit,
} from "./format";
import { Objective, type Route } from "./gen/activeroute/v1/solver_pb";
import { Itinerary, listRowPositions } from "./itinerary";
import { usePagination } from "./pagination";
import { getRouteVehicle, listUnassignedStops, listUsedRoutes, type Problem } from "./problem";
import {
  getSelectedRouteIndex,
  getSelectedStop,
  type PlanProps,
  type PlanSelection,
  toggleRouteSelection,
} from "./selection";
import { type Field, formatStopLabel, RouteButton } from "./stop-details";

const maxCollapsedStops = 12;

/** Returns the route's totals that the problem has. */
export function listRouteTotals(problem: Problem, route: Route): Field[] {
  const { stops, distance, duration, startTime, endTime } = route;
  const fields: Field[] = [["Stops", formatNumber(stops.length)]];
  if (distance !== undefined) fields.push(["Distance", formatDistance(distance, problem.units?.distance)]);
  if (startTime !== undefined) fields.push(["Schedule", formatInterval(problem, startTime, endTime)]);
  if (duration !== undefined) fields.push(["Duration", formatTimeSpan(problem, duration)]);
  return fields;
}

function listRouteCells(problem: Problem, route: Route): Field[] {
  const hasCost = problem.rules?.minimize === Objective.COST && route.cost !== undefined;
  const totals = listRouteTotals(problem, route);
  return hasCost ? [...totals, ["Cost", formatCost(route.cost, problem.units)]] : totals;
}

type RouteTableProps = PlanProps & { onPrint: ((routeIndex: number) => void) | undefined };

/** Shows a new selection one frame late: the table is usually off screen, and takes the longest to lay out. */
export function RouteTable(props: RouteTableProps): JSX.Element {
  const [deferredSelection, setDeferredSelection] = useState(props.selection.value);
  useEffect(() => setDeferredSelection(props.selection.value), [props.selection.value]);
  return useMemo(
    () => <RouteTableContent {...props} deferredSelection={deferredSelection} />,
    [props.plan, props.onPrint, deferredSelection],
  );
}

type ContentProps = RouteTableProps & { deferredSelection: PlanSelection | undefined };

function RouteTableContent(props: ContentProps): JSX.Element | null {
  const { problem, plan, deferredSelection } = props;
  const selectedRouteIndex = getSelectedRouteIndex(plan, deferredSelection);
  const usedRoutes = listUsedRoutes(plan);
  const [routeIndexes, pager] = usePagination(usedRoutes, selectedRouteIndex);
  if (!usedRoutes.length) return null;
  const headings = listRouteCells(problem, plan.routes[usedRoutes[0]!]!).map(([heading]) => heading);
  return (
    <section class="card">
      <header>
        <h3>{formatCount(usedRoutes.length, "route")}</h3>
        {pager}
      </header>
      <div class="scroll-container" tabIndex={0} role="group" aria-label="Routes">
        <table class="routes responsive-table">
          <thead>
            <tr>
              <th>{problem.fleet.length ? "Vehicle" : "Route"}</th>
              {headings.map((heading) => (
                <th class="number">{heading}</th>
              ))}
              <th>Load</th>
              <th>Sequence</th>
            </tr>
          </thead>
          <tbody>
            {routeIndexes.map((routeIndex) => (
              <>
                <RouteRow {...props} routeIndex={routeIndex} isSelected={routeIndex === selectedRouteIndex} />
                {routeIndex === selectedRouteIndex && (
                  <tr class="route-details">
                    <td colSpan={headings.length + 3}>
                      <RouteDetails {...props} routeIndex={routeIndex} />
                    </td>
                  </tr>
                )}
              </>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function RouteRow(props: PlanProps & { routeIndex: number; isSelected: boolean }): JSX.Element {
  const { problem, plan, routeIndex, isSelected } = props;
  const route = plan.routes[routeIndex]!;
  const { capacity } = getRouteVehicle(problem, routeIndex);
  const visitLabels = route.stops.slice(0, maxCollapsedStops).map((stop, position) => {
    const arrival = route.arrivals[position];
    return problem.ids[stop] + (arrival === undefined ? "" : ` (${formatTime(problem, arrival)})`);
  });
  return (
    <tr class={isSelected ? "selected" : ""} onClick={() => toggleRouteSelection(props, routeIndex)}>
      <th scope="row">
        <RouteButton {...props} />
      </th>
      {listRouteCells(problem, route).map(([heading, value]) => (
        <td class="number" data-heading={heading}>
          {value}
        </td>
      ))}
      <td>
        {route.load.map((value, dimension) => (
          <div class="load">
            <progress value={value} max={capacity[dimension] || 1} aria-hidden="true" />
            {`${formatNumber(value)} / ${formatNumber(capacity[dimension])} ${getDimensionUnit(problem, dimension)}`}
          </div>
        ))}
      </td>
      <td class="stop-sequence">
        <p>
          {visitLabels.map((label, position) => (
            <>
              {position > 0 && " → "}
              <span>{label}</span>
            </>
          ))}
          {visitLabels.length < route.stops.length && " …"}
        </p>
      </td>
    </tr>
  );
}

function RouteDetails(props: ContentProps & { routeIndex: number }): JSX.Element {
  const { problem, plan, selection, deferredSelection, routeIndex, onPrint } = props;
  const route = plan.routes[routeIndex]!;
  const selectedStop = getSelectedStop(deferredSelection);
  const selectedPosition = selectedStop === undefined ? undefined : route.stops.indexOf(selectedStop);
  const [positions, pager] = usePagination(listRowPositions(problem, route, routeIndex), selectedPosition);
  return (
    <>
      <Itinerary
        {...{ problem, route, routeIndex, positions, selectedStop }}
        onSelectStop={(stop) => (selection.value = { stop, routeIndex })}
      />
      <footer>
        {onPrint && <button onClick={() => onPrint(routeIndex)}>Print this sheet</button>}
        {pager}
      </footer>
    </>
  );
}

export function UnassignedStopList(props: PlanProps & { isOptional: boolean }): JSX.Element | null {
  const { problem, plan, selection, isOptional } = props;
  const allStops = listUnassignedStops(problem, plan, isOptional);
  const selectedStop = getSelectedStop(selection.value);
  const [stops, pager] = usePagination(
    allStops,
    allStops.find(({ stop }) => stop === selectedStop),
  );
  if (!stops.length) return null;
  return (
    <section class="card">
      <header>
        <h3>{formatUnassignedCount(allStops.length, isOptional)}</h3>
        {pager}
      </header>
      <ul class="unassigned-stops">
        {stops.map(({ stop, reason }) => (
          <li class={stop === selectedStop ? "selected" : ""}>
            <button class="link" onClick={() => (selection.value = { stop })}>
              {problem.ids[stop]}
            </button>{" "}
            {formatStopLabel(problem, stop).replace(/.+/s, "($&) ")}
            <span class="muted">{formatUnassignedReason(reason)}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
