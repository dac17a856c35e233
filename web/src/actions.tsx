import "./actions.css";
import type { JSX } from "preact";
import { jobClient } from "./api";
import { continueJob } from "./continuation";
import { getJobName } from "./format";
import type { Job } from "./gen/activeroute/v1/jobs_pb";
import { emptyDraft, getDraft, updateDraft } from "./replan-draft";
import { navigate } from "./router";
import { ActionError, ignoreRepeatedClick, useAction } from "./use-action";

const exportFormatLabels = {
  xlsx: "Drivers' workbook (.xlsx)",
  csv: "Drivers' sheet (.csv)",
  json: "JSON (.json)",
  sol: "CVRPLIB (.sol)",
  geojson: "GeoJSON (.geojson)",
  svg: "Picture (.svg)",
};

async function downloadPlan(job: Job, format: string): Promise<void> {
  // Without a byte order mark, Excel decodes UTF-8 as the local code page.
  const parts: BlobPart[] = format === "csv" ? ["\ufeff"] : [];
  for await (const { content } of jobClient.exportPlan({ id: job.id, format })) parts.push(content.slice());
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = `${job.name.replace(/^.*[/\\]|\.\w*$/g, "") || job.id}-plan.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function confirmAndDeleteJob(job: Job): Promise<void> {
  if (!confirm(`Delete ${getJobName(job)}, with its problem and its plan?`)) return;
  await jobClient.deleteJob({ id: job.id });
  getDraft(job.id).value = emptyDraft;
  navigate({});
}

function closeMenu(event: Event): void {
  (event.currentTarget as Element).closest("details")!.removeAttribute("open");
}

export function JobActions({ job, hasCoordinates }: { job: Job; hasCoordinates: boolean }): JSX.Element {
  const action = useAction();
  const { createClickHandler } = action;
  const draft = getDraft(job.id);
  const hasPlan = job.cost !== undefined;
  return (
    <div class="actions" aria-busy={action.isBusy}>
      {!job.endTime && (
        <button class="primary" onClick={createClickHandler(() => jobClient.cancelJob({ id: job.id }))}>
          {hasPlan ? "Stop and keep" : "Cancel"}
        </button>
      )}
      {job.endTime && hasPlan && (
        <>
          <button
            aria-expanded={draft.value.isOpen}
            onClick={ignoreRepeatedClick(() => updateDraft(draft, { isOpen: !draft.value.isOpen }))}
          >
            Change the plan
          </button>
          <button title="Search for a better plan, from this one" onClick={createClickHandler(() => continueJob(job))}>
            Carry on
          </button>
        </>
      )}
      {hasPlan && (
        <details onKeyDown={(event) => event.key === "Escape" && closeMenu(event)}>
          <summary>Download</summary>
          <div class="card menu" onClick={closeMenu}>
            {Object.entries(exportFormatLabels).map(
              ([format, label]) =>
                (hasCoordinates || format !== "geojson") && (
                  <button onClick={createClickHandler(() => downloadPlan(job, format))}>{label}</button>
                ),
            )}
          </div>
        </details>
      )}
      <button onClick={createClickHandler(() => confirmAndDeleteJob(job))}>Delete</button>
      <ActionError action={action} />
    </div>
  );
}
