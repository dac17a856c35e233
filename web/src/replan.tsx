// The panel that edits an ended job's progress and orders, and starts a re-plan.
import "./replan.css";
import { Code, ConnectError } from "@connectrpc/connect";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { continueJob } from "./continuation";
import { SelectField } from "./fields";
import { formatCount } from "./format";
import type { Job } from "./gen/activeroute/v1/jobs_pb";
import type { JobSubscription } from "./job-subscription";
import { usePagination } from "./pagination";
import { FieldParser } from "./parse";
import { listVisits } from "./problem";
import { emptyDraft, getDraft, getPinnedCount, updateDraft, withEntry } from "./replan-draft";
import { buildReplan, listPendingEdits } from "./replan-edits";
import { OrderForm } from "./replan-order-form";
import { DelayWarning, ProgressEditor } from "./replan-progress";
import { isInterchangeable, listLockChoices, type ReplanProps } from "./replan-props";
import { getSelectedStop, type PlanProps } from "./selection";
import { StopSummary } from "./stop-details";
import { StopPicker } from "./stop-picker";
import { ActionError, ignoreRepeatedClick, useAction } from "./use-action";

export function ReplanPanel({
  subscription,
  ...planProps
}: PlanProps & { subscription: JobSubscription }): JSX.Element | null {
  const job = subscription.job.value!;
  if (!job.endTime) return null;
  const props: ReplanProps = { ...planProps, draft: getDraft(job.id), run: subscription.run.value };
  if (!props.draft.value.isOpen) {
    const editCount = listPendingEdits(props).length;
    return editCount ? (
      <p class="warning" role="status">
        This plan does not include {formatCount(editCount, "pending edit")}.{" "}
        <button class="link" onClick={() => updateDraft(props.draft, { isOpen: true })}>
          Show
        </button>
      </p>
    ) : null;
  }
  return (
    <section class="card replan" aria-label="Change the plan">
      {!props.problem.rules?.splitDelivery && <ProgressEditor {...props} />}
      <OrderEditor {...props} />
      <PendingEditList {...props} job={job} />
    </section>
  );
}

function OrderEditor(props: ReplanProps): JSX.Element {
  const { problem, selection, draft } = props;
  const stop = getSelectedStop(selection.value);
  const { orderForm } = draft.value;
  const addButtonRef = useRef<HTMLButtonElement>(null);
  const closeForm = (): void => {
    updateDraft(draft, { orderForm: undefined });
    addButtonRef.current!.focus();
  };
  return (
    <div class="replan-section" role="group" aria-label="Orders">
      <h4>Which orders have changed?</h4>
      <StopPicker problem={problem} label="Order to cancel or lock" onPick={(stop) => (selection.value = { stop })} />
      {stop !== undefined && !problem.depots.has(stop) && <StopEditor {...props} stop={stop} />}
      <button
        ref={addButtonRef}
        aria-expanded={Boolean(orderForm)}
        onClick={() => updateDraft(draft, { orderForm: orderForm ?? {} })}
      >
        Add an order
      </button>
      {orderForm && <OrderForm {...props} text={orderForm} onClose={closeForm} />}
    </div>
  );
}

function StopEditor(props: ReplanProps & { stop: number }): JSX.Element {
  const { problem, plan, draft, stop } = props;
  const { cancelledStops, locks } = draft.value;
  const [visit] = listVisits(plan, stop);
  const pinnedCount = visit ? getPinnedCount(draft.value, plan, visit.routeIndex) : 0;
  const isServed = (visit?.position ?? 0) < pinnedCount;
  const isLoaded = pinnedCount > 0 && !isInterchangeable(props);
  const isCancelled = cancelledStops.includes(stop);
  const restriction =
    (isServed && "It is marked as served or under way, so it can't be changed.") ||
    (isCancelled && "It will be cancelled.") ||
    (isLoaded && "Its vehicle has left with its goods, so it can't move to another.");
  const currentLock = problem.nodes[stop]!.vehicle;
  const setLock = (vehicle: string): void =>
    updateDraft(draft, { locks: withEntry(locks, stop, vehicle === currentLock ? undefined : vehicle) });
  const toggleCancellation = (): void =>
    updateDraft(draft, {
      cancelledStops: isCancelled ? cancelledStops.filter((other) => other !== stop) : [...cancelledStops, stop],
      locks: withEntry(locks, stop, undefined),
    });
  return (
    <div class="stop-editor">
      <StopSummary {...props} />
      {restriction && <p class="muted">{restriction}</p>}
      <div class="button-row">
        {!restriction && !problem.rules?.splitDelivery && (
          <SelectField
            label="Lock to"
            choices={listLockChoices(props, currentLock)}
            value={locks[stop] ?? currentLock}
            onInput={setLock}
          />
        )}
        {(!isServed || isCancelled) && (
          <button onClick={ignoreRepeatedClick(toggleCancellation)}>
            {isCancelled ? "Keep the order" : "Cancel the order"}
          </button>
        )}
      </div>
    </div>
  );
}

function PendingEditList(props: ReplanProps & { job: Job }): JSX.Element {
  const { draft, job } = props;
  const action = useAction();
  const edits = listPendingEdits(props);
  const [visibleEdits, pager] = usePagination(edits);
  useEffect(() => void (action.error.value = undefined), [draft.value]);
  const startReplan = async (): Promise<void> => {
    const parser = new FieldParser();
    const replan = buildReplan(props, parser);
    if (parser.errors.size) throw new ConnectError(`Time now: ${parser.errors.get("now")}`, Code.InvalidArgument);
    if (Object.values(draft.value.orderForm ?? {}).some(Boolean))
      throw new ConnectError("The new order is not added yet: add it or discard it", Code.InvalidArgument);
    await continueJob(job, replan);
    draft.value = emptyDraft;
  };
  return (
    <div class="replan-section pending-edits" role="group" aria-label="Pending edits">
      <h4 aria-live="polite">{edits.length ? formatCount(edits.length, "pending edit") : "No pending edits"}</h4>
      <ul>
        {visibleEdits.map(({ description, getUndoFields, getReopenFields }) => (
          <li>
            <span>{description}</span>
            {getReopenFields && (
              <button class="link" onClick={ignoreRepeatedClick(() => updateDraft(draft, getReopenFields()))}>
                Edit
              </button>
            )}
            <button class="link" onClick={ignoreRepeatedClick(() => updateDraft(draft, getUndoFields()))}>
              Undo
            </button>
          </li>
        ))}
      </ul>
      {pager}
      <DelayWarning {...props} />
      <ActionError action={action} />
      <div class="button-row" aria-busy={action.isBusy}>
        <button class="primary" disabled={!edits.length} onClick={action.createClickHandler(startReplan)}>
          Re-plan
        </button>
        {edits.length > 0 && <button onClick={() => (draft.value = { ...emptyDraft, isOpen: true })}>Undo all</button>}
      </div>
      <p class="muted">A re-plan is a new job. This one stays as it is.</p>
    </div>
  );
}
