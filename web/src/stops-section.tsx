// The form's first section: the stops file, what is remembered for it, and its columns.
import type { JSX } from "preact";
import city from "../../examples/city.vrp";
import day from "../../examples/day/stops.csv";
import town from "../../examples/town.vrp";
import { ColumnTable } from "./column-table";
import { SelectField } from "./fields";
import { FilePicker, SampleLink, selectionError } from "./file-picker";
import { formatCount } from "./format";
import { isKeyInErrors, listErrors } from "./input-errors";
import { preview } from "./preview";
import { ProfileNotice } from "./profiles";
import { listPrefixedValues } from "./request";
import {
  type FieldValues,
  inputFiles,
  removedMatrixNames,
  setStopsFile,
  setStopsSheet,
  setup,
  setValues,
} from "./setup";
import { FormSection, SetupField } from "./setup-fields";

const dayValues = { "capacity:weight": "900", "capacity:pallets": "8", "rules.speed": "30", "rules.start": "08:00" };
const examples: { label: string; name: string; text: string; values: FieldValues }[] = [
  { label: "Town", name: "town.vrp", text: town, values: {} },
  { label: "City", name: "city.vrp", text: city, values: {} },
  { label: "Delivery day", name: "stops.csv", text: day, values: dayValues },
];

function Examples(): JSX.Element {
  const selectExample = ({ name, text, values }: (typeof examples)[number]): void => {
    selectionError.value = undefined;
    setStopsFile({ name, content: new TextEncoder().encode(text) }, { exampleValues: values });
  };
  const selectedName = setup.value.exampleValues && inputFiles.value.stops?.name;
  return (
    <div class="examples" role="group" aria-label="Examples">
      <span class="muted">Or try an example:</span>
      {examples.map((example) => (
        <button type="button" aria-pressed={selectedName === example.name} onClick={() => selectExample(example)}>
          {example.label}
        </button>
      ))}
      <SampleLink name="sample-stops.csv" content={day}>
        Download a sample file
      </SampleLink>
    </div>
  );
}

function SkippedChecks(): JSX.Element {
  return (
    <>
      {listPrefixedValues(setup.value.values, "options.skip_checks:").map(([check]) => (
        <p class="warning">
          The {check} check is skipped for this file.{" "}
          <button type="button" class="link" onClick={() => setValues({ [`options.skip_checks:${check}`]: "" })}>
            Check again
          </button>
        </p>
      ))}
    </>
  );
}

function ReadOptionFields(): JSX.Element {
  const { summary, response } = preview.value!;
  const { sheets = [], sheet = "", columns = [] } = response.stops ?? {};
  const isApplicable = {
    "options.service_unit": columns.some(({ role }) => role === "service"),
    "options.coordinates": summary.hasPlanarColumns,
    "options.hidden_rows": false,
  };
  const names = (["options.hidden_rows", "options.service_unit", "options.coordinates"] as const).filter(
    (name) => isApplicable[name] || setup.value.values[name] || isKeyInErrors(name),
  );
  return (
    <div class="field-grid">
      {sheets.length > 1 && (
        <SelectField label="Sheet" choices={sheets.map((name) => [name, name])} value={sheet} onInput={setStopsSheet} />
      )}
      {names.map((name) => (
        <SetupField name={name} />
      ))}
    </div>
  );
}

function describeStopsFile(): string {
  const response = preview.value?.response;
  if (!inputFiles.value.stops) return "Excel (.xlsx), CSV, VRPLIB or JSON, with a row for each order";
  if (!response) return "Reading…";
  const count = response.stops?.rowCount ?? response.stopCount;
  const size = count ? `${formatCount(count, response.stops ? "row" : "stop")}. ` : "";
  return `${size}Drop or choose another file to replace it`;
}

export function StopsSection(): JSX.Element {
  return (
    <FormSection name="stops" title="Stops">
      <FilePicker
        fileKey="stops"
        label="Problem file"
        prompt="Drop your orders here, or choose a file"
        description={describeStopsFile()}
      />
      <Examples />
      {removedMatrixNames.value.map((name) => (
        <p class="warning">The matrix {name} was for the previous stops, and has been removed.</p>
      ))}
      <ProfileNotice />
      {preview.value && (
        <>
          <SkippedChecks />
          <ReadOptionFields />
          <ColumnTable table={preview.value.response.stops} prefix="" errors={listErrors("stops")} />
        </>
      )}
    </FormSection>
  );
}
