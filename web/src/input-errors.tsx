// Displays the form's errors at the fields that they name, with a button for each remedy.
import type { JSX } from "preact";
import { defineFields, type FieldDefinitions } from "./form-fields";
import type { InputError, Remedy } from "./gen/activeroute/v1/solver_pb";
import { preview } from "./preview";
import { ignoredRole } from "./request";
import { formatRole, setColumnRole, simplifyRole } from "./roles";
import { setStopsSheet, setValues } from "./setup";

/** The labels of the keys that are not in defineFields. */
const sectionLabels: Record<string, string> = {
  stops: "Stops",
  depot: "Depot",
  capacity: "Capacity",
  vehicles: "Vehicles",
  fleet: "Fleet",
  matrix: "Distance matrix",
  duration_matrix: "Travel time matrix",
  "settings.method": "Method",
};
const keyByField: Record<string, string> = {
  depot_stop: "depot",
  "options.fleet_sheet": "fleet",
  "rules.capacity": "capacity",
  "rules.dimensions": "capacity",
};
const fields: FieldDefinitions = defineFields(true);

function findLabel(key: string): string | undefined {
  const [, vehicleIndex] = /^vehicles\[(\d+)]/.exec(key) ?? [];
  if (vehicleIndex) return `Vehicle row ${Number(vehicleIndex) + 1}`;
  return fields[key]?.label ?? sectionLabels[key] ?? sectionLabels[/^(depot|capacity)[.:]/.exec(key)?.[1] ?? ""];
}

/** Returns the key of the field or section that displays the errors of an API field. The default is the stops'. */
function getErrorKey(field: string): string {
  const key = keyByField[field] ?? field;
  return findLabel(key) ? key : "stops";
}

export function listErrors(key: string): InputError[] {
  return preview.value?.errors.filter(({ field }) => getErrorKey(field) === key) ?? [];
}

/** Reports whether an error names key, or has it as a remedy. */
export function isKeyInErrors(key: string): boolean {
  const isRemedy = ({ remedies }: InputError): boolean => remedies.some(({ field }) => field === `file.${key}`);
  return listErrors(key).length > 0 || Boolean(preview.value?.errors.some(isRemedy));
}

/** Focuses the control that has name, or else the section that stands for it. */
function focusField(name: string): void {
  const element = document.getElementsByName(name)[0] ?? document.getElementById(`section-${name}`);
  element?.closest("details")?.setAttribute("open", "");
  (element ?? document.getElementById("section-vehicles"))?.focus();
  document.activeElement?.scrollIntoView({ block: "center" });
}

interface RemedyAction {
  label: string;
  apply: () => void;
}

function createColumnAction(option: string, role: string, error: InputError): RemedyAction | undefined {
  const prefix = (role === ignoredRole ? option : role).startsWith("fleet.") ? "fleet." : "";
  const heading = role === ignoredRole ? option.slice(prefix.length) : option;
  const table = preview.value?.response[prefix ? "fleet" : "stops"];
  if (!heading || !table) return undefined;
  const subject = heading === error.column ? "this column" : `"${heading}"`;
  return {
    label: role === ignoredRole ? `Ignore ${subject}` : `Use ${subject} as: ${formatRole(simplifyRole(role))}`,
    apply: () => setColumnRole(prefix, table, heading, simplifyRole(role)),
  };
}

function createRemedyAction({ field, value }: Remedy, error: InputError): RemedyAction | undefined {
  const path = field.replace(/^file\./, "");
  if (path === "options.ignored_columns") return createColumnAction(value, ignoredRole, error);
  if (path === "options.columns") {
    const [role = "", heading = ""] = value.split(/=(.*)/s);
    return createColumnAction(heading, role, error);
  }
  if (path === "options.sheet") return { label: `Read "${value}"`, apply: () => setStopsSheet(value) };
  if (path === "options.fleet_sheet") return { label: `Read "${value}"`, apply: () => setValues({ [path]: value }) };
  if (path === "options.skip_checks")
    return { label: "It is correct: skip this check", apply: () => setValues({ [`${path}:${value}`]: "true" }) };
  const choice = value && fields[path]?.choices?.find(([choiceValue]) => choiceValue === value);
  if (choice) return { label: choice[1], apply: () => setValues({ [path]: value }) };
  const key = getErrorKey(path);
  if (key === "stops" || key === getErrorKey(error.field)) return undefined;
  return { label: `Go to ${findLabel(key)!.toLowerCase()}`, apply: () => focusField(key) };
}

function formatError({ line, message, field, remedies }: InputError): string {
  // An error in a rule or in the columns' roles has the header's line, which is not what the user must change.
  const isAboutRoles = remedies.some((remedy) => remedy.field === "file.options.columns");
  const isInFile = /^(content|fleet|(duration_)?matrix)$/.test(field);
  if (line && isInFile && !isAboutRoles) return `Row ${line}: ${message}`;
  return message.replace(/^./, (letter) => letter.toUpperCase());
}

/** Returns undefined if there are no errors. A remedy that several errors share is displayed once. */
export function renderErrors(errors: InputError[]): JSX.Element | undefined {
  if (!errors.length) return undefined;
  const actions = errors.flatMap((error) =>
    error.remedies.flatMap((remedy) => createRemedyAction(remedy, error) ?? []),
  );
  return (
    <div class="input-errors">
      <ul>
        {errors.map((error) => (
          <li>{formatError(error)}</li>
        ))}
      </ul>
      {[...new Map(actions.map(({ label, apply }) => [label, apply]))].map(([label, apply]) => (
        <button type="button" onClick={apply}>
          {label}
        </button>
      ))}
    </div>
  );
}

export function ErrorBox({ errors }: { errors: InputError[] }): JSX.Element | null {
  return errors.length ? <div class="error">{renderErrors(errors)}</div> : null;
}

/** Lists every error, each with a button that focuses its field. */
export function ErrorSummary({ errors }: { errors: InputError[] }): JSX.Element {
  return (
    <ul class="error error-summary" role="alert">
      {errors.map((error) => {
        const key = getErrorKey(error.field);
        const tablePrefix = { stops: "", fleet: "fleet." }[key];
        const name = error.column && tablePrefix !== undefined ? `${tablePrefix}role:${error.column}` : key;
        return (
          <li>
            <button type="button" class="link" onClick={() => focusField(name)}>
              {findLabel(key)}
            </button>{" "}
            {formatError(error)}
          </li>
        );
      })}
    </ul>
  );
}
