// Shows what differs between a job's plan and that of the job that it continues.
import "./plan-changes.css";
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { FigureTable } from "./figure-table";
import { formatNumber, formatRouteName, formatTime, formatTimeSpan, formatUnassignedReason } from "./format";
import { type JobSubscription, useJobSubscription } from "./job-subscription";
import { usePagination } from "./pagination";
import {
  type Assignment,
  type ChangeKind,
  changeKinds,
  getArrivalShift,
  listStopChanges,
  type SolvedProblem,
} from "./plan-diff";
import { buildHref } from "./router";
import type { PlanProps } from "./selection";
import { StopName } from "./stop-picker";

const changeLabels: Record<ChangeKind, string> = {
  leftOut: "Newly left out",
  added: "Added",
  cancelled: "Cancelled",
  served: "Newly served",
  moved: "Another vehicle",
  retimed: "Another time",
};
const changesPerPage = 8;

export function PlanChanges({
  subscription,
  ...props
}: PlanProps & { subscription: JobSubscription }): JSX.Element | null {
  const { continuedFrom } = subscription.job.value!;
  const previous = useJobSubscription(continuedFrom, true);
  const [problem, plan] = [previous.problem.value, previous.plan.value];
  const now = subscription.run.value?.now;
  if (!continuedFrom) return null;
  const isNewTime = now !== undefined && now !== previous.run.value?.now;
  const title = isNewTime ? `What changed in the re-plan at ${formatTime(props.problem, now)}` : "What changed";
  return (
    <section class="card plan-changes" aria-label="What changed">
      <header>
        <h3>{title}</h3>
        {!previous.error.value && (
          <a class="link" href={buildHref({ jobId: continuedFrom })}>
            Open the previous plan
          </a>
        )}
      </header>
      {previous.error.value ? (
        <p class="muted">The previous plan is no longer available, so there is nothing to compare with.</p>
      ) : problem && plan ? (
        <div class="plan-changes-body">
          <FigureTable titles={["Before", "Now"]} subscriptions={[previous, subscription]} />
          <StopChangeList {...props} previous={{ problem, plan }} />
        </div>
      ) : (
        <p class="muted">Loading the previous plan</p>
      )}
    </section>
  );
}

function formatAssignment({ problem, plan }: SolvedProblem, assignment: Assignment | undefined): string {
  if (!assignment) return "";
  const { stop, routeIndexes, arrival } = assignment;
  if (!routeIndexes.length)
    return `left out: ${formatUnassignedReason(plan.leftOutReasons[plan.leftOut.indexOf(stop)])}`;
  const routeNames = routeIndexes.map((routeIndex) => formatRouteName(problem, routeIndex)).join(" and ");
  return arrival === undefined ? routeNames : `${routeNames} at ${formatTime(problem, arrival)}`;
}

function StopChangeList({ previous, ...props }: PlanProps & { previous: SolvedProblem }): JSX.Element {
  const { problem, plan, selection } = props;
  const changes = useMemo(() => listStopChanges(previous, props), [previous.plan, plan]);
  const chosenKind = useSignal<ChangeKind>();
  const filtered = changes.filter(({ kind }) => kind === chosenKind.value);
  const [visibleChanges, pager] = usePagination(filtered.length ? filtered : changes, undefined, changesPerPage);
  if (!changes.length) return <p class="muted">Every stop keeps its vehicle and its time.</p>;
  return (
    <div class="stop-changes">
      <div class="change-filters" role="group" aria-label="Kinds of change">
        {changeKinds.map((kind) => {
          const count = changes.filter((change) => change.kind === kind).length;
          const toggleKind = (): void => void (chosenKind.value = chosenKind.value === kind ? undefined : kind);
          return (
            count > 0 && (
              <button class={kind} aria-pressed={chosenKind.value === kind} onClick={toggleKind}>
                {changeLabels[kind]}: <strong>{formatNumber(count)}</strong>
              </button>
            )
          );
        })}
      </div>
      <ul>
        {visibleChanges.map(({ kind, before, after }) => {
          const shift = getArrivalShift({ before, after });
          return (
            <li class={after?.routeIndexes.length === 0 ? "leftOut" : ""}>
              <span class="change-kind">{changeLabels[kind]}</span>
              {after ? (
                <button class="link" onClick={() => (selection.value = { stop: after.stop })}>
                  <StopName problem={problem} stop={after.stop} />
                </button>
              ) : (
                <span>
                  <StopName problem={previous.problem} stop={before!.stop} />
                </span>
              )}
              <span class="change-detail">
                {kind === "retimed"
                  ? `${formatAssignment(props, after)}, ${formatTimeSpan(problem, Math.abs(shift))} ` +
                    `${shift > 0 ? "later" : "earlier"} than ${formatTime(problem, before!.arrival)}`
                  : [formatAssignment(previous, before), formatAssignment(props, after)].filter(Boolean).join(" → ")}
              </span>
            </li>
          );
        })}
      </ul>
      {pager}
    </div>
  );
}
