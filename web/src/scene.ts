// The message that the main thread sends to the render worker.
import type { Palette } from "./theme";

export interface Scene {
  coordinates: Float64Array;
  /** For each node, the first node at the same position. */
  positionIds: Uint32Array;
  /** The concatenated stop indexes of all routes, each route terminated by 0. */
  visits: Uint32Array;
  routeRanks: Uint32Array;
  /** The interleaved start and end node of each route; negative where the route is open. */
  routeDepots: Int32Array;
  depots: Uint32Array;
  unassignedStops: Uint32Array;
  /** The optional stops that the plan does not serve. */
  skippedStops: Uint32Array;
  selectedRouteIndex: number | undefined;
  selectedStop: number | undefined;
  palette: Palette;
  /** A node is drawn at coordinates × scale − (left, top). */
  view: { width: number; height: number; left: number; top: number; scale: number; pixelRatio: number };
}
