// What the parts of the re-plan panel share.
import type { Signal } from "@preact/signals";
import { formatRouteName, formatTime } from "./format";
import type { Plan, Run } from "./gen/activeroute/v1/solver_pb";
import type { FieldParser } from "./parse";
import { getRouteVehicle } from "./problem";
import type { ReplanDraft } from "./replan-draft";
import { getTimeParser } from "./replan-order";
import type { PlanProps } from "./selection";

/** run has the time and the rules of the job, if that is itself a re-plan. */
export type ReplanProps = PlanProps & { draft: Signal<ReplanDraft>; run: Run | undefined };

export function hasTravelTimes(plan: Plan): boolean {
  return plan.routes.some(({ duration }) => duration !== undefined);
}

export function isInterchangeable({ draft, run }: ReplanProps): boolean {
  return draft.value.isInterchangeable ?? run?.interchangeable ?? false;
}

/** Returns the draft's time, or undefined if it is empty. An error has the key "now". */
export function parseNow({ problem, draft, run }: ReplanProps, parser: FieldParser): number | undefined {
  const now = parser.parseOptional("now", draft.value.nowText, getTimeParser(problem));
  const earliest = run?.now ?? 0;
  if (now === undefined || now >= earliest) return now;
  // The job's time may have seconds, which the page does not display.
  if (formatTime(problem, now) === formatTime(problem, earliest)) return earliest;
  parser.errors.set("now", `This plan was made at ${formatTime(problem, earliest)}: enter a later time`);
  return undefined;
}

/** Returns the value and the label of each lock. Of identical unused vehicles with no name, only one is listed. */
export function listLockChoices({ problem, plan }: PlanProps, currentLock: string): [string, string][] {
  const { fleet, rules } = problem;
  const choices = new Map([["", "Any vehicle"]]);
  const listedTypes = new Set<number[]>();
  const vehicleCount = fleet.length || Math.min(rules?.vehicles || Infinity, plan.routes.length + 1);
  for (let routeIndex = 0; routeIndex < vehicleCount; routeIndex++) {
    const { name, capacity } = getRouteVehicle(problem, routeIndex);
    const isSpare = /^\d*$/.test(name) && !plan.routes[routeIndex]?.stops.length;
    if (isSpare && listedTypes.has(capacity)) continue;
    if (isSpare) listedTypes.add(capacity); // The vehicles of one element of a fleet share this array.
    choices.set(name || String(routeIndex + 1), formatRouteName(problem, routeIndex));
  }
  if (!choices.has(currentLock)) choices.set(currentLock, currentLock);
  return [...choices];
}
