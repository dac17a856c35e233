import type { MessageInitShape } from "@bufbuild/protobuf";
import { createIdempotencyKey, jobClient } from "./api";
import { getJobMethod } from "./format";
import type { Job, ProblemChangesSchema } from "./gen/activeroute/v1/jobs_pb";
import { navigate } from "./router";

export interface Replan {
  pins?: string[];
  now?: number;
  interchangeable?: boolean;
  changes?: MessageInitShape<typeof ProblemChangesSchema>;
}

/** The last request that had no response. Repeating it reuses its key, since the server may have created the job. */
let pendingRequest: { text: string; idempotencyKey: string } | undefined;

/** Creates and opens a job that warm-starts from job's plan, which only the hybrid and refine methods support. */
export async function continueJob(job: Job, { changes, ...progress }: Replan = {}): Promise<void> {
  const settings = { method: getJobMethod(job) === "refine" ? "refine" : "hybrid", timeLimit: job.settings?.timeLimit };
  const request = { continueFrom: job.id, request: { settings, ...progress }, changes };
  const text = JSON.stringify(request, (_, value: unknown) => (typeof value === "bigint" ? String(value) : value));
  if (pendingRequest?.text !== text) pendingRequest = { text, idempotencyKey: createIdempotencyKey() };
  const response = await jobClient.createJob({ ...request, idempotencyKey: pendingRequest.idempotencyKey });
  pendingRequest = undefined;
  navigate({ jobId: response.job?.id });
}
