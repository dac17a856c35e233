// A job's curves, and its comparison with another job.
import { timestampDate } from "@bufbuild/protobuf/wkt";
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { jobClient } from "./api";
import { ProgressCharts } from "./chart";
import { FigureTable } from "./figure-table";
import {
  convertToSeconds,
  formatCost,
  formatDateTime,
  formatDuration,
  formatUnassignedCount,
  getJobMethod,
  getJobName,
} from "./format";
import type { Job } from "./gen/activeroute/v1/jobs_pb";
import { type JobSubscription, useJobSubscription } from "./job-subscription";
import { listedJobs } from "./list";
import { navigate, pageLocation } from "./router";
import { ActionError, useAction } from "./use-action";

const maxPageSize = 500;

export function ProgressPanel({ id, subscription }: { id: string; subscription: JobSubscription }): JSX.Element {
  const compared = useJobSubscription(pageLocation.value.comparedJobId, false);
  const [job, comparedJob] = [subscription.job.value!, compared.job.value];
  return (
    <section class="card progress">
      <ProgressCharts subscriptions={comparedJob ? [subscription, compared] : [subscription]} />
      <ComparedJobSelect id={id} digest={job.problemDigest} comparedJob={comparedJob} />
      {compared.error.value && (
        <p class="error" role="alert">
          {compared.error}
        </p>
      )}
      {comparedJob && !hasDigest(comparedJob, job.problemDigest) && (
        <p class="warning" role="status">
          {job.problemDigest && comparedJob.problemDigest
            ? "The other job has a different problem (stops, rules or progress), so the costs are not comparable."
            : "One of these jobs is from an older version, so it is unknown whether they have the same problem."}
        </p>
      )}
      {comparedJob && (
        <FigureTable
          titles={["This job", "Other job"]}
          subscriptions={[subscription, compared]}
          hidesDifference={!hasDigest(comparedJob, job.problemDigest)}
          extraRows={[
            ["Method", ({ job }) => getJobMethod(job.value!)],
            ["Search time", ({ progress }) => formatDuration(convertToSeconds(progress.value?.elapsed))],
          ]}
        />
      )}
    </section>
  );
}

function hasDigest(job: Job, digest: string): boolean {
  return digest !== "" && job.problemDigest === digest;
}

function describeJob(job: Job): string {
  return [
    getJobName(job),
    getJobMethod(job),
    job.cost === undefined ? "no plan" : formatCost(job.cost, job.units),
    job.requiredLeftOut > 0 && formatUnassignedCount(job.requiredLeftOut, false),
    job.createTime && formatDateTime(timestampDate(job.createTime)),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Offers every job, not only those on the list's current page. */
function ComparedJobSelect(props: { id: string; digest: string; comparedJob: Job | undefined }): JSX.Element {
  const { id, digest, comparedJob } = props;
  const loadedJobs = useSignal<Job[]>([]);
  // Undefined once the last page is loaded.
  const pageToken = useSignal<string | undefined>("");
  const isLoading = useSignal(true);
  const action = useAction();
  const loadNextPage = async (): Promise<void> => {
    const page = await jobClient.listJobs({ pageSize: maxPageSize, pageToken: pageToken.value });
    loadedJobs.value = [...loadedJobs.value, ...page.jobs];
    pageToken.value = page.nextPageToken || undefined;
  };
  // After a failure, the button for older jobs retries.
  useEffect(() => void Promise.allSettled([loadNextPage()]).then(() => (isLoading.value = false)), []);
  const optionGroups = useMemo(() => {
    const allJobs = [...loadedJobs.value, ...listedJobs.value, ...(comparedJob ? [comparedJob] : [])];
    const getCreateTime = ({ createTime }: Job): number => (createTime ? timestampDate(createTime).getTime() : 0);
    const otherJobs = [...new Map(allJobs.map((job) => [job.id, job])).values()]
      .filter((job) => job.id !== id)
      .sort((a, b) => getCreateTime(b) - getCreateTime(a));
    return [true, false].map((isSameProblem) => {
      const jobs = otherJobs.filter((job) => hasDigest(job, digest) === isSameProblem);
      return (
        jobs.length > 0 && (
          <optgroup label={isSameProblem ? "Same problem" : "Other problems"}>
            {jobs.map((job) => (
              <option key={job.id} value={job.id}>
                {describeJob(job)}
              </option>
            ))}
          </optgroup>
        )
      );
    });
  }, [loadedJobs.value, listedJobs.value, comparedJob]);
  return (
    <>
      <label>
        Compare with
        <select
          value={pageLocation.value.comparedJobId ?? ""}
          onChange={(event) => navigate({ jobId: id, comparedJobId: event.currentTarget.value })}
        >
          <option value="">No other job</option>
          {optionGroups}
        </select>
      </label>
      {!isLoading.value && pageToken.value !== undefined && (
        <button class="link" onClick={action.createClickHandler(loadNextPage)}>
          Offer older jobs too
        </button>
      )}
      <ActionError action={action} />
    </>
  );
}
