// Lists a draft's edits, and converts them to a request.
import type { JSX } from "preact";
import type { Replan } from "./continuation";
import { formatRouteName, formatTime } from "./format";
import { FieldParser } from "./parse";
import { type ReplanDraft, withEntry } from "./replan-draft";
import { parseOrder } from "./replan-order";
import { listLockChoices, parseNow, type ReplanProps } from "./replan-props";
import { StopName } from "./stop-picker";

export interface PendingEdit {
  description: JSX.Element | string;
  /** The fields of the draft without this edit. */
  getUndoFields: () => Partial<ReplanDraft>;
  /** The fields of the draft that reopen this edit in its form. */
  getReopenFields?: () => Partial<ReplanDraft>;
}

function listProgressEdits(props: ReplanProps): PendingEdit[] {
  const { problem, plan } = props;
  const { pinnedCounts, isInterchangeable } = props.draft.value;
  const edits: PendingEdit[] = [];
  const now = parseNow(props, new FieldParser());
  if (now !== undefined)
    edits.push({ description: `The time is ${formatTime(problem, now)}`, getUndoFields: () => ({ nowText: "" }) });
  for (const [key, count] of Object.entries(pinnedCounts)) {
    const routeIndex = Number(key);
    const { stops } = plan.routes[routeIndex]!;
    edits.push({
      description: (
        <>
          {`${formatRouteName(problem, routeIndex)} is up to stop ${count} of ${stops.length}: `}
          <StopName problem={problem} stop={stops[count - 1]!} />
        </>
      ),
      getUndoFields: () => ({ pinnedCounts: withEntry(pinnedCounts, routeIndex, undefined) }),
    });
  }
  if (isInterchangeable !== undefined)
    edits.push({
      description: isInterchangeable ? "Any vehicle can deliver any order" : "Orders stay on their vehicles",
      getUndoFields: () => ({ isInterchangeable: undefined }),
    });
  return edits;
}

function listOrderEdits(props: ReplanProps): PendingEdit[] {
  const { problem } = props;
  const { addedOrders, cancelledStops, locks, orderForm } = props.draft.value;
  const vehicleLabels = new Map(listLockChoices(props, ""));
  const additions = addedOrders.map((order): PendingEdit => {
    const getUndoFields = (): Partial<ReplanDraft> => ({ addedOrders: addedOrders.filter((other) => other !== order) });
    return {
      description: (
        <>
          Add <strong>{order.id}</strong> {order.attribute0}
        </>
      ),
      getUndoFields,
      getReopenFields: orderForm ? undefined : () => ({ ...getUndoFields(), orderForm: order }),
    };
  });
  const cancellations = cancelledStops.map((stop): PendingEdit => ({
    description: (
      <>
        Cancel <StopName problem={problem} stop={stop} />
      </>
    ),
    getUndoFields: () => ({ cancelledStops: cancelledStops.filter((other) => other !== stop) }),
  }));
  const lockEdits = Object.entries(locks).map(([key, vehicle]): PendingEdit => ({
    description: (
      <>
        {vehicle ? "Lock" : "Unlock"} <StopName problem={problem} stop={Number(key)} />
        {vehicle && ` to ${vehicleLabels.get(vehicle) ?? vehicle}`}
      </>
    ),
    getUndoFields: () => ({ locks: withEntry(locks, Number(key), undefined) }),
  }));
  return [...additions, ...cancellations, ...lockEdits];
}

export function listPendingEdits(props: ReplanProps): PendingEdit[] {
  return [...listOrderEdits(props), ...listProgressEdits(props)];
}

/** Adds an invalid time to parser.errors. The orders were validated when they were added. */
export function buildReplan(props: ReplanProps, parser: FieldParser): Replan {
  const { problem, plan } = props;
  const { pinnedCounts, isInterchangeable, addedOrders, cancelledStops, locks } = props.draft.value;
  const getId = (stop: number | string): string => problem.ids[Number(stop)]!;
  return {
    now: parseNow(props, parser),
    pins: Object.entries(pinnedCounts).map(([key, count]) => getId(plan.routes[Number(key)]!.stops[count - 1]!)),
    interchangeable: isInterchangeable,
    changes: {
      added: addedOrders.map((order) => parseOrder(problem, order, parser)),
      cancelled: cancelledStops.map(getId),
      locks: Object.fromEntries(Object.entries(locks).map(([stop, vehicle]) => [getId(stop), vehicle])),
      sameLocation: Object.fromEntries(
        addedOrders.flatMap(({ id, sameLocation }) => (sameLocation ? [[id, sameLocation]] : [])),
      ),
    },
  };
}
