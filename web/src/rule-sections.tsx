// The form's sections for the depot, for travel, and for the search.
import type { JSX } from "preact";
import { serverInfo } from "./api";
import { CoordinateFields, SelectField } from "./fields";
import { FilePicker } from "./file-picker";
import { type FieldKey, methodDescriptions } from "./form-fields";
import { ErrorBox, isKeyInErrors, listErrors } from "./input-errors";
import { preview } from "./preview";
import { inputFiles, setup } from "./setup";
import { bindField, FormSection, SetupField } from "./setup-fields";

export function DepotSection(): JSX.Element {
  const { summary, response, file } = preview.value!;
  const { values } = setup.value;
  const hasPosition = Boolean(values["depot.first"]?.trim() || values["depot.second"]?.trim());
  const depotId = file.depotStop ? undefined : response.problem?.depot?.id;
  return (
    <FormSection name="depot" title="Depot">
      <p class="muted">
        {depotId
          ? `The depot is the file's row "${depotId}", except for a vehicle that names its own.`
          : "Type or paste where the routes start. If the file has a row for the depot, give its id instead."}
      </p>
      <ErrorBox errors={listErrors("depot")} />
      <div class="field-grid">
        <CoordinateFields
          isGeographic={!summary.hasPlanarColumns}
          first={bindField("depot.first")}
          second={bindField("depot.second")}
        />
        <SetupField name="depot.id" />
        {hasPosition &&
          (["depot.opens", "depot.closes", "depot.service"] as const).map((name) => <SetupField name={name} />)}
      </div>
    </FormSection>
  );
}

function MatrixPicker({ fileKey, label }: { fileKey: "matrix" | "duration_matrix"; label: string }): JSX.Element {
  const unitKey = `options.${fileKey}_unit` as const;
  const hasUnitField = inputFiles.value[fileKey] || setup.value.values[unitKey] || isKeyInErrors(unitKey);
  return (
    <div>
      <FilePicker
        fileKey={fileKey}
        label={`${label} file`}
        prompt={label}
        description={inputFiles.value[fileKey] ? label : "Optional: CSV, or a saved response of OSRM"}
      />
      <ErrorBox errors={listErrors(fileKey)} />
      {hasUnitField && <SetupField name={unitKey} />}
    </div>
  );
}

const otherRuleKeys: FieldKey[] = [
  "rules.max_distance",
  "rules.minimize",
  "rules.vehicle_cost",
  "rules.open_routes",
  "rules.split_delivery",
  "rules.backhauls",
  "rules.rounding",
];

function describeDistances(hasRoads: boolean): string {
  const { matrix, duration_matrix: durationMatrix } = inputFiles.value;
  const { isTable } = preview.value!.summary;
  if (matrix || durationMatrix) return "Travel is as in the matrix.";
  if (hasRoads) return "This server gets distances and travel times by road.";
  return isTable ? "Distances are straight lines, unless you add a matrix." : "Distances are as in the file.";
}

export function TravelSection(): JSX.Element {
  const { matrix, duration_matrix: durationMatrix } = inputFiles.value;
  const { values } = setup.value;
  const { summary, response } = preview.value!;
  const canUseRoads = Boolean(serverInfo.value?.roads) && summary.isGeographic && !matrix && !durationMatrix;
  const hasRoads = canUseRoads && !values["options.straight_lines"];
  const speedHint = hasRoads ? "Replaces road times" : durationMatrix ? "Not needed" : "Gives the arrival times";
  const hasServiceColumn = response.stops?.columns.some(({ role }) => role === "service");
  return (
    <FormSection name="travel" title="Travel and rules">
      <p class="muted">{describeDistances(hasRoads)}</p>
      <div class="field-grid">
        <SetupField name="rules.speed" hint={speedHint} />
        <SetupField name="rules.service" hint={hasServiceColumn && "Where its column is empty"} />
        {canUseRoads && <SetupField name="options.straight_lines" />}
        {hasRoads && <SetupField name="options.max_snap" />}
      </div>
      <div class="matrix-pickers">
        <MatrixPicker fileKey="matrix" label="Distance matrix" />
        <MatrixPicker fileKey="duration_matrix" label="Travel time matrix" />
      </div>
      <details open={otherRuleKeys.some((key) => key in values || isKeyInErrors(key))}>
        <summary class="link">More rules</summary>
        <div class="field-grid">
          {otherRuleKeys.map((name) => (
            <SetupField name={name} />
          ))}
        </div>
      </details>
    </FormSection>
  );
}

export function SearchSection(): JSX.Element {
  const methods = serverInfo.value?.methods ?? [];
  const field = bindField("settings.method");
  const method = field.value ?? methods[0] ?? "";
  return (
    <FormSection name="search" title="Search">
      <div class="field-grid">
        <SelectField {...field} label="Method" value={method} choices={methods.map((name) => [name, name])} />
        <SetupField name="settings.time_limit" />
      </div>
      <p class="muted">{methodDescriptions[method]}</p>
    </FormSection>
  );
}
