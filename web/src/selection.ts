// The props and the selection that the map, the stop search, the timeline and the tables share.
import type { Signal } from "@preact/signals";
import type { Plan } from "./gen/activeroute/v1/solver_pb";
import { listVisits, type Problem } from "./problem";
import { palette } from "./theme";

export interface PlanProps {
  problem: Problem;
  plan: Plan;
  routeRanks: Uint32Array;
  selection: Signal<PlanSelection | undefined>;
}

/** A stop and its route. Even a route alone is identified by a stop, because route indexes change between plans. */
export interface PlanSelection {
  stop: number;
  /** The preferred route, if the stop's delivery is split. */
  routeIndex?: number;
  isRouteOnly?: boolean;
}

export function getSelectedStop(selection: PlanSelection | undefined): number | undefined {
  return selection?.isRouteOnly ? undefined : selection?.stop;
}

export function getSelectedRouteIndex(plan: Plan, selection: PlanSelection | undefined): number | undefined {
  const visits = selection ? listVisits(plan, selection.stop) : [];
  return (visits.find(({ routeIndex }) => routeIndex === selection?.routeIndex) ?? visits[0])?.routeIndex;
}

export function toggleRouteSelection(props: PlanProps, routeIndex: number): void {
  const stop = props.plan.routes[routeIndex]!.stops[0]!;
  const isSelected = routeIndex === getSelectedRouteIndex(props.plan, props.selection.value);
  props.selection.value = isSelected ? undefined : { stop, routeIndex, isRouteOnly: true };
}

export function getRouteColor({ routeRanks }: PlanProps, routeIndex: number): string {
  const colors = palette.value.routes;
  return colors[routeRanks[routeIndex]! % colors.length]!;
}
