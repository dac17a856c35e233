// Synchronizes a job's state with its WatchJob stream, across page reloads and disconnections.
import { batch, signal } from "@preact/signals";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { handleRpcError, isRetryable, jobClient, sleep } from "./api";
import { convertToSeconds } from "./format";
import type { CurvePoint, Job, WatchJobResponse } from "./gen/activeroute/v1/jobs_pb";
import type { Plan, Run, SolveResponse } from "./gen/activeroute/v1/solver_pb";
import { loadProblem, type Problem } from "./problem";

export interface CurveSample {
  time: number;
  bestCost: number;
  meanCost: number | null;
  entropy: number | null;
}

const maxSampleCount = 600;
const minInterval = { nanos: 100e6 };
/** A stream that is idle for this long is reopened, in case its connection is dead. */
const idleTimeoutMilliseconds = 30_000;

function createSample({ elapsed, batch }: CurvePoint | SolveResponse, bestCost: number): CurveSample {
  return {
    time: convertToSeconds(elapsed),
    bestCost,
    meanCost: batch?.meanCost ?? null,
    entropy: batch?.entropy ?? null,
  };
}

export class JobSubscription {
  readonly job = signal<Job>();
  readonly problem = signal<Problem>();
  readonly plan = signal<Plan>();
  readonly run = signal<Run>();
  readonly progress = signal<SolveResponse>();
  readonly curve = signal<CurveSample[]>([]);
  readonly isReconnecting = signal(false);
  readonly error = signal("");

  /** Retries operation until it succeeds, it fails with a non-retryable error, or abortSignal is aborted. */
  async runWithRetry(abortSignal: AbortSignal, operation: () => Promise<void>): Promise<void> {
    while (!abortSignal.aborted) {
      try {
        return await operation();
      } catch (cause) {
        const error = handleRpcError(cause);
        if (!isRetryable(error)) {
          this.error.value = error.rawMessage;
          return;
        }
        this.isReconnecting.value = !this.job.value?.endTime;
        await sleep(500);
      }
    }
  }

  async watchJob(id: string, abortSignal: AbortSignal): Promise<void> {
    const idleController = new AbortController();
    const startIdleTimer = (): number => setTimeout(() => idleController.abort(), idleTimeoutMilliseconds);
    let timer = startIdleTimer();
    try {
      for await (const response of jobClient.watchJob(
        { id, delivery: { minInterval } },
        { signal: AbortSignal.any([abortSignal, idleController.signal]) },
      )) {
        clearTimeout(timer);
        timer = startIdleTimer();
        batch(() => this.applyResponse(response));
        await sleep(0); // Yields to the event loop, so that a backlog is not one long task.
      }
    } catch (cause) {
      if (!idleController.signal.aborted || abortSignal.aborted) throw cause;
      // Reconnects without setting isReconnecting, because a queued job's stream is also idle.
      void this.runWithRetry(abortSignal, () => this.watchJob(id, abortSignal));
    } finally {
      clearTimeout(timer);
    }
  }

  private applyResponse({ job, progress, curve }: WatchJobResponse): void {
    this.isReconnecting.value = false;
    this.job.value = job ?? this.job.value;
    if (!progress) return;
    this.progress.value = progress;
    this.run.value = progress.run ?? this.run.value;
    this.plan.value = progress.plan ?? this.plan.value;
    if (!this.plan.value) return;
    const latestSample = createSample(progress, this.plan.value.cost);
    const history = curve.length ? curve.map((point) => createSample(point, point.bestCost)) : this.curve.value;
    this.curve.value = [...downsampleCurve(history.filter(({ time }) => time < latestSample.time)), latestSample];
  }
}

/** At maxSampleCount, keeps one sample per time bucket, which bounds a long job's memory usage. */
function downsampleCurve(samples: CurveSample[]): CurveSample[] {
  if (samples.length < maxSampleCount) return samples;
  const getBucketIndex = ({ time }: CurveSample): number =>
    Math.floor((time / samples.at(-1)!.time) * (maxSampleCount / 2));
  return samples.filter((sample, i) => i === 0 || getBucketIndex(sample) !== getBucketIndex(samples[i - 1]!));
}

export function useJobSubscription(id: string | undefined, shouldLoadProblem: boolean): JobSubscription {
  const subscription = useMemo(() => new JobSubscription(), [id]);
  useLayoutEffect(() => {
    if (!id) return;
    const abortController = new AbortController();
    void subscription.runWithRetry(abortController.signal, () => subscription.watchJob(id, abortController.signal));
    if (shouldLoadProblem)
      void subscription.runWithRetry(abortController.signal, async () => {
        subscription.problem.value = await loadProblem(id, abortController.signal);
      });
    return () => abortController.abort();
  }, [id]);
  return subscription;
}
