// A Web Worker that renders a Scene, so that a large plan does not block the main thread.
import type { Scene } from "./scene";

const canvas = new OffscreenCanvas(1, 1);
const context = canvas.getContext("2d", { willReadFrequently: true })!;

onmessage = ({ data: scene }: MessageEvent<Scene>): void => {
  const { view } = scene;
  canvas.width = Math.max(1, view.width * view.pixelRatio);
  canvas.height = Math.max(1, view.height * view.pixelRatio);
  context.scale(view.pixelRatio, view.pixelRatio);
  const projection = createProjection(scene);
  const routes = splitRoutes(scene.visits);
  drawPlan(scene, projection, routes);
  drawSelectedStop(scene, projection);
  drawSharedPositions(scene, projection, routes);
  const bitmap = canvas.transferToImageBitmap();
  postMessage(bitmap, { transfer: [bitmap] });
};

/** The opacity of the other routes while one is selected. */
const dimmedAlpha = 0.16;
const badgeRadius = 8;

/** Maps nodes to CSS pixels. */
interface Projection {
  getX: (node: number) => number;
  getY: (node: number) => number;
  isInViewport: (node: number) => boolean;
}

function createProjection({ coordinates, view }: Scene): Projection {
  const getX = (node: number): number => coordinates[2 * node]! * view.scale - view.left;
  const getY = (node: number): number => coordinates[2 * node + 1]! * view.scale - view.top;
  const isInViewport = (node: number): boolean =>
    getX(node) > -9 && getX(node) < view.width + 9 && getY(node) > -9 && getY(node) < view.height + 9;
  return { getX, getY, isInViewport };
}

function splitRoutes(visits: Uint32Array): Uint32Array[] {
  const routes: Uint32Array[] = [];
  for (let start = 0, end; (end = visits.indexOf(0, start)) >= 0; start = end + 1)
    routes.push(visits.subarray(start, end));
  return routes;
}

function getRouteColor({ palette, routeRanks }: Scene, routeIndex: number): string {
  return palette.routes[routeRanks[routeIndex]! % palette.routes.length]!;
}

function traceCircle(x: number, y: number, radius: number): void {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

function strokeCross(x: number, y: number, radius: number): void {
  context.lineWidth = radius / 2.5;
  context.beginPath();
  for (const offsetY of [-radius, radius]) {
    context.moveTo(x - radius, y + offsetY);
    context.lineTo(x + radius, y - offsetY);
  }
  context.stroke();
}

function drawPlan(scene: Scene, { getX, getY, isInViewport }: Projection, routes: Uint32Array[]): void {
  const { visits, routeDepots, depots, unassignedStops, skippedStops, selectedRouteIndex, palette, view } = scene;
  const visibleNodeCount = visits.reduce((total, node) => total + Number(node !== 0 && isInViewport(node)), 1);
  const radius = Math.min(4, Math.max(0.6, Math.sqrt((view.width * view.height) / visibleNodeCount) / 14));
  const usedRouteCount = routes.filter((stops) => stops.length).length;

  const strokePolyline = (nodes: Iterable<number>, width: number, alpha: number): void => {
    context.beginPath();
    for (const node of nodes) context.lineTo(getX(node), getY(node));
    context.lineWidth = width;
    context.globalAlpha = alpha;
    context.stroke();
  };
  const drawRoute = (stops: Uint32Array, routeIndex: number): void => {
    if (!stops.length) return;
    const isSelected = routeIndex === selectedRouteIndex;
    const alpha = selectedRouteIndex === undefined || isSelected ? 1 : dimmedAlpha;
    const width = isSelected ? 3 : Math.max(1, radius / 2);
    context.strokeStyle = context.fillStyle = getRouteColor(scene, routeIndex);
    // The opacity of depot arcs decreases with the route count, so that they do not obscure the other arcs.
    for (const [side, stop] of [stops[0]!, stops.at(-1)!].entries()) {
      const depot = routeDepots[2 * routeIndex + side]!;
      if (depot < 0) continue;
      strokePolyline(
        [depot, stop],
        isSelected ? 2 : 1,
        isSelected ? 1 : alpha * Math.min(0.6, Math.max(0.04, 2.5 / Math.sqrt(usedRouteCount))),
      );
    }
    strokePolyline(stops, width, alpha);
    for (const stop of radius > 1 || isSelected ? stops.filter(isInViewport) : []) {
      traceCircle(getX(stop), getY(stop), isSelected ? Math.max(radius, 3) : radius);
      context.fill();
    }
  };
  routes.forEach((stops, routeIndex) => routeIndex === selectedRouteIndex || drawRoute(stops, routeIndex));
  if (selectedRouteIndex !== undefined && routes[selectedRouteIndex])
    drawRoute(routes[selectedRouteIndex], selectedRouteIndex);

  // Unassigned stops are marked by shape (a cross, or a ring if they are optional), not by color.
  const crossRadius = unassignedStops.length > 500 ? 2 : 5;
  context.globalAlpha = 1;
  context.strokeStyle = palette.foreground;
  for (const stop of unassignedStops.filter(isInViewport)) strokeCross(getX(stop), getY(stop), crossRadius);
  context.globalAlpha = 0.5;
  context.lineWidth = 1;
  for (const stop of skippedStops.filter(isInViewport)) {
    traceCircle(getX(stop), getY(stop), Math.max(radius, 2));
    context.stroke();
  }
  context.globalAlpha = 1;
  context.fillStyle = palette.foreground;
  context.strokeStyle = palette.background;
  context.lineWidth = 2;
  for (const depot of depots) {
    context.fillRect(getX(depot) - 7, getY(depot) - 7, 14, 14);
    context.strokeRect(getX(depot) - 7, getY(depot) - 7, 14, 14);
  }
}

/** The stops at one position. A split delivery is one stop with several routes. */
interface StopGroup {
  stops: Set<number>;
  routeIndexes: Set<number>;
  hasUnassignedStop: boolean;
  isAtDepot: boolean;
}

/** Returns, by position id, the visible groups in which a marker covers another. */
function groupStops(scene: Scene, { isInViewport }: Projection, routes: Uint32Array[]): Map<number, StopGroup> {
  const { positionIds, depots, unassignedStops, skippedStops } = scene;
  const groups = new Map<number, StopGroup>();
  positionIds.forEach((positionId, node) => {
    if (positionId === node || groups.has(positionId) || !isInViewport(node)) return;
    groups.set(positionId, { stops: new Set(), routeIndexes: new Set(), hasUnassignedStop: false, isAtDepot: false });
  });
  const updateGroups = (nodes: Uint32Array, update: (group: StopGroup, node: number) => void): void => {
    for (const node of nodes) {
      const group = groups.get(positionIds[node]!);
      if (group) update(group, node);
    }
  };
  for (const stops of [...routes, unassignedStops, skippedStops])
    updateGroups(stops, (group, stop) => group.stops.add(stop));
  routes.forEach((stops, routeIndex) => updateGroups(stops, (group) => group.routeIndexes.add(routeIndex)));
  updateGroups(unassignedStops, (group) => (group.hasUnassignedStop = true));
  updateGroups(depots, (group) => (group.isAtDepot = true));
  return groups;
}

/** Draws a badge on each shared position: the stop count, in a ring with an arc for each route. */
function drawSharedPositions(scene: Scene, projection: Projection, routes: Uint32Array[]): void {
  const { palette, selectedRouteIndex, view } = scene;
  const groups = groupStops(scene, projection, routes);
  // Badges that would cover over a third of the map appear after zooming in.
  if (3 * groups.size * (2 * badgeRadius) ** 2 > view.width * view.height) return;
  context.font = "bold 10px system-ui, sans-serif";
  context.textAlign = "center";
  for (const [node, { stops, routeIndexes, hasUnassignedStop, isAtDepot }] of groups) {
    if (!stops.size) continue;
    const offset = isAtDepot ? badgeRadius + 1 : 0;
    const [x, y] = [projection.getX(node) + offset, projection.getY(node) - offset];
    const isDimmed = selectedRouteIndex !== undefined && !routeIndexes.has(selectedRouteIndex);
    context.globalAlpha = 1;
    context.fillStyle = palette.background;
    traceCircle(x, y, badgeRadius);
    context.fill();
    context.strokeStyle = context.fillStyle = palette.foreground;
    if (hasUnassignedStop) strokeCross(x + 2 * badgeRadius, y - 1.5 * badgeRadius, 4);
    context.globalAlpha = isDimmed ? 2 * dimmedAlpha : 1;
    context.fillText(String(stops.size), x, y + 3.5, 1.5 * badgeRadius);
    const colors = routeIndexes.size ? Array.from(routeIndexes, (i) => getRouteColor(scene, i)) : [palette.muted];
    const arcAngle = (2 * Math.PI) / colors.length;
    context.lineWidth = 3;
    colors.forEach((color, i) => {
      context.strokeStyle = color;
      context.beginPath();
      context.arc(x, y, badgeRadius, i * arcAngle, (i + 1) * arcAngle);
      context.stroke();
    });
  }
}

function drawSelectedStop({ selectedStop, palette }: Scene, { getX, getY }: Projection): void {
  if (selectedStop === undefined) return;
  context.globalAlpha = 1;
  traceCircle(getX(selectedStop), getY(selectedStop), badgeRadius + 6);
  context.strokeStyle = palette.background;
  context.lineWidth = 6;
  context.stroke();
  context.strokeStyle = palette.foreground;
  context.lineWidth = 2.5;
  context.stroke();
}
