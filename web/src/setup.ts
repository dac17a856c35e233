// The state of the new job form, and what it keeps when the stops file changes.
import { batch, signal } from "@preact/signals";

export interface InputFile {
  name: string;
  content: Uint8Array;
}

export type FileKey = "stops" | "fleet" | "matrix" | "duration_matrix";
/** Selects the stops' table or the fleet's, in a key of the form and in the API's column options. */
export type TablePrefix = "" | "fleet.";
export type InputFiles = Partial<Record<FileKey, InputFile>>;

/** The text of each field, by a key such as "rules.speed" (its path in the API), "capacity:weight" or "role:Qty". */
export type FieldValues = Record<string, string>;

export interface Setup {
  values: FieldValues;
  /** The rows of the fleet table, by the names of Vehicle's fields. */
  vehicles: FieldValues[];
  /** The layout of a stops file of the user's, once the server has read it. Unset for an example. */
  layout?: string;
  /** Set if the stops file is an example: the values that came with it. */
  exampleValues?: FieldValues;
}

/** The fleet, depot, rules and column roles that were last used with a layout. */
export interface Profile extends Pick<Setup, "values" | "vehicles"> {
  layout: string;
  fleetFile: InputFile | undefined;
  stopsFileName: string;
  saveTime: number;
}

export const inputFiles = signal<InputFiles>({});
export const setup = signal<Setup>({ values: {}, vehicles: [] });
/** The most recent first. */
export const profiles = signal<Profile[]>([]);
/** The profile that filled in the form, or that the user may apply to it. */
export const profileNotice = signal<{ profile: Profile; isApplied: boolean }>();
/** The names of the matrices that were removed with the previous stops file. */
export const removedMatrixNames = signal<string[]>([]);

function filterValues(values: FieldValues, predicate: (key: string, value: string) => boolean): FieldValues {
  return Object.fromEntries(Object.entries(values).filter(([key, value]) => predicate(key, value)));
}

export function setValues(values: FieldValues): void {
  setup.value = { ...setup.value, values: { ...setup.value.values, ...values } };
}

export function setVehicles(vehicles: FieldValues[]): void {
  setup.value = { ...setup.value, vehicles };
}

function retainValues(predicate: (key: string) => boolean): void {
  setup.value = { ...setup.value, values: filterValues(setup.value.values, predicate) };
}

/** Removes the roles of columns that the table does not have. It leaves the signal unchanged if there are none. */
export function removeAbsentRoles(prefix: TablePrefix, headings: string[]): void {
  const keyPrefix = `${prefix}role:`;
  const isAbsent = (key: string): boolean =>
    key.startsWith(keyPrefix) && !headings.includes(key.slice(keyPrefix.length));
  if (Object.keys(setup.value.values).some(isAbsent)) retainValues((key) => !isAbsent(key));
}

/** Matches the options that describe the content of one file, and would be wrong for the next. */
const singleFileKeyPattern = /^options\.(sheet|hidden_rows|skip_checks|(duration_)?matrix_unit)/;
const isSettingsKey = (key: string): boolean => key.startsWith("settings.");

/** Replaces the stops file. It keeps the search settings, and what the user has typed over an example. */
export function setStopsFile(stops: InputFile, { sheet = "", exampleValues }: StopsFileOptions = {}): void {
  const previous = setup.value;
  const { fleet, matrix, duration_matrix: durationMatrix } = inputFiles.value;
  const keepsTypedValues = previous.layout === undefined;
  const keptValues = filterValues(
    previous.values,
    (key, value) =>
      isSettingsKey(key) ||
      (keepsTypedValues && value !== (previous.exampleValues?.[key] ?? "") && !singleFileKeyPattern.test(key)),
  );
  batch(() => {
    inputFiles.value = { stops, fleet: keepsTypedValues ? fleet : undefined };
    setup.value = {
      values: { ...filterValues(keptValues, (key) => !key.startsWith("role:")), ...exampleValues },
      vehicles: keepsTypedValues ? previous.vehicles : [],
      exampleValues,
    };
    setValues({ "options.sheet": sheet });
    profileNotice.value = undefined;
    removedMatrixNames.value = [matrix, durationMatrix].flatMap((file) => file?.name ?? []);
  });
}

/** Another sheet has other stops, and so counts as another file. */
export function setStopsSheet(sheet: string): void {
  setStopsFile({ ...inputFiles.value.stops! }, { sheet });
}

interface StopsFileOptions {
  sheet?: string;
  exampleValues?: FieldValues;
}

/** Sets or removes a file other than the stops, and clears the options that described the previous one. */
export function setAuxiliaryFile(key: Exclude<FileKey, "stops">, file: InputFile | undefined): void {
  batch(() => {
    inputFiles.value = { ...inputFiles.value, [key]: file };
    if (key === "fleet") return setValues({ "options.fleet_sheet": "" });
    retainValues((valueKey) => valueKey !== `options.${key}_unit` && !valueKey.startsWith("options.skip_checks"));
    removedMatrixNames.value = [];
  });
}

/** The profile overrides all but the search settings, so that a trial with an example can't overwrite it. */
export function applyProfile(profile: Profile): void {
  const { values } = setup.value;
  batch(() => {
    setAuxiliaryFile("fleet", profile.fleetFile);
    setValues({ fleet_mode: "", ...profile.values, ...filterValues(values, isSettingsKey) });
    setVehicles(profile.vehicles);
    profileNotice.value = { profile, isApplied: true };
  });
}

/**
 * Records the headings of a new stops file, and applies the profile that has the same. Any other profile is only
 * offered, as is every profile for a file without headings, which states its own rules.
 */
export function setLayout(headings: string[]): void {
  const layout = headings.toSorted().join("\n");
  const matchingProfile = profiles.value.find((profile) => layout && profile.layout === layout);
  const [latestProfile] = profiles.value;
  batch(() => {
    setup.value = { ...setup.value, layout };
    if (matchingProfile) applyProfile(matchingProfile);
    else profileNotice.value = latestProfile && { profile: latestProfile, isApplied: false };
  });
}

/** Returns undefined if there is nothing to remember. */
export function createProfile(): Profile | undefined {
  const { layout, vehicles } = setup.value;
  const { stops, fleet } = inputFiles.value;
  const values = filterValues(setup.value.values, (key, value) => value !== "" && !singleFileKeyPattern.test(key));
  const hasValues = !Object.keys(values).every(isSettingsKey);
  if (!stops || layout === undefined || !hasValues) return undefined;
  return { layout, values, vehicles, fleetFile: fleet, stopsFileName: stops.name, saveTime: Date.now() };
}

/** Clears everything that a profile holds. */
export function clearProfileValues(): void {
  batch(() => {
    retainValues((key) => isSettingsKey(key) || singleFileKeyPattern.test(key));
    setVehicles([]);
    setAuxiliaryFile("fleet", undefined);
    profileNotice.value = undefined;
  });
}
