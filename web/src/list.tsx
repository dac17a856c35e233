import "./list.css";
import { timestampDate } from "@bufbuild/protobuf/wkt";
import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { handleRpcError, jobClient } from "./api";
import { formatCost, formatCount, formatDateTime, formatJobState, getJobMethod, getJobName } from "./format";
import type { Job } from "./gen/activeroute/v1/jobs_pb";
import { buildHref, pageLocation } from "./router";

export const listedJobs = signal<Job[]>([]);
/** A stack of page tokens; the last one selects the displayed page. */
const pageTokens = signal<string[]>([]);
const nextPageToken = signal("");
const listError = signal("");
let latestRequestId = 0;

export async function refreshJobList(): Promise<void> {
  const requestId = ++latestRequestId;
  try {
    const page = await jobClient.listJobs({ pageSize: 20, pageToken: pageTokens.value.at(-1) });
    if (requestId !== latestRequestId) return;
    listedJobs.value = page.jobs;
    nextPageToken.value = page.nextPageToken;
    listError.value = "";
  } catch (cause) {
    if (requestId === latestRequestId) listError.value = handleRpcError(cause).rawMessage;
  }
}

export function StateBadge({ job }: { job: Job }): JSX.Element {
  return <span class={`badge ${formatJobState(job).toLowerCase()}`}>{formatJobState(job)}</span>;
}

export function JobList(): JSX.Element {
  useEffect(() => {
    let timer = 0;
    let isMounted = true;
    const pollJobs = async (): Promise<void> => {
      if (!document.hidden) await refreshJobList();
      if (isMounted) timer = setTimeout(pollJobs, 2000);
    };
    void pollJobs();
    return () => {
      isMounted = false;
      clearTimeout(timer);
    };
  }, [pageTokens.value]);
  // Clears the list on unmount, because the next access token may belong to another user.
  useEffect(
    () => () => {
      listedJobs.value = [];
      pageTokens.value = [];
    },
    [],
  );
  return (
    <nav class="card jobs" aria-label="Jobs" tabIndex={-1}>
      <h2>Jobs</h2>
      {listError.value && (
        <p class="warning" role="status">
          {listError}
        </p>
      )}
      {!listedJobs.value.length && !listError.value && <p class="muted">None yet.</p>}
      {listedJobs.value.map((job) => (
        <a
          key={job.id}
          href={buildHref({ jobId: job.id })}
          aria-current={job.id === pageLocation.value.jobId && "page"}
          title={job.createTime && formatDateTime(timestampDate(job.createTime))}
        >
          <strong>{getJobName(job)}</strong>
          <StateBadge job={job} />
          <span class="muted">{`${getJobMethod(job)}, ${formatCount(job.stops, "stop")}`}</span>
          <span class="muted number">{formatCost(job.cost, job.units)}</span>
          {job.continuedFrom && (
            <span class="muted revision">Revised {formatDateTime(timestampDate(job.createTime!))}</span>
          )}
          {job.requiredLeftOut > 0 && (
            <span class="left-out-count">{formatCount(job.requiredLeftOut, "stop")} left out</span>
          )}
        </a>
      ))}
      {(nextPageToken.value || pageTokens.value.length > 0) && (
        <div class="pager">
          <button
            disabled={!pageTokens.value.length}
            onClick={() => (pageTokens.value = pageTokens.value.slice(0, -1))}
          >
            Newer
          </button>
          <button
            disabled={!nextPageToken.value}
            onClick={() => (pageTokens.value = [...pageTokens.value, nextPageToken.value])}
          >
            Older
          </button>
        </div>
      )}
    </nav>
  );
}
