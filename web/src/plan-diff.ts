// Compares two plans stop by stop. Stops are matched by id, because their indexes change with the problem.
import type { Plan } from "./gen/activeroute/v1/solver_pb";
import type { Problem } from "./problem";

export interface SolvedProblem {
  problem: Problem;
  plan: Plan;
}

export interface Assignment {
  stop: number;
  /** Empty if the stop is unassigned. A re-plan keeps the indexes of routes. */
  routeIndexes: number[];
  arrival?: number;
}

export const changeKinds = ["leftOut", "added", "cancelled", "served", "moved", "retimed"] as const;
export type ChangeKind = (typeof changeKinds)[number];

export interface StopChange {
  kind: ChangeKind;
  before?: Assignment;
  after?: Assignment;
}

/** An arrival that moves by fewer seconds is not reported. */
const minArrivalShift = 60;

function mapAssignmentsById({ problem, plan }: SolvedProblem): Map<string, Assignment> {
  const assignments = problem.ids.map((_, stop): Assignment => ({ stop, routeIndexes: [] }));
  plan.routes.forEach(({ stops, arrivals }, routeIndex) =>
    stops.forEach((stop, position) => {
      assignments[stop]!.routeIndexes.push(routeIndex);
      assignments[stop]!.arrival ??= arrivals[position];
    }),
  );
  const stopAssignments = assignments.filter(({ stop }) => !problem.depots.has(stop));
  return new Map(stopAssignments.map((assignment) => [problem.ids[assignment.stop]!, assignment]));
}

/** Returns how much later the stop is reached, or 0 if either time is unknown. */
export function getArrivalShift({ before, after }: Omit<StopChange, "kind">): number {
  return before?.arrival === undefined || after?.arrival === undefined ? 0 : after.arrival - before.arrival;
}

function classifyChange(before: Assignment | undefined, after: Assignment, minShift: number): ChangeKind | undefined {
  if (!before) return "added";
  if (!before.routeIndexes.length) return after.routeIndexes.length ? "served" : undefined;
  if (!after.routeIndexes.length) return "leftOut";
  if (before.routeIndexes.join() !== after.routeIndexes.join()) return "moved";
  return Math.abs(getArrivalShift({ before, after })) >= minShift ? "retimed" : undefined;
}

/** Returns one change for each stop that has any, in the order of changeKinds and then by the largest shift. */
export function listStopChanges(previous: SolvedProblem, current: SolvedProblem): StopChange[] {
  const unmatchedById = mapAssignmentsById(previous);
  const minShift = current.problem.hasUnitlessTimes ? 1 : minArrivalShift;
  const changes: StopChange[] = [];
  for (const [id, after] of mapAssignmentsById(current)) {
    const before = unmatchedById.get(id);
    unmatchedById.delete(id);
    const kind = classifyChange(before, after, minShift);
    if (kind) changes.push({ kind, before, after });
  }
  for (const before of unmatchedById.values()) changes.push({ kind: "cancelled", before });
  return changes.sort(
    (a, b) =>
      changeKinds.indexOf(a.kind) - changeKinds.indexOf(b.kind) ||
      Math.abs(getArrivalShift(b)) - Math.abs(getArrivalShift(a)),
  );
}
