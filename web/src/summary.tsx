import "./summary.css";
import type { ComponentChildren, JSX } from "preact";
import {
  convertToSeconds,
  formatCost,
  formatCount,
  formatDistance,
  formatDuration,
  formatInterval,
  formatNumber,
  formatUnassignedCount,
  getJobMethod,
} from "./format";
import { Objective } from "./gen/activeroute/v1/solver_pb";
import type { JobSubscription } from "./job-subscription";
import { getPlanInterval, listUnassignedStops, listUsedRoutes, type Problem } from "./problem";
import type { PlanProps } from "./selection";
import { FieldList } from "./stop-details";

/** Says what the cost measures, and where its unit comes from if the problem does not state one. */
function describeCost({ rules, units }: Problem): string {
  if (rules?.minimize === Objective.COST) return units?.cost ? "" : "in the fleet's currency";
  const measure = rules?.minimize === Objective.DURATION ? "travel time" : "distance";
  return measure + (rules?.vehicleCost ? " and vehicle costs" : "") + (units?.cost ? "" : ", in the file's unit");
}

function Metric({ name, value, children }: { name: string; value: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{value}</dd>
      {children}
    </div>
  );
}

export function JobSummary(
  props: PlanProps & { subscription: JobSubscription; onPrint: ((routes: "all") => void) | undefined },
): JSX.Element {
  const { problem, plan, subscription, onPrint } = props;
  const stopCount = subscription.job.value!.stops;
  const usedRoutes = listUsedRoutes(plan).map((routeIndex) => plan.routes[routeIndex]!);
  const leftOutCount = listUnassignedStops(problem, plan, false).length;
  const skippedCount = plan.leftOut.length - leftOutCount;
  const totalDistance = usedRoutes.reduce((total, { distance = NaN }) => total + distance, 0);
  const distance = formatDistance(totalDistance, problem.units?.distance);
  const cost = formatCost(plan.cost, problem.units);
  const interval = getPlanInterval(plan);
  const servedCount = formatNumber(stopCount - plan.leftOut.length);
  return (
    <div class="card job-summary">
      <dl class="metrics">
        <Metric name="Cost" value={cost}>
          <dd class="note muted">{describeCost(problem)}</dd>
          {leftOutCount > 0 && <dd class="note left-out">{formatUnassignedCount(leftOutCount, false)}</dd>}
          {skippedCount > 0 && <dd class="note muted">{formatUnassignedCount(skippedCount, true)}</dd>}
        </Metric>
        <Metric
          name="Served"
          value={(plan.leftOut.length ? `${servedCount} of ` : "") + formatCount(stopCount, "stop")}
        />
        <Metric name="Routes" value={formatNumber(usedRoutes.length)} />
        {totalDistance > 0 && distance !== cost && <Metric name="Distance" value={distance} />}
        {interval && <Metric name="Schedule" value={formatInterval(problem, ...interval)} />}
      </dl>
      <footer>
        <SearchStatus subscription={subscription} />
        {onPrint && usedRoutes.length > 0 && <button onClick={() => onPrint("all")}>Print drivers' sheets</button>}
      </footer>
    </div>
  );
}

/** A separate component, because it renders at each iteration and the summary only at each plan. */
function SearchStatus({ subscription }: { subscription: JobSubscription }): JSX.Element {
  const job = subscription.job.value!;
  const run = subscription.run.value;
  const progress = subscription.progress.value;
  const timeLimit = convertToSeconds(run?.timeLimit);
  const elapsed = formatDuration(convertToSeconds(progress?.elapsed));
  return (
    <FieldList
      fields={[
        ["Method", getJobMethod(job) + (run?.device ? ` on ${run.device}` : "")],
        ["Time", elapsed + (timeLimit && !job.endTime ? ` of ${formatDuration(timeLimit)}` : "")],
        ["Iteration", formatNumber(progress?.iteration)],
      ]}
    />
  );
}
