// The pending edits to an ended job. They are kept in sessionStorage, so that they survive a reload but not the tab.
import { effect, type Signal, signal } from "@preact/signals";
import type { Plan } from "./gen/activeroute/v1/solver_pb";

/** The text of each field of an order, by key. */
export type OrderText = Record<string, string | undefined>;

export interface ReplanDraft {
  isOpen: boolean;
  nowText: string;
  /** By route index, the number of stops that are served or under way, if it exceeds the job's own pins. */
  pinnedCounts: Record<number, number>;
  /** Undefined keeps the job's setting. */
  isInterchangeable?: boolean;
  cancelledStops: number[];
  /** By node index, a vehicle's name, or "" to remove the stop's lock. */
  locks: Record<number, string>;
  addedOrders: OrderText[];
  /** The order that is being typed, if any. */
  orderForm?: OrderText;
}

export const emptyDraft: ReplanDraft = {
  isOpen: false,
  nowText: "",
  pinnedCounts: {},
  cancelledStops: [],
  locks: {},
  addedOrders: [],
};

const draftsByJobId = new Map<string, Signal<ReplanDraft>>();

export function getDraft(jobId: string): Signal<ReplanDraft> {
  if (!draftsByJobId.has(jobId)) {
    const key = `replan-${jobId}`;
    const storedText = sessionStorage.getItem(key);
    const draft = signal<ReplanDraft>(storedText ? { ...emptyDraft, ...JSON.parse(storedText) } : emptyDraft);
    effect(() => {
      if (draft.value === emptyDraft) sessionStorage.removeItem(key);
      else sessionStorage.setItem(key, JSON.stringify(draft.value));
    });
    draftsByJobId.set(jobId, draft);
  }
  return draftsByJobId.get(jobId)!;
}

export function updateDraft(draft: Signal<ReplanDraft>, fields: Partial<ReplanDraft>): void {
  draft.value = { ...draft.value, ...fields };
}

/** Returns a copy of record with value at key, or without key if value is undefined. */
export function withEntry<Value>(
  record: Record<number, Value>,
  key: number,
  value: Value | undefined,
): Record<number, Value> {
  const { [key]: _, ...otherEntries } = record;
  return value === undefined ? otherEntries : { ...otherEntries, [key]: value };
}

export function getPinnedCount(draft: ReplanDraft, plan: Plan, routeIndex: number): number {
  return draft.pinnedCounts[routeIndex] ?? plan.routes[routeIndex]!.pinned ?? 0;
}

/** Returns the progress of a plan that has run on time. A stop counts from when its vehicle sets off for it. */
export function computePlannedProgress(plan: Plan, now: number): Record<number, number> {
  const pinnedCounts: Record<number, number> = {};
  plan.routes.forEach(({ stops, startTime = Infinity, departures, pinned = 0 }, routeIndex) => {
    const count = [startTime, ...departures].slice(0, stops.length).filter((time) => time < now).length;
    if (count > pinned) pinnedCounts[routeIndex] = count;
  });
  return pinnedCounts;
}
