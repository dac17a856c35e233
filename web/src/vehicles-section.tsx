// The form's vehicles: identical ones, an editable table, or a file.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { ColumnTable } from "./column-table";
import { NumberField, SelectField } from "./fields";
import { FilePicker, SampleLink } from "./file-picker";
import { basicVehicleFields, defineExtraVehicleFields, type FieldDefinitions } from "./form-fields";
import { formatCount } from "./format";
import { ErrorBox, listErrors, renderErrors } from "./input-errors";
import { parseCount, parseNumber } from "./parse";
import { preview } from "./preview";
import { getCapacityText, getFleetMode } from "./request";
import { type FieldValues, inputFiles, setup, setValues, setVehicles } from "./setup";
import { bindField, DefinedField, describeFileValue, FormSection, SetupField } from "./setup-fields";

const fleetModeLabels = { identical: "All the same", table: "A table of types", file: "From a file" };
const sampleFleet = `id,count,weight,pallets,shift_start,shift_end,fixed_cost,cost_per_km
Van,3,900,8,08:00,16:00,40,0.45
Truck,1,1500,12,07:00,15:00,70,0.90
`;

function describeCapacity(dimension: string): { label: string; unit: string } {
  return { label: "Capacity", unit: /^(demand)?$/i.test(dimension) ? "units of demand" : dimension };
}

function CapacityFields(): JSX.Element {
  const { dimensions, rules } = preview.value!.summary;
  const { values } = setup.value;
  return (
    <>
      {dimensions.map((dimension, index) => {
        const text = getCapacityText(values, dimensions, dimension);
        return (
          <NumberField
            key={dimension}
            {...describeCapacity(dimension)}
            {...bindField(`capacity:${dimension}`)}
            value={text}
            {...describeFileValue(rules?.capacity[index], text)}
          />
        );
      })}
    </>
  );
}

function VehicleRow({ index, fields }: { index: number; fields: FieldDefinitions }): JSX.Element {
  const { vehicles } = setup.value;
  const { dimensions } = preview.value!.summary;
  const row = vehicles[index]!;
  const rowKey = `vehicles[${index}]`;
  const label = `Vehicle row ${index + 1}`;
  const getText = (name: string): string | undefined =>
    name.startsWith("capacity:") ? getCapacityText(row, dimensions, name.slice("capacity:".length)) : row[name];
  return (
    <div class="vehicle-row" role="group" aria-label={label} id={`section-${rowKey}`} tabIndex={-1}>
      {Object.entries(fields).map(([name, definition]) => (
        <DefinedField
          key={name}
          {...definition}
          name={`${rowKey}.${name}`}
          value={getText(name)}
          onInput={(value) => setVehicles(setup.value.vehicles.with(index, { ...row, [name]: value }))}
          error={renderErrors(listErrors(`${rowKey}.${name}`))}
        />
      ))}
      <button type="button" class="link" onClick={() => setVehicles(vehicles.toSpliced(index, 1))}>
        Remove
      </button>
      <ErrorBox errors={listErrors(rowKey)} />
    </div>
  );
}

function VehicleTable(): JSX.Element {
  const { vehicles } = setup.value;
  const { dimensions, isGeographic } = preview.value!.summary;
  const extraFields = defineExtraVehicleFields(isGeographic);
  const isExpanded = useSignal(false);
  isExpanded.value ||= vehicles.some((row) => Object.keys(extraFields).some((name) => row[name]));
  const fields: FieldDefinitions = {
    id: { label: "Name" },
    count: { label: "Count", parser: parseCount, placeholder: "1" },
    ...Object.fromEntries(
      dimensions.map((dimension) => [`capacity:${dimension}`, { ...describeCapacity(dimension), parser: parseNumber }]),
    ),
    ...basicVehicleFields,
    ...(isExpanded.value && extraFields),
  };
  return (
    <>
      <div class={isExpanded.value ? "vehicle-table" : "vehicle-table compact"}>
        {vehicles.map((_, index) => (
          <VehicleRow index={index} fields={fields} />
        ))}
      </div>
      <div class="button-row">
        <button type="button" onClick={() => setVehicles([...vehicles, {}])}>
          Add a vehicle
        </button>
        {isExpanded.value ? (
          <span class="muted">A start or an end depot is the id of a row of the stops, or "none".</span>
        ) : (
          <button type="button" class="link" onClick={() => (isExpanded.value = true)}>
            Show costs and depots
          </button>
        )}
      </div>
    </>
  );
}

function FleetFile(): JSX.Element {
  const { fleet, stops } = preview.value!.response;
  const { name, value, onInput } = bindField("options.fleet_sheet");
  // Without a file of its own, the fleet may be on a sheet of the stops' workbook.
  const sheets = (inputFiles.value.fleet ? fleet : stops)?.sheets ?? [];
  const choices = [...new Set(["", ...sheets, value ?? ""])].map((sheet): [string, string] => [sheet, sheet || "None"]);
  return (
    <>
      <FilePicker
        fileKey="fleet"
        label="Fleet file"
        prompt="Drop the fleet here, or choose a file"
        description={fleet ? formatCount(fleet.rowCount, "row") : "Excel (.xlsx) or CSV, with a row for each vehicle"}
      />
      {(sheets.length > 1 || value) && (
        <div class="field-grid">
          <SelectField label="Fleet's sheet" {...{ name, choices, onInput }} value={value || fleet?.sheet} />
        </div>
      )}
      {!fleet && (
        <SampleLink name="sample-fleet.csv" content={sampleFleet}>
          Download a sample fleet
        </SampleLink>
      )}
    </>
  );
}

/** The table starts with the identical vehicles as its first row. */
function setFleetMode(mode: string): void {
  const { values, vehicles } = setup.value;
  const capacities: FieldValues = Object.fromEntries(
    Object.entries(values).filter(([key]) => key.startsWith("capacity:")),
  );
  if (mode === "table" && !vehicles.length)
    setVehicles([{ id: "Van", count: values["rules.vehicles"] ?? "", ...capacities }]);
  setValues({ fleet_mode: mode });
}

export function VehiclesSection(): JSX.Element {
  const mode = getFleetMode(setup.value.values);
  const { response, summary } = preview.value!;
  const hasFleet = mode !== "identical" || summary.hasOwnFleet;
  return (
    <FormSection name="vehicles" title="Vehicles">
      <div class="button-row" role="group" aria-label="Kind of fleet">
        {Object.entries(fleetModeLabels).map(([value, label]) => (
          <button type="button" aria-pressed={mode === value} onClick={() => setFleetMode(value)}>
            {value === "identical" && summary.hasOwnFleet ? "As in the stops' file" : label}
          </button>
        ))}
      </div>
      {mode === "table" && <VehicleTable />}
      {mode === "file" && <FleetFile />}
      <ColumnTable table={mode === "file" ? response.fleet : undefined} prefix="fleet." errors={listErrors("fleet")} />
      <ErrorBox errors={[...listErrors("vehicles"), ...listErrors("capacity")]} />
      {hasFleet && <p class="muted">For a vehicle that has no value of its own:</p>}
      <div class="field-grid">
        {mode !== "table" && <CapacityFields />}
        {!hasFleet && <SetupField name="rules.vehicles" />}
        <SetupField name="rules.start" />
        <SetupField name="rules.max_duration" />
      </div>
      {!summary.dimensions.length && (
        <p class="muted">No column is an amount to deliver or to pick up, so the vehicles have no capacity.</p>
      )}
    </FormSection>
  );
}
