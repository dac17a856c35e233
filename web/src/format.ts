// Formats API values for display.
import type { Duration } from "@bufbuild/protobuf/wkt";
import { type Job, JobState } from "./gen/activeroute/v1/jobs_pb";
import { Reason, type Units, type Window } from "./gen/activeroute/v1/solver_pb";
import type { Problem } from "./problem";

const fractionDigitsFormat = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const significantDigitsFormat = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 4 });
const amountFormat = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 12 });
const distanceFormat = new Intl.NumberFormat(undefined, { minimumFractionDigits: 1, maximumFractionDigits: 1 });
const moneyFormat = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const dateTimeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function formatDateTime(date: Date): string {
  return dateTimeFormat.format(date);
}

export function formatNumber(value: number | null | undefined): string {
  return value == null ? "–" : (Math.abs(value) < 100 ? significantDigitsFormat : fractionDigitsFormat).format(value);
}

export function formatCount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function convertToSeconds(duration: Duration | undefined): number {
  return duration ? Number(duration.seconds) + duration.nanos / 1e9 : 0;
}

export function formatDuration(totalSeconds: number | undefined): string {
  if (totalSeconds === undefined) return "–";
  if (totalSeconds < 120) return `${totalSeconds.toFixed(1)} s`;
  const minutes = Math.round(totalSeconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const minutesPerDay = 24 * 60;

/** Formats seconds after midnight as "08:05", or on a later day as "08:05 +1 d". The first day ends at "24:00". */
export function formatTimeOfDay(seconds: number | undefined): string {
  if (seconds === undefined) return "–";
  const totalMinutes = Math.round(seconds / 60);
  const day = totalMinutes === minutesPerDay ? 0 : Math.floor(totalMinutes / minutesPerDay);
  const minutes = totalMinutes - day * minutesPerDay;
  const time = [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, "0")).join(":");
  return day ? `${time} +${day} d` : time;
}

/** Formats a time in the problem's schedule. */
export function formatTime({ hasUnitlessTimes }: Problem, time: number | undefined): string {
  return hasUnitlessTimes ? formatNumber(time) : formatTimeOfDay(time);
}

export function formatInterval(problem: Problem, start: number | undefined, end: number | undefined): string {
  return `${formatTime(problem, start)}–${formatTime(problem, end)}`;
}

/** Formats a duration in the problem's schedule, which needs less precision than a search's. */
export function formatTimeSpan({ hasUnitlessTimes }: Problem, span: number | undefined): string {
  if (hasUnitlessTimes || span === undefined) return formatNumber(span);
  if (span < 59.5) return span ? `${Math.round(span)} s` : "0 min";
  return span < 120 ? `${Math.round(span / 60)} min` : formatDuration(span);
}

export function formatWindows(problem: Problem, windows: Window[]): string {
  return windows
    .map(({ start, end }) => {
      if (end === undefined) return `from ${formatTime(problem, start)}`;
      return start ? formatInterval(problem, start, end) : `by ${formatTime(problem, end)}`;
    })
    .join(", ");
}

/** Formats a distance in unit, which is that of Units.distance. Metres become kilometres from 1,000. */
export function formatDistance(value: number | undefined, unit: string | undefined): string {
  if (value === undefined || !unit) return formatNumber(value);
  if (unit !== "m") return `${distanceFormat.format(value)} ${unit}`;
  return Math.abs(value) < 999.5 ? `${Math.round(value)} m` : formatDistance(value / 1000, "km");
}

/** Formats a non-negative cost as a distance, a duration or money, according to units.cost. */
export function formatCost(value: number | undefined, units: Units | undefined): string {
  const unit = units?.cost;
  if (value === undefined || !unit) return formatNumber(value);
  if (unit === "s") return formatDuration(value);
  if (unit === units.distance) return formatDistance(value, unit);
  return /\p{Sc}$/u.test(unit) ? unit + moneyFormat.format(value) : `${moneyFormat.format(value)} ${unit}`;
}

/** Returns the label of a dimension's amounts: the unit that ends its name if that is unique, or else the name. */
export function getDimensionUnit({ rules }: Problem, dimension: number): string {
  const names = rules?.dimensions ?? [];
  const units = names.map((name) => /[ _([](kg|g|t|lbs?|l|m3|m³|ft3)[)\]]?$/i.exec(name)?.[1]);
  const unit = units[dimension];
  if (unit && units.indexOf(unit) === units.lastIndexOf(unit)) return unit;
  const name = names[dimension] ?? "";
  return /^(demand)?$/i.test(name) ? "units" : name;
}

/** Formats an amount for each dimension, as "140 kg". Amounts of 0 are omitted. */
export function formatAmounts(problem: Problem, amounts: number[]): string[] {
  return amounts.flatMap((amount, dimension) => {
    const unit = getDimensionUnit(problem, dimension);
    const label = amount === 1 ? unit.replace(/^(unit|pallet|parcel|crate)s$/i, "$1") : unit;
    return amount ? `${amountFormat.format(amount)} ${label}` : [];
  });
}

const stateLabels: Partial<Record<JobState, string>> = {
  [JobState.QUEUED]: "Queued",
  [JobState.RUNNING]: "Running",
  [JobState.SUCCEEDED]: "Finished",
  [JobState.CANCELLED]: "Stopped",
  [JobState.FAILED]: "Failed",
};

export function formatJobState(job: Job): string {
  return stateLabels[job.state] ?? "Unknown";
}

export function getJobMethod(job: Job): string {
  return job.settings?.method.toLowerCase() || "hybrid";
}

export function getJobName(job: Job): string {
  return job.name || "Unnamed problem";
}

export function formatRouteName({ fleet }: Problem, routeIndex: number): string {
  const name = fleet[routeIndex]?.name;
  if (!name) return `Route ${routeIndex + 1}`;
  return /^\d+$/.test(name) ? `Vehicle ${name}` : name;
}

const reasonLabels: Partial<Record<Reason, string>> = {
  [Reason.DEMAND_EXCEEDS_CAPACITY]: "demand exceeds a vehicle's capacity",
  [Reason.UNREACHABLE]: "can't be reached",
  [Reason.TOO_FAR_FOR_THE_SHIFT]: "is too far for the shift",
  [Reason.FLEET_FULL]: "the fleet is full",
  [Reason.WINDOW]: "can't be reached inside a time window",
  [Reason.SKILL]: "needs skills that no vehicle has",
  [Reason.LOCK]: "its vehicle or depot excludes every vehicle that could serve it",
  [Reason.VEHICLES_LEFT]: "every vehicle that could deliver it has left without its goods",
  [Reason.PRIZE]: "the plan pays its prize instead",
};

export function formatUnassignedReason(reason: Reason | undefined): string {
  return reasonLabels[reason ?? Reason.UNSPECIFIED] ?? "is not in the plan yet";
}

export function formatUnassignedCount(count: number, isOptional: boolean): string {
  return isOptional ? `${formatCount(count, "optional stop")} skipped` : `${formatCount(count, "stop")} left out`;
}
