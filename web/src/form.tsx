// The new job form, which fills the page's main area.
import "./form.css";
import { effect, useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { createIdempotencyKey, isServerUnreachable, jobClient } from "./api";
import { formatCount } from "./format";
import { ErrorSummary } from "./input-errors";
import { type Preview, preview, refreshPreview, reportRequestError, requestError, watchSetup } from "./preview";
import { ProfileList } from "./profiles";
import { navigate } from "./router";
import { DepotSection, SearchSection, TravelSection } from "./rule-sections";
import { inputFiles, setup } from "./setup";
import { StopsSection } from "./stops-section";
import { VehiclesSection } from "./vehicles-section";

/** It changes with the form and after each job, so that a retry after a lost response returns the same job. */
let idempotencyKey = "";
effect(() => {
  void [inputFiles.value, setup.value];
  idempotencyKey = createIdempotencyKey();
});

/** Reports whether the job was created. */
async function createJob({ file, settings }: Preview): Promise<boolean> {
  try {
    const { job } = await jobClient.createJob({
      request: { input: { case: "file", value: file }, settings },
      idempotencyKey,
    });
    idempotencyKey = createIdempotencyKey();
    navigate({ jobId: job?.id });
    return true;
  } catch (cause) {
    reportRequestError(cause);
    return false;
  }
}

function RequestStatus(): JSX.Element | null {
  if (isServerUnreachable.value)
    return (
      <p class="warning" role="status">
        The server can't be reached. The form is kept, and this page is retrying.
      </p>
    );
  if (!requestError.value) return null;
  return (
    <p class="error" role="alert">
      {requestError}{" "}
      {!preview.value && (
        <button type="button" onClick={() => void refreshPreview()}>
          Try again
        </button>
      )}
    </p>
  );
}

export function NewJobForm(): JSX.Element {
  const isSubmitting = useSignal(false);
  const isSummaryVisible = useSignal(false);
  useLayoutEffect(watchSetup, []);
  const submitJob = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (isSubmitting.value) return;
    isSubmitting.value = true;
    const result = await refreshPreview();
    // After a success isSubmitting stays set, since the form is displayed until the hashchange event.
    if (result?.errors.length === 0 && (await createJob(result))) return;
    isSubmitting.value = false;
    isSummaryVisible.value = true;
  };
  const { errors = [], summary, response } = preview.value ?? {};
  return (
    <form class="job-form" aria-label="New job" onSubmit={submitJob} onInput={() => (isSummaryVisible.value = false)}>
      <h2>New job</h2>
      <StopsSection />
      <ProfileList />
      {summary && (
        <>
          {summary.isTable && <DepotSection />}
          <VehiclesSection />
          <TravelSection />
          <SearchSection />
        </>
      )}
      <footer class={summary ? "card solve-bar" : ""}>
        <RequestStatus />
        {isSummaryVisible.value && errors.length > 0 && <ErrorSummary errors={errors} />}
        {response && (
          <>
            <span class={errors.length ? "field-error" : "muted"} role="status">
              {errors.length
                ? `${formatCount(errors.length, "error")} to fix`
                : `${formatCount(response.stopCount, "stop")}, ready`}
            </span>
            <button class="primary" aria-busy={isSubmitting}>
              Solve
            </button>
          </>
        )}
      </footer>
    </form>
  );
}
