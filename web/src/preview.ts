// Validates the form as it changes: its fields in the page, and its files with the server's Preview.
import { create } from "@bufbuild/protobuf";
import { computed, effect, signal, untracked } from "@preact/signals";
import { handleRpcError, isServerUnreachable, sleep, solverClient } from "./api";
import {
  type InputError,
  InputErrorSchema,
  type PreviewResponse,
  type ProblemFile,
  type Settings,
  type TablePreview,
} from "./gen/activeroute/v1/solver_pb";
import { buildBaseFile, type FileSummary, RequestBuilder } from "./request";
import { type InputFile, inputFiles, removeAbsentRoles, setLayout, setup } from "./setup";

export interface Preview {
  stopsFile: InputFile;
  summary: FileSummary;
  response: PreviewResponse;
  /** The page's errors and the server's. Each field is a key of the form, without the API's prefix "file.". */
  errors: InputError[];
  file: ProblemFile;
  settings: Settings;
}

const debounceMilliseconds = 300;
const latestPreview = signal<Preview>();
/** The latest result for the current stops file. It may predate the last edit. */
export const preview = computed(() =>
  latestPreview.value?.stopsFile === inputFiles.value.stops ? latestPreview.value : undefined,
);
/** The message of a failed call that is not about the input. */
export const requestError = signal("");

/** Returns a function that calls Preview, unless the request is the same as its last. */
function createCachedPreviewer(): (file: ProblemFile, abortSignal: AbortSignal) => Promise<PreviewResponse> {
  let cached: { key: unknown[]; response: PreviewResponse } | undefined;
  return async (file, abortSignal) => {
    // Contents are compared by identity, and the rest as JSON.
    const { content, fleet, matrix, durationMatrix, ...rest } = file;
    const json = JSON.stringify(rest, (_, value: unknown) => (typeof value === "bigint" ? String(value) : value));
    const key = [content, fleet?.content, matrix?.content, durationMatrix?.content, json];
    if (!cached?.key.every((part, index) => part === key[index]))
      cached = { key, response: await solverClient.preview({ file }, { signal: abortSignal }) };
    abortSignal.throwIfAborted();
    return cached.response;
  };
}

const previewBaseFile = createCachedPreviewer();
const previewFullFile = createCachedPreviewer();

function listHeadings(table: TablePreview | undefined): string[] {
  return table?.columns.map(({ heading }) => heading) ?? [];
}

function summarizeFile({ stops, fleet, problem }: PreviewResponse, { options }: ProblemFile): FileSummary {
  const hasRole = (role: string): boolean => stops?.columns.some((column) => column.role === role) ?? false;
  const rules = stops ? undefined : problem?.rules;
  const capacity = problem?.fleet[0]?.capacity ?? rules?.capacity ?? [0];
  const ruleDimensions = capacity.map((_, index) => rules?.dimensions[index] ?? (index ? `${index + 1}` : ""));
  const columnDimensions = new Set(stops?.columns.flatMap(({ dimension }) => dimension || []));
  return {
    isTable: stops !== undefined,
    isGeographic: hasRole("lat") || /lat/.test(options!.coordinates) || problem?.depot?.place.case === "latLng",
    hasPlanarColumns: hasRole("x"),
    dimensions: stops ? [...columnDimensions] : ruleDimensions,
    rules,
    hasOwnFleet: !stops && !fleet && Boolean(problem?.fleet.length),
  };
}

/** A missing speed is an error of each row that has a time. The form displays only the first, at the speed's field. */
function convertServerErrors(errors: InputError[]): InputError[] {
  const needsSpeed = ({ remedies }: InputError): boolean => remedies[0]?.field === "file.rules.speed";
  const speedError = errors.find(needsSpeed);
  return errors
    .filter((error) => error === speedError || !needsSpeed(error))
    .map((error) => ({ ...error, field: error === speedError ? "rules.speed" : error.field.replace(/^file\./, "") }));
}

/** The first call finds the columns, which determine the fields. The second has the values of those fields. */
async function computePreview(stopsFile: InputFile, abortSignal: AbortSignal): Promise<Preview> {
  const baseFile = buildBaseFile(inputFiles.value, setup.value.values);
  const baseResponse = await previewBaseFile(baseFile, abortSignal);
  if (setup.value.layout === undefined && !setup.value.exampleValues) setLayout(listHeadings(baseResponse.stops));
  removeAbsentRoles("", listHeadings(baseResponse.stops));
  if (baseResponse.fleet) removeAbsentRoles("fleet.", listHeadings(baseResponse.fleet));
  abortSignal.throwIfAborted(); // A change to the setup has started another preview.

  const summary = summarizeFile(baseResponse, baseFile);
  const builder = new RequestBuilder(setup.value, summary);
  const file = builder.buildFile(inputFiles.value);
  const settings = builder.buildSettings();
  const response = await previewFullFile(file, abortSignal);
  const errors = [
    ...convertServerErrors(response.errors).filter(({ field }) => !builder.errors.has(field)),
    ...[...builder.errors].map(([field, message]) => create(InputErrorSchema, { field, message })),
  ];
  return { stopsFile, summary, response, errors, file, settings };
}

let abortController = new AbortController();

/** Returns undefined if the call fails, or if the form changes meanwhile. */
export async function refreshPreview(delayMilliseconds = 0): Promise<Preview | undefined> {
  abortController.abort();
  abortController = new AbortController();
  const abortSignal = abortController.signal;
  await sleep(delayMilliseconds);
  const stopsFile = inputFiles.value.stops;
  if (!stopsFile || abortSignal.aborted) return undefined;
  requestError.value = "";
  try {
    latestPreview.value = await computePreview(stopsFile, abortSignal);
    return latestPreview.value;
  } catch (cause) {
    if (!abortSignal.aborted) reportRequestError(cause);
    return undefined;
  }
}

/** Adds the input errors of a failed call to the preview, or else sets requestError. */
export function reportRequestError(cause: unknown): void {
  const error = handleRpcError(cause);
  const errors = convertServerErrors(error.findDetails(InputErrorSchema));
  if (errors.length && preview.value) latestPreview.value = { ...preview.value, errors };
  else if (!isServerUnreachable.value) requestError.value = error.rawMessage;
}

/** Refreshes the preview after each change, and when the server is back. It returns a function that stops that. */
export function watchSetup(): () => void {
  return effect(() => {
    void [inputFiles.value, setup.value, isServerUnreachable.value];
    void untracked(() => refreshPreview(preview.value ? debounceMilliseconds : 0));
  });
}
