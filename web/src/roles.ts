// The roles of a table's columns. A role here lacks the prefix "fleet." that it has in the API.
import type { TablePreview } from "./gen/activeroute/v1/solver_pb";
import { ignoredRole, listPrefixedValues } from "./request";
import { type FieldValues, setup, setValues, type TablePrefix } from "./setup";

const roleLabels: Record<string, string> = {
  id: "Id or name",
  lat: "Latitude",
  lng: "Longitude",
  x: "x coordinate",
  y: "y coordinate",
  demand: "Amount to deliver",
  pickup: "Amount to pick up",
  order_type: "Delivery or pickup",
  service: "Service time",
  window: "Time window",
  date: "Date of the window",
  skills: "Skills",
  vehicle: "Required vehicle",
  depot: "Depot with the goods",
  prize: "Cost of skipping it",
  start: "Start depot",
  end: "End depot",
  max_duration: "Shift length",
  max_distance: "Longest route",
  max_stops: "Most stops",
};

export function formatRole(role: string): string {
  const [, baseRole, dimension] = /^(demand|pickup|capacity)_(.+)/s.exec(role) ?? [];
  if (baseRole) return `${formatRole(baseRole)}: ${dimension}`;
  return roleLabels[role] ?? role.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
}

/** Each column of demands is a dimension of its own, so the form has one choice for all of their roles. */
export function simplifyRole(role: string): string {
  return role.replace(/^fleet\./, "").replace(/^demand_.*/s, "demand");
}

/** Gives the column a role, which any column that the user gave it before loses. */
export function setColumnRole(prefix: TablePrefix, table: TablePreview, heading: string, role: string): void {
  const keyPrefix = `${prefix}role:`;
  const { values } = setup.value;
  const changes: FieldValues = {};
  for (const [otherHeading, otherRole] of listPrefixedValues(values, keyPrefix))
    if (otherRole === role && role !== ignoredRole) changes[keyPrefix + otherHeading] = "";
  // Once one demand is assigned, the server may stop detecting the others.
  for (const column of role === "demand" ? table.columns : [])
    if (simplifyRole(column.role) === "demand" && !values[keyPrefix + column.heading])
      changes[keyPrefix + column.heading] = `demand_${column.heading}`;
  setValues({ ...changes, [keyPrefix + heading]: role === "demand" ? `demand_${heading}` : role });
}
