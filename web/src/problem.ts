// A compact representation of a job's problem. Node 0 is a depot, as is each start or end of a vehicle.
import { CRS, latLng } from "leaflet";
import { jobClient, sleep } from "./api";
import type { Plan, Reason, Route, Rules, Stop, Units, Vehicle } from "./gen/activeroute/v1/solver_pb";

/** The start or end of an open route. */
export const noDepot = -1;

export interface RouteVehicle {
  /** Empty without a fleet. */
  name: string;
  capacity: number[];
  /** Node indexes, or noDepot. */
  start: number;
  end: number;
}

export interface Problem {
  ids: string[];
  /** Each node's windows, attributes, demand and other fields. */
  nodes: Stop[];
  attributeNames: string[];
  rules: Rules | undefined;
  units: Units | undefined;
  /** Whether times are in the problem's own unit, as in VRPLIB, instead of seconds after midnight. */
  hasUnitlessTimes: boolean;
  /** The vehicle of each route; empty if the rules describe identical vehicles. */
  fleet: RouteVehicle[];
  depots: Set<number>;
  isGeographic: boolean;
  /** Interleaved x and y of each node, in map pixels at zoom 0; undefined for a matrix-only problem. */
  coordinates: Float64Array | undefined;
  /** For each node, the first node at the same position, to about a metre. Empty without coordinates. */
  positionIds: Uint32Array;
}

export async function loadProblem(id: string, signal: AbortSignal): Promise<Problem> {
  const nodes: Stop[] = [];
  const vehicles: Vehicle[] = [];
  const attributeNames: string[] = [];
  let rules: Rules | undefined;
  let units: Units | undefined;
  for await (const { part } of jobClient.getProblem({ id, omitMatrices: true }, { signal })) {
    if (part?.depot) nodes.push(part.depot);
    nodes.push(...(part?.stops ?? []));
    vehicles.push(...(part?.fleet ?? []));
    attributeNames.push(...(part?.attributeNames ?? []));
    rules ??= part?.rules;
    units ??= part?.units;
    await sleep(0); // Yields to the event loop between stream messages.
  }
  const coordinateType = nodes[0]?.place.case;
  const coordinates = coordinateType && projectNodes(nodes);
  const ids = nodes.map((node) => node.id);
  const fleet = expandFleet(vehicles, ids);
  return {
    ids,
    nodes,
    attributeNames,
    rules,
    units,
    hasUnitlessTimes: rules?.speed === 1 && !units?.distance,
    fleet,
    depots: new Set([0, ...fleet.flatMap(({ start, end }) => [start, end]).filter((node) => node !== noDepot)]),
    isGeographic: coordinateType === "latLng",
    coordinates,
    positionIds: computePositionIds(coordinates ?? new Float64Array()),
  };
}

function expandFleet(vehicles: Vehicle[], ids: string[]): RouteVehicle[] {
  const nodeById = new Map(vehicles.length ? ids.map((id, node) => [id, node]) : []);
  const fleet: RouteVehicle[] = [];
  for (const { id, count = 1, capacity, start, end, openStart, openEnd } of vehicles) {
    for (let number = 1; number <= count; number++) {
      const name = count > 1 ? `${id} ${number}` : id;
      fleet.push({
        name: id.trim() ? name : String(fleet.length + 1),
        capacity,
        start: openStart ? noDepot : (nodeById.get(start) ?? 0),
        end: openEnd ? noDepot : (nodeById.get(end || start) ?? 0),
      });
    }
  }
  return fleet;
}

export function getRouteVehicle({ fleet, rules }: Problem, routeIndex: number): RouteVehicle {
  const end = rules?.openRoutes ? noDepot : 0;
  return fleet[routeIndex] ?? { name: "", capacity: rules?.capacity ?? [], start: 0, end };
}

/** Returns the indexes of the routes that have a stop. An unused vehicle has an empty route. */
export function listUsedRoutes(plan: Plan): number[] {
  return [...plan.routes.keys()].filter((routeIndex) => plan.routes[routeIndex]!.stops.length > 0);
}

export interface Visit {
  routeIndex: number;
  /** The 0-based index in the route's stops. */
  position: number;
}

/** Returns a stop's visits: none if it is unassigned, and several if its delivery is split. */
export function listVisits(plan: Plan, stop: number): Visit[] {
  const visits: Visit[] = [];
  plan.routes.forEach(({ stops }, routeIndex) => {
    const position = stops.indexOf(stop);
    if (position >= 0) visits.push({ routeIndex, position });
  });
  return visits;
}

/** Returns the elements of values, which has one for each visit and dimension, for the visit at position. */
export function sliceVisitAmounts({ stops }: Route, values: number[], position: number): number[] {
  const dimensionCount = values.length / stops.length;
  return values.slice(position * dimensionCount, (position + 1) * dimensionCount);
}

/** Returns the time from the first start to the last end of the plan's routes, or undefined if it has no schedule. */
export function getPlanInterval(plan: Plan): [start: number, end: number] | undefined {
  let [start, end] = [Infinity, -Infinity];
  for (const { startTime, endTime } of plan.routes) {
    start = Math.min(start, startTime ?? Infinity);
    end = Math.max(end, endTime ?? -Infinity);
  }
  return start <= end ? [start, end] : undefined;
}

export interface UnassignedStop {
  stop: number;
  reason: Reason | undefined;
}

/** Returns either the optional stops that the plan skips, or the required stops that it leaves out. */
export function listUnassignedStops({ nodes }: Problem, plan: Plan, isOptional: boolean): UnassignedStop[] {
  return plan.leftOut
    .map((stop, i) => ({ stop, reason: plan.leftOutReasons[i] }))
    .filter(({ stop }) => Boolean(nodes[stop]!.prize) === isOptional);
}

function projectNodes(nodes: Stop[]): Float64Array {
  const coordinates = new Float64Array(2 * nodes.length);
  const depotPosition = nodes[0]?.place;
  let maxOffset = 0;
  nodes.forEach(({ place: position }, node) => {
    if (position.case === "latLng" && depotPosition?.case === "latLng") {
      // Unwraps the longitude, so that nodes on both sides of the antimeridian stay adjacent.
      const wrapCount = Math.round((depotPosition.value.lng - position.value.lng) / 360);
      const { x, y } = CRS.EPSG3857.latLngToPoint(latLng(position.value.lat, position.value.lng + 360 * wrapCount), 0);
      coordinates[2 * node] = x;
      coordinates[2 * node + 1] = y;
    } else if (position.case === "point" && depotPosition?.case === "point") {
      const x = position.value.x - depotPosition.value.x;
      const y = depotPosition.value.y - position.value.y;
      coordinates[2 * node] = x;
      coordinates[2 * node + 1] = y;
      maxOffset = Math.max(maxOffset, Math.abs(x), Math.abs(y));
    }
  });
  return maxOffset > 0 ? coordinates.map((value) => (value / maxOffset) * 128) : coordinates;
}

function computePositionIds(coordinates: Float64Array): Uint32Array {
  // A pixel at zoom 17 is about a metre. Its x and y are below 2^26 in magnitude, so each key is a safe integer.
  const getPixel = (index: number): number => Math.round(coordinates[index]! * 2 ** 17);
  const firstNodeByKey = new Map<number, number>();
  return new Uint32Array(coordinates.length / 2).map((_, node) => {
    const key = getPixel(2 * node) * 2 ** 26 + getPixel(2 * node + 1);
    if (!firstNodeByKey.has(key)) firstNodeByKey.set(key, node);
    return firstNodeByKey.get(key)!;
  });
}

/** Returns the nodes at the position of node, including it. */
export function listColocatedNodes({ positionIds }: Problem, node: number): number[] {
  const nodes: number[] = [];
  positionIds.forEach((positionId, other) => positionId === positionIds[node] && nodes.push(other));
  return nodes;
}

/**
 * Ranks the used routes by their start, then by polar angle around it. The rank selects the color, so that
 * adjacent routes differ in color and colors are stable between plans.
 */
export function rankRoutesByAngle(problem: Problem, plan: Plan): Uint32Array {
  const { coordinates } = problem;
  const keys = listUsedRoutes(plan).map((routeIndex) => {
    const depot = Math.max(0, getRouteVehicle(problem, routeIndex).start);
    let [x, y] = [0, 0];
    for (const stop of coordinates ? plan.routes[routeIndex]!.stops : []) {
      x += coordinates![2 * stop]! - coordinates![2 * depot]!;
      y += coordinates![2 * stop + 1]! - coordinates![2 * depot + 1]!;
    }
    return { routeIndex, depot, angle: Math.atan2(y, x) };
  });
  const ranks = new Uint32Array(plan.routes.length);
  keys.sort((a, b) => a.depot - b.depot || a.angle - b.angle);
  keys.forEach(({ routeIndex }, rank) => (ranks[routeIndex] = rank));
  return ranks;
}
