// The definitions of the form's fields: what each is called, its unit, and how its text is parsed.
import { type Parser, parseCount, parseHours, parseNumber, parsePositiveNumber, parseTimeOfDay } from "./parse";

export interface FieldDefinition {
  label: string;
  unit?: string;
  /** Unset for a field of text or of choices. */
  parser?: Parser;
  /** The API's value for 1 in unit. */
  scale?: number;
  /** What an empty field means. */
  placeholder?: string;
  /** The value and the label of each option. */
  choices?: [string, string][];
}

export type FieldDefinitions = Record<string, FieldDefinition>;

const noLimit = { placeholder: "No limit" };
const defaultChoice: [string, string] = ["", "Automatic"];
const yesNoChoices: [string, string][] = [defaultChoice, ["true", "Yes"], ["false", "No"]];
const timeUnitChoices: [string, string][] = [defaultChoice, ["s", "Seconds"], ["min", "Minutes"], ["h", "Hours"]];

/** isMetric is false if the problem's distances have no known unit. */
export function defineFields(isMetric: boolean) {
  const distance = isMetric ? { unit: "km", scale: 1000 } : { unit: "file's units" };
  return {
    "depot.id": { label: "Name, or id of its row" },
    "depot.opens": { label: "Opens at", parser: parseTimeOfDay, placeholder: "Any time" },
    "depot.closes": { label: "Closes at", parser: parseTimeOfDay, placeholder: "Any time" },
    "depot.service": { label: "Loading", unit: "min", parser: parseNumber, scale: 60, placeholder: "0" },
    "rules.vehicles": { label: "Vehicles", parser: parseCount, ...noLimit },
    "rules.start": { label: "Start time", unit: "hh:mm", parser: parseTimeOfDay, placeholder: "00:00" },
    "rules.max_duration": { label: "Shift length", unit: "h", parser: parseHours, scale: 3600, ...noLimit },
    "rules.service": { label: "Service per stop", unit: "min", parser: parseNumber, scale: 60, placeholder: "0" },
    "rules.speed": { label: "Speed", unit: "km/h", parser: parsePositiveNumber, scale: 1 / 3.6 },
    "rules.max_distance": { label: "Longest route", ...distance, parser: parseNumber, ...noLimit },
    "rules.vehicle_cost": { label: "Cost per route", unit: "m, s or money", parser: parseNumber, placeholder: "0" },
    "rules.open_routes": { label: "End at the last stop", choices: yesNoChoices },
    "rules.split_delivery": { label: "Split deliveries", choices: yesNoChoices },
    "rules.backhauls": { label: "Deliveries before pickups", choices: yesNoChoices },
    "rules.minimize": {
      label: "Objective",
      choices: [defaultChoice, ["DISTANCE", "Least distance"], ["DURATION", "Least driving"], ["COST", "Least money"]],
    },
    "rules.rounding": {
      label: "Distance rounding",
      choices: [defaultChoice, ["EXACT", "None"], ["NEAREST", "Nearest"], ["UP", "Up"], ["DIMACS", "Down to 0.1"]],
    },
    "options.matrix_unit": {
      label: "Distance matrix unit",
      choices: [defaultChoice, ["m", "Metres"], ["km", "Kilometres"], ["mi", "Miles"]],
    },
    "options.duration_matrix_unit": { label: "Travel time matrix unit", choices: timeUnitChoices },
    "options.service_unit": { label: "Unit of the service column", choices: timeUnitChoices },
    "options.straight_lines": {
      label: "Distances",
      choices: [
        ["", "By road"],
        ["true", "Straight lines"],
      ],
    },
    "options.max_snap": {
      label: "Road within",
      unit: "km",
      parser: parsePositiveNumber,
      scale: 1000,
      placeholder: "1",
    },
    "options.hidden_rows": {
      label: "Hidden rows",
      choices: [defaultChoice, ["include", "Include them"], ["exclude", "Exclude them"]],
    },
    "options.coordinates": {
      label: "x and y are",
      choices: [
        defaultChoice,
        ["planar", "On a plane"],
        ["lng-lat", "Longitude, latitude"],
        ["lat-lng", "Latitude, longitude"],
      ],
    },
    "settings.time_limit": { label: "Search time", unit: "s", parser: parsePositiveNumber, placeholder: "Automatic" },
  } satisfies FieldDefinitions;
}

export type FieldKey = keyof ReturnType<typeof defineFields>;

/** The columns of the fleet table that follow the capacities and are always displayed. */
export const basicVehicleFields = {
  shift_start: { label: "Shift start", parser: parseTimeOfDay, placeholder: "hh:mm" },
  shift_end: { label: "Shift end", parser: parseTimeOfDay, placeholder: "hh:mm" },
  skills: { label: "Skills" },
} satisfies FieldDefinitions;

export function defineExtraVehicleFields(isMetric: boolean) {
  const costPerDistance = isMetric ? { label: "Cost per km", scale: 1 / 1000 } : { label: "Cost per distance unit" };
  return {
    start: { label: "Start depot", placeholder: "The depot" },
    end: { label: "End depot", placeholder: "Its start" },
    max_stops: { label: "Most stops", parser: parseCount, ...noLimit },
    fixed_cost: { label: "Fixed cost", parser: parseNumber },
    cost_per_distance: { ...costPerDistance, parser: parseNumber },
    cost_per_second: { label: "Cost per hour", parser: parseNumber, scale: 1 / 3600 },
  } satisfies FieldDefinitions;
}

/** A line on each of GetInfoResponse.methods. */
export const methodDescriptions: Record<string, string> = {
  hybrid: "The best choice for a day's plan: local search, guided by a policy that learns. It keeps every rule.",
  refine: "The local search of hybrid, with no learning. It keeps every rule.",
  classic: "Active Search as published, for research. No fleets or time windows.",
  efficient: "Active Search from a trained model, with no local search. No fleets or time windows.",
  sample: "The best of many plans drawn from a trained model. No fleets or time windows.",
  greedy: "One plan from a trained model, at once. No fleets or time windows.",
  beam: "A beam search over a trained model's choices. No fleets or time windows.",
};
