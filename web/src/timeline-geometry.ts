// Converts the server's schedule of a route to SVG paths. A route is a fixed number of elements at any length.
import type { Route, Window } from "./gen/activeroute/v1/solver_pb";
import type { Problem } from "./problem";

export interface TimeAxis {
  start: number;
  end: number;
  ticks: number[];
}

export type Activity = "driving" | "waiting" | "service";

/** The size of a row's view box. Its height is in CSS pixels. */
export const trackWidth = 1000;
export const trackHeight = 38;
const activityY = 12;
const windowLaneYs = [25, 29, 33, 37];
/** A stop with no service time is still visible. */
const minServiceWidth = 2.5;
const maxTickCount = 8;
const secondsPerDay = 86_400;
const clockSteps = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((minutes) => 60 * minutes);

/** Returns the least of 1, 2 and 5 times a power of ten that is at least minStep. */
function getDecimalStep(minStep: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  return magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= minStep) ?? 10);
}

export function createTimeAxis({ hasUnitlessTimes }: Problem, [first, last]: [number, number]): TimeAxis {
  const minStep = (last - first || 1) / maxTickCount;
  const step = hasUnitlessTimes
    ? getDecimalStep(minStep)
    : (clockSteps.find((seconds) => seconds >= minStep) ?? secondsPerDay * getDecimalStep(minStep / secondsPerDay));
  const start = Math.floor(first / step) * step;
  const stepCount = Math.max(1, Math.ceil((last - start) / step));
  const ticks = Array.from({ length: stepCount + 1 }, (_, i) => start + i * step);
  return { start, end: ticks.at(-1)!, ticks };
}

/** Returns the x of time in the view box, clamped to the axis. */
export function projectTime({ start, end }: TimeAxis, time: number): number {
  return trackWidth * Math.min(1, Math.max(0, (time - start) / (end - start)));
}

/** Returns a horizontal line from start to end, which its stroke width makes a bar. */
function buildBar(axis: TimeAxis, start: number, end: number, y: number, minWidth = 0): string {
  const x = projectTime(axis, start);
  const width = Math.max(minWidth, projectTime(axis, end) - x);
  return width < 0.01 ? "" : `M${x.toFixed(2)} ${y}h${width.toFixed(2)}`;
}

export function buildActivityPaths({ nodes }: Problem, route: Route, axis: TimeAxis): Record<Activity, string> {
  const { stops, arrivals, waits, departures, legDurations } = route;
  const paths = { driving: "", waiting: "", service: "" };
  let time = route.startTime!;
  const extendUntil = (activity: Activity, end: number, minWidth?: number): void => {
    paths[activity] += buildBar(axis, time, end, activityY, minWidth);
    time = end;
  };
  extendUntil("service", Math.max(time, arrivals[0]! - (legDurations[0] ?? Infinity))); // Loading at the depot.
  stops.forEach((stop, position) => {
    extendUntil("driving", arrivals[position]!);
    extendUntil("waiting", time + waits[position]!);
    extendUntil("service", time + (nodes[stop]!.service ?? 0), minServiceWidth);
    extendUntil("waiting", departures[position]!); // In a re-plan, until the time of the re-plan.
  });
  extendUntil("driving", Math.min(route.endTime!, time + (legDurations[stops.length] ?? Infinity)));
  extendUntil("waiting", route.endTime!);
  return paths;
}

/** Draws each distinct window in the first lane where it overlaps no other, or else in the last. */
export function buildWindowLanesPath({ nodes }: Problem, { stops }: Route, axis: TimeAxis): string {
  const windows = stops.flatMap((stop) => nodes[stop]!.windows);
  const distinctWindows = [...new Map(windows.map((window) => [`${window.start} ${window.end}`, window])).values()];
  const laneEnds = windowLaneYs.map(() => -Infinity);
  return distinctWindows
    .sort((a, b) => a.start - b.start)
    .map(({ start, end = Infinity }) => {
      const freeLane = laneEnds.findIndex((laneEnd) => laneEnd < start);
      const lane = freeLane < 0 ? laneEnds.length - 1 : freeLane;
      laneEnds[lane] = Math.max(laneEnds[lane]!, end);
      return buildBar(axis, start, end, windowLaneYs[lane]!);
    })
    .join("");
}

/** Returns the paths that highlight a visit: its windows at the row's full height, and its time at the stop. */
export function buildVisitPaths(route: Route, position: number, windows: Window[], axis: TimeAxis): [string, string] {
  const [arrival, departure] = [route.arrivals[position]!, route.departures[position]!];
  const x = projectTime(axis, arrival);
  const width = Math.max(minServiceWidth, projectTime(axis, departure) - x);
  return [
    windows.map(({ start, end = Infinity }) => buildBar(axis, start, end, trackHeight / 2)).join(""),
    `M${x} ${activityY - 10}h${width}v20h${-width}z`,
  ];
}

/** Returns the position of the visit whose time at the stop is nearest to time. */
export function findNearestVisit({ arrivals, departures }: Route, time: number): number {
  const gaps = arrivals.map((arrival, position) => Math.max(arrival - time, time - departures[position]!));
  return gaps.reduce((nearest, gap, position) => (gap < gaps[nearest]! ? position : nearest), 0);
}
