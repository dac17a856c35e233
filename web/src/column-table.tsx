// Shows each column of a CSV or a sheet with its first cells and its role, which the user can change.
import type { JSX } from "preact";
import { SelectField } from "./fields";
import type { ColumnPreview, InputError, TablePreview } from "./gen/activeroute/v1/solver_pb";
import { ErrorBox, renderErrors } from "./input-errors";
import { ignoredRole } from "./request";
import { formatRole, setColumnRole, simplifyRole } from "./roles";
import { setup, type TablePrefix } from "./setup";

const displayedRowCount = 3;

interface ColumnTableProps {
  table: TablePreview | undefined;
  prefix: TablePrefix;
  errors: InputError[];
}

function ColumnRow(props: ColumnTableProps & { table: TablePreview; column: ColumnPreview }): JSX.Element {
  const { table, prefix, errors, column } = props;
  const name = `${prefix}role:${column.heading}`;
  const role = simplifyRole(setup.value.values[name] || column.role);
  const roles = new Set([...table.roles.map(simplifyRole), role].filter((other) => other && other !== ignoredRole));
  const choices = [...roles].map((other): [string, string] => [other, formatRole(other)]);
  // A rejected column has no role, but is not ignored until the user says so.
  const isUndecided = !role && errors.length > 0;
  choices.unshift([ignoredRole, prefix ? "Not used" : "Text for the driver"]);
  if (isUndecided) choices.unshift(["", "Choose…"]);
  return (
    <li class={role && role !== ignoredRole ? "has-role" : ""}>
      <SelectField
        label={column.heading}
        name={name}
        choices={choices}
        value={isUndecided ? "" : role || ignoredRole}
        onInput={(value) => setColumnRole(prefix, table, column.heading, value)}
        error={renderErrors(errors)}
      />
      <div class="cells">
        {column.cells.slice(0, displayedRowCount).map((cell) => (
          <span title={cell}>{cell}</span>
        ))}
      </div>
    </li>
  );
}

/** It also displays those errors that are in no column. */
export function ColumnTable({ table, prefix, errors }: ColumnTableProps): JSX.Element {
  const headings = new Set(table?.columns.map(({ heading }) => heading));
  return (
    <>
      <ErrorBox errors={errors.filter(({ column }) => !headings.has(column))} />
      {table && headings.size > 0 && (
        <ul class="column-table" aria-label={prefix ? "Columns of the fleet" : "Columns of the stops"}>
          <li class="muted" aria-hidden="true">
            <div class="field">
              <span>Column</span>
              <span>Used as</span>
            </div>
            <div class="cells">First rows</div>
          </li>
          {table.columns.map((column) => (
            <ColumnRow
              table={table}
              prefix={prefix}
              column={column}
              errors={errors.filter((error) => error.column === column.heading)}
            />
          ))}
        </ul>
      )}
    </>
  );
}
