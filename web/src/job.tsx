import "./job.css";
import { useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { JobActions } from "./actions";
import { DriverSheets } from "./driver-sheets";
import { formatCount, formatNumber, getJobName } from "./format";
import { JobState } from "./gen/activeroute/v1/jobs_pb";
import { type JobSubscription, useJobSubscription } from "./job-subscription";
import { refreshJobList, StateBadge } from "./list";
import { RouteMap } from "./map";
import { PlanChanges } from "./plan-changes";
import { rankRoutesByAngle } from "./problem";
import { ProgressPanel } from "./progress-panel";
import { ReplanPanel } from "./replan";
import type { PlanSelection } from "./selection";
import { StopSearch } from "./stop-search";
import { JobSummary } from "./summary";
import { RouteTable, UnassignedStopList } from "./tables";
import { Timeline } from "./timeline";

export function Notice({
  title,
  isBusy,
  children,
}: {
  title: string;
  isBusy?: boolean;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card notice" role="status">
      {isBusy ? <span class="spinner" /> : <img src="icon.svg" alt="" width={48} height={48} />}
      <h2>{title}</h2>
      <p class="muted">{children}</p>
    </section>
  );
}

export function JobView({ id }: { id: string }): JSX.Element {
  const subscription = useJobSubscription(id, true);
  const selection = useSignal<PlanSelection>();
  const printedRoutes = useSignal<number | "all">();
  // The charts and tables are deferred until the map has rendered its first frame.
  const isMapRendered = useSignal(false);
  const onRendered = (): void => {
    if (!isMapRendered.peek()) setTimeout(() => (isMapRendered.value = true), 50);
  };
  const job = subscription.job.value;
  const problem = subscription.problem.value;
  const plan = subscription.plan.value;
  const planProps = useMemo(
    () => problem && plan && { problem, plan, selection, routeRanks: rankRoutesByAngle(problem, plan) },
    [problem, plan],
  );
  useEffect(() => void refreshJobList(), [job?.state]);
  if (subscription.error.value) return <Notice title="This job can't be shown">{subscription.error}</Notice>;
  if (!job) return <Notice title={subscription.isReconnecting.value ? "Waiting for the server" : "Loading"} isBusy />;
  const shouldShowDetails = isMapRendered.value || !problem?.coordinates;
  const ignoredColumns = subscription.run.value?.ignoredColumns ?? [];
  // A sheet of a plan that can still change would be out of date once printed.
  const showSheets = job.endTime && ((routes: number | "all"): void => void (printedRoutes.value = routes));
  if (planProps && printedRoutes.value !== undefined) {
    const closeSheets = (): void => {
      printedRoutes.value = undefined;
      // The button that opened the sheets exists again only after the next render.
      setTimeout(() => document.querySelector<HTMLElement>(".job-summary button")?.focus());
    };
    return <DriverSheets {...planProps} job={job} initialRoutes={printedRoutes.value} onClose={closeSheets} />;
  }
  return (
    <>
      <header class="title">
        <h2>{getJobName(job)}</h2>
        <span role="status">
          <StateBadge job={job} />
        </span>
        <JobActions job={job} hasCoordinates={Boolean(problem?.coordinates)} />
      </header>
      {subscription.isReconnecting.value && (
        <p class="warning" role="status">
          The connection dropped. The job continues, and this page is reconnecting.
        </p>
      )}
      {job.error && (
        <p class="error" role="alert">
          The job failed: {job.error}. {plan && "Its best plan is kept."}
        </p>
      )}
      {job.resumes > 0 && (
        <p class="warning">Another worker took over, from the saved plan and with the time that remained.</p>
      )}
      {ignoredColumns.length > 0 && (
        <p class="muted">Columns that do not affect the plan: {ignoredColumns.join(", ")}</p>
      )}
      {planProps ? (
        <>
          <ReplanPanel {...planProps} subscription={subscription} />
          <JobSummary {...planProps} subscription={subscription} onPrint={showSheets} />
          <PlanChanges {...planProps} subscription={subscription} />
          <div class={planProps.problem.coordinates ? "panels" : ""}>
            {planProps.problem.coordinates && (
              <RouteMap {...planProps} coordinates={planProps.problem.coordinates} onRendered={onRendered} />
            )}
            <StopSearch {...planProps} />
          </div>
          {shouldShowDetails && <UnassignedStopList {...planProps} isOptional={false} />}
          {shouldShowDetails && <Timeline {...planProps} now={subscription.run.value?.now} isRunning={!job.endTime} />}
          {shouldShowDetails && <RouteTable {...planProps} onPrint={showSheets} />}
          {shouldShowDetails && <UnassignedStopList {...planProps} isOptional />}
          {shouldShowDetails && <ProgressPanel id={id} subscription={subscription} />}
        </>
      ) : job.endTime && !plan ? (
        <Notice title="There is no plan">The job ended before a worker had found one.</Notice>
      ) : (
        <PendingNotice subscription={subscription} />
      )}
    </>
  );
}

function PendingNotice({ subscription }: { subscription: JobSubscription }): JSX.Element {
  const isQueued = subscription.job.value!.state === JobState.QUEUED;
  const roadProgress = subscription.job.value!.roadProgress;
  const title = roadProgress ? "Fetching road distances" : "Reading the problem";
  return (
    <Notice title={isQueued ? "Waiting for a worker" : title} isBusy>
      {roadProgress && (
        <label class="road-progress">
          <progress value={roadProgress.completedBlocks} max={roadProgress.totalBlocks} />
          {`${formatNumber(roadProgress.completedBlocks)} of ${formatCount(roadProgress.totalBlocks, "request")}`}
        </label>
      )}
      You can close this page: the job is saved.
    </Notice>
  );
}
