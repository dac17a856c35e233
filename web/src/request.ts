// Converts the form's text to API messages.
import { create } from "@bufbuild/protobuf";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { basicVehicleFields, defineExtraVehicleFields, defineFields, type FieldDefinitions } from "./form-fields";
import {
  Objective,
  type ProblemFile,
  ProblemFileSchema,
  Rounding,
  type Rules,
  RulesSchema,
  type Settings,
  SettingsSchema,
  type Stop,
  StopSchema,
  type Vehicle,
  VehicleSchema,
} from "./gen/activeroute/v1/solver_pb";
import {
  FieldParser,
  parseCount,
  parseLatitude,
  parseLongitude,
  parseNumber,
  parsePlanarCoordinate,
  parsePositiveNumber,
} from "./parse";
import type { FieldValues, InputFiles, Setup } from "./setup";

/** What the server finds in the stops file alone. It determines which fields the form has. */
export interface FileSummary {
  isTable: boolean;
  isGeographic: boolean;
  hasPlanarColumns: boolean;
  dimensions: string[];
  /** The rules that a VRPLIB or JSON file states. */
  rules: Rules | undefined;
  hasOwnFleet: boolean;
}

export const ignoredRole = "ignored";

export function getFleetMode(values: FieldValues): string {
  return values.fleet_mode || "identical";
}

/** Returns the text of a capacity. That of an unnamed dimension stands for the only one of a later file. */
export function getCapacityText(values: FieldValues, dimensions: string[], dimension: string): string {
  return values[`capacity:${dimension}`] ?? (dimensions.length === 1 ? values["capacity:"] : undefined) ?? "";
}

/** Returns the keys of the values that start with prefix, without it, each with its value. */
export function listPrefixedValues(values: FieldValues, prefix: string): [string, string][] {
  return Object.entries(values).flatMap(([key, value]) =>
    key.startsWith(prefix) && value ? [[key.slice(prefix.length), value]] : [],
  );
}

/** Builds the files and the read options, without the rules, the depot and the vehicles. */
export function buildBaseFile(files: InputFiles, values: FieldValues): ProblemFile {
  const isFleetInFile = getFleetMode(values) === "file";
  const fleet = isFleetInFile ? files.fleet : undefined;
  const fleetSheet = isFleetInFile ? values["options.fleet_sheet"] : undefined;
  const roles = ["", ...(fleet || fleetSheet ? ["fleet."] : [])].flatMap((prefix) =>
    listPrefixedValues(values, `${prefix}role:`).map(([heading, role]) => ({ prefix, heading, role })),
  );
  return create(ProblemFileSchema, {
    ...files.stops,
    fleet,
    matrix: files.matrix,
    durationMatrix: files.duration_matrix,
    options: {
      sheet: values["options.sheet"],
      fleetSheet,
      hiddenRows: values["options.hidden_rows"],
      matrixUnit: values["options.matrix_unit"],
      durationMatrixUnit: values["options.duration_matrix_unit"],
      serviceUnit: values["options.service_unit"],
      coordinates: values["options.coordinates"],
      straightLines: parseBoolean(values["options.straight_lines"]),
      skipChecks: listPrefixedValues(values, "options.skip_checks:").map(([check]) => check),
      columns: Object.fromEntries(
        roles
          .filter(({ role }) => role !== ignoredRole)
          .map(({ prefix, heading, role }) => [prefix + role, heading]),
      ),
      ignoredColumns: roles.filter(({ role }) => role === ignoredRole).map(({ prefix, heading }) => prefix + heading),
    },
  });
}

function parseBoolean(text: string | undefined): boolean | undefined {
  return text ? text === "true" : undefined;
}

export class RequestBuilder extends FieldParser {
  private readonly values: FieldValues;
  private readonly fields: FieldDefinitions;

  constructor(
    private readonly setup: Setup,
    private readonly summary: FileSummary,
  ) {
    super();
    this.values = setup.values;
    this.fields = defineFields(summary.isGeographic);
  }

  private parseField(key: string): number | undefined {
    const { parser, scale } = this.fields[key]!;
    return this.parseOptional(key, this.values[key], parser!, scale);
  }

  /** The result is valid only if errors is then empty. Otherwise it serves to preview the remaining errors. */
  buildFile(files: InputFiles): ProblemFile {
    const file = buildBaseFile(files, this.values);
    const fleetMode = getFleetMode(this.values);
    if (fleetMode === "file" && !file.fleet && !file.options!.fleetSheet)
      this.errors.set("fleet", "Choose a fleet file");
    if (fleetMode === "table") {
      if (!this.setup.vehicles.length) this.errors.set("vehicles", "Add a vehicle");
      file.vehicles = this.setup.vehicles.map((row, index) => this.buildVehicle(row, `vehicles[${index}].`));
    }
    file.rules = this.buildRules();
    file.options!.speedInMetres = file.rules.speed !== undefined;
    file.options!.maxDistanceInMetres = this.summary.isGeographic && file.rules.maxDistance !== undefined;
    file.options!.maxSnap = this.parseField("options.max_snap") ?? 0;
    if (this.summary.isTable) {
      file.depotStop = this.buildDepot();
      file.depot = file.depotStop ? "" : (this.values["depot.id"]?.trim() ?? "");
    }
    return file;
  }

  buildSettings(): Settings {
    const seconds = this.parseField("settings.time_limit");
    if (seconds && seconds > 1e9) this.errors.set("settings.time_limit", "The time is too long");
    const timeLimit = seconds && seconds <= 1e9 ? durationFromMs(Math.ceil(1000 * seconds)) : undefined;
    return create(SettingsSchema, { method: this.values["settings.method"], timeLimit });
  }

  private buildRules(): Rules {
    const { values } = this;
    const hasFleet = getFleetMode(values) !== "identical" || this.summary.hasOwnFleet;
    return create(RulesSchema, {
      ...this.buildCapacity(),
      vehicles: hasFleet ? undefined : this.parseField("rules.vehicles"),
      start: this.parseField("rules.start"),
      maxDuration: this.parseField("rules.max_duration"),
      maxDistance: this.parseField("rules.max_distance"),
      vehicleCost: this.parseField("rules.vehicle_cost"),
      service: this.parseField("rules.service"),
      speed: this.parseField("rules.speed"),
      openRoutes: parseBoolean(values["rules.open_routes"]),
      splitDelivery: parseBoolean(values["rules.split_delivery"]),
      backhauls: parseBoolean(values["rules.backhauls"]),
      minimize: Objective[values["rules.minimize"] as keyof typeof Objective],
      rounding: Rounding[values["rules.rounding"] as keyof typeof Rounding],
    });
  }

  private buildCapacity(): { capacity?: number[]; dimensions?: string[] } {
    const { dimensions, isTable, rules } = this.summary;
    const fleetMode = getFleetMode(this.values);
    if (fleetMode === "table") return { dimensions: isTable ? dimensions : [] };
    const getText = (dimension: string): string => getCapacityText(this.values, dimensions, dimension).trim();
    if (!isTable && !dimensions.some(getText)) return {};
    // A fleet file needs a capacity only for a dimension that it lacks.
    const listedDimensions = isTable && fleetMode === "file" ? dimensions.filter(getText) : dimensions;
    const capacity = listedDimensions.map((dimension, index) =>
      this.parseCapacity("", this.values, dimension, rules?.capacity[index]),
    );
    return { capacity, dimensions: isTable ? listedDimensions : [] };
  }

  /** An invalid capacity becomes 1, so that the server goes on to check the rows. */
  private parseCapacity(prefix: string, values: FieldValues, dimension: string, fileValue?: number): number {
    const key = `${prefix}capacity:${dimension}`;
    const text = getCapacityText(values, this.summary.dimensions, dimension).trim();
    if (!text && fileValue === undefined) this.errors.set(key, `Enter the ${dimension || "load"} that a vehicle holds`);
    return this.parseOptional(key, text, prefix ? parseNumber : parsePositiveNumber) ?? fileValue ?? 1;
  }

  private buildDepot(): Stop | undefined {
    const { values, summary } = this;
    const keys = ["depot.first", "depot.second"] as const;
    const isGeographic = !summary.hasPlanarColumns;
    if (!keys.some((key) => values[key]?.trim())) return undefined;
    const [first = 0, second = 0] = [parseLatitude, parseLongitude].map((parser, index) =>
      this.parseRequired(keys[index]!, values[keys[index]!], isGeographic ? parser : parsePlanarCoordinate),
    );
    const start = this.parseField("depot.opens");
    const end = this.parseField("depot.closes");
    this.checkOrder("depot.closes", start, end);
    return create(StopSchema, {
      id: values["depot.id"]?.trim(),
      place: isGeographic
        ? { case: "latLng", value: { lat: first, lng: second } }
        : { case: "point", value: { x: first, y: second } },
      windows: start === undefined && end === undefined ? [] : [{ start, end }],
      service: this.parseField("depot.service"),
    });
  }

  private checkOrder(endKey: string, start = 0, end = Infinity): void {
    if (end <= start) this.errors.set(endKey, "This must be after the start. For 06:00 on the next day, write 30:00");
  }

  private buildVehicle(row: FieldValues, prefix: string): Vehicle {
    const { dimensions, isGeographic, rules } = this.summary;
    const fields: FieldDefinitions = { ...basicVehicleFields, ...defineExtraVehicleFields(isGeographic) };
    const parseCell = (name: string): number | undefined =>
      this.parseOptional(prefix + name, row[name], fields[name]!.parser!, fields[name]!.scale);
    const [start, end] = [row.start, row.end].map((id) => id?.trim() ?? "");
    const [openStart, openEnd] = [start, end].map((id) => id?.toLowerCase() === "none");
    const shiftStart = parseCell("shift_start");
    const shiftEnd = parseCell("shift_end");
    this.checkOrder(`${prefix}shift_end`, shiftStart, shiftEnd);
    return create(VehicleSchema, {
      id: row.id?.trim(),
      count: this.parseOptional(`${prefix}count`, row.count, parseCount),
      capacity: dimensions.map((name, index) => this.parseCapacity(prefix, row, name, rules?.capacity[index])),
      start: openStart ? "" : start,
      end: openEnd ? "" : end,
      openStart,
      openEnd,
      shiftStart,
      shiftEnd,
      maxStops: parseCell("max_stops"),
      fixedCost: parseCell("fixed_cost"),
      costPerDistance: parseCell("cost_per_distance"),
      costPerSecond: parseCell("cost_per_second"),
      skills: row.skills?.split(/[,;]/).flatMap((skill) => skill.trim() || []),
    });
  }
}
