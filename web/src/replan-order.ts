// Converts the text of an added order to a Stop.
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { StopSchema } from "./gen/activeroute/v1/solver_pb";
import {
  type FieldParser,
  parseCount,
  parseLatitude,
  parseLongitude,
  parseNumber,
  parsePlanarCoordinate,
  type Parser,
  parseTimeOfDay,
} from "./parse";
import type { Problem } from "./problem";
import type { OrderText } from "./replan-draft";

type StopInit = MessageInitShape<typeof StopSchema>;

export function getTimeParser(problem: Problem): Parser {
  return problem.hasUnitlessTimes ? parseNumber : parseTimeOfDay;
}

/** Returns the length of the service field's unit, in the problem's unit of time. */
export function getServiceScale(problem: Problem): number {
  return problem.hasUnitlessTimes ? 1 : 60;
}

/** Returns the indexes of the capacity's dimensions, or none if no stop has a load. */
export function listLoadDimensions({ nodes }: Problem): number[] {
  const loadedStop = nodes.find(({ demand, pickup }) => demand.some(Boolean) || pickup.some(Boolean));
  return [...(loadedStop?.demand.keys() ?? [])];
}

export function computeMedianService({ nodes, depots }: Problem): number {
  const services = Float64Array.from(
    nodes.filter((_, node) => !depots.has(node)),
    ({ service = 0 }) => service,
  );
  return services.sort()[services.length >> 1] ?? 0;
}

function parsePlace(problem: Problem, text: OrderText, parser: FieldParser): StopInit["place"] {
  if (text.sameLocation) return undefined;
  if (!problem.coordinates) {
    parser.errors.set("sameLocation", "Choose a stop: the matrix has no other locations");
    return undefined;
  }
  const [first, second] = problem.isGeographic
    ? [parseLatitude, parseLongitude]
    : [parsePlanarCoordinate, parsePlanarCoordinate];
  const x = parser.parseRequired("firstCoordinate", text.firstCoordinate, first);
  const y = parser.parseRequired("secondCoordinate", text.secondCoordinate, second);
  return problem.isGeographic ? { case: "latLng", value: { lat: x, lng: y } } : { case: "point", value: { x, y } };
}

/** Adds each invalid field to parser.errors, by its key in text. */
export function parseOrder(problem: Problem, text: OrderText, parser: FieldParser): StopInit {
  const parseField = (key: string, parse: Parser, scale?: number): number | undefined =>
    parser.parseOptional(key, text[key], parse, scale);
  const dimensions = listLoadDimensions(problem);
  const parseAmounts = (name: string): (number | undefined)[] =>
    dimensions.map((dimension) => parseField(name + dimension, parseNumber));
  const [demand, pickup] = [parseAmounts("demand"), parseAmounts("pickup")];
  if (dimensions.length && !parser.errors.size && [...demand, ...pickup].every((amount) => amount === undefined))
    parser.errors.set("demand0", "Enter an amount to deliver or to pick up");
  const start = parseField("windowStart", getTimeParser(problem));
  const end = parseField("windowEnd", getTimeParser(problem));
  if (end !== undefined && end < (start ?? 0)) parser.errors.set("windowEnd", "The window ends before it starts");
  if (!text.id?.trim()) parser.errors.set("id", "Enter a value");
  return {
    id: text.id?.trim(),
    place: parsePlace(problem, text, parser),
    demand: demand.map((amount) => amount ?? 0),
    pickup: pickup.some(Boolean) ? pickup.map((amount) => amount ?? 0) : [],
    windows: start === undefined && end === undefined ? [] : [{ start, end }],
    service: parseField("service", parseNumber, getServiceScale(problem)) ?? computeMedianService(problem),
    priority: BigInt(parseField("priority", parseCount) ?? 0),
    skills: (text.skills ?? "").split(/[,;]/).flatMap((skill) => skill.trim() || []),
    vehicle: text.vehicle,
    depot: text.depot,
    attributes: problem.attributeNames.map((_, index) => text[`attribute${index}`]?.trim() ?? ""),
  };
}
