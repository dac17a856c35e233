// A Leaflet map with one canvas overlay, which the render worker draws.
import * as L from "leaflet";
import type { Problem } from "./problem";
import type { Scene } from "./scene";

const renderWorker = new Worker("render-worker.js", { type: "module" });
/** A FIFO queue: the worker responds in request order. */
const pendingCallbacks: ((bitmap: ImageBitmap) => void)[] = [];
renderWorker.onmessage = ({ data }: MessageEvent<ImageBitmap>) => pendingCallbacks.shift()?.(data);

/** The maximum distance from the pointer to a hovered node. */
const hitRadiusPixels = 14;
const paddingPixels = 36;

export interface TileConfig {
  tileUrl: string;
  tileCredit: string;
}

export class MapView {
  readonly map: L.Map;
  private readonly canvas = document.createElement("canvas");
  private readonly overlay: L.SVGOverlay;
  private readonly resizeObserver: ResizeObserver;
  private fittedZoom = 0;
  private scene?: Omit<Scene, "view">;
  private renderState: "idle" | "rendering" | "outdated" | "removed" = "idle";

  constructor(
    element: HTMLElement,
    private readonly coordinates: Float64Array,
    { isGeographic }: Problem,
    tiles: TileConfig | undefined,
    private readonly onRendered: () => void,
  ) {
    this.map = L.map(element, {
      crs: isGeographic ? L.CRS.EPSG3857 : L.CRS.Simple,
      attributionControl: false,
      zoomSnap: 0,
      minZoom: isGeographic ? 0 : -1,
      maxZoom: 21,
    });
    if (isGeographic && tiles?.tileUrl) L.tileLayer(tiles.tileUrl, { maxNativeZoom: 19, maxZoom: 21 }).addTo(this.map);
    this.fitToNodes();
    // SVGOverlay positions any element, including a canvas.
    this.overlay = L.svgOverlay(this.canvas as Element as SVGElement, this.map.getBounds()).addTo(this.map);
    this.map.on("move moveend", () => this.requestRender());
    this.resizeObserver = new ResizeObserver(() => {
      const isAtFittedZoom = this.map.getZoom() === this.fittedZoom;
      this.map.invalidateSize();
      if (isAtFittedZoom) this.fitToNodes();
    });
    this.resizeObserver.observe(element);
  }

  getNodeLatLng(node: number): L.LatLng {
    return this.map.unproject([this.coordinates[2 * node]!, this.coordinates[2 * node + 1]!], 0);
  }

  fitToNodes(): void {
    const minCorner = L.point(Infinity, Infinity);
    const maxCorner = L.point(-Infinity, -Infinity);
    this.coordinates.forEach((value, i) => {
      const axis = i % 2 ? "y" : "x";
      minCorner[axis] = Math.min(minCorner[axis], value);
      maxCorner[axis] = Math.max(maxCorner[axis], value);
    });
    this.map.fitBounds(L.latLngBounds(this.map.unproject(minCorner, 0), this.map.unproject(maxCorner, 0)), {
      padding: [paddingPixels, paddingPixels],
      maxZoom: 17,
      animate: false,
    });
    this.fittedZoom = this.map.getZoom();
  }

  /** Pans by the least distance that brings node into view. */
  revealNode(node: number): void {
    this.map.panInside(this.getNodeLatLng(node), { padding: [paddingPixels - 1, paddingPixels - 1], animate: false });
  }

  findNearestNode(position: L.LatLng): number | undefined {
    const { x, y } = this.map.project(position, 0);
    let nearestNode: number | undefined;
    let minSquaredDistance = (hitRadiusPixels / 2 ** this.map.getZoom()) ** 2;
    for (let node = 0; 2 * node < this.coordinates.length; node++) {
      const squaredDistance = (this.coordinates[2 * node]! - x) ** 2 + (this.coordinates[2 * node + 1]! - y) ** 2;
      if (squaredDistance < minSquaredDistance) {
        nearestNode = node;
        minSquaredDistance = squaredDistance;
      }
    }
    return nearestNode;
  }

  setScene(scene: Omit<Scene, "view" | "coordinates">): void {
    this.scene = { ...scene, coordinates: this.coordinates };
    this.requestRender();
  }

  /** Keeps at most one request in flight, so that a slow worker drops frames instead of queuing them. */
  private requestRender(): void {
    if (this.renderState === "rendering") this.renderState = "outdated";
    if (this.renderState !== "idle" || !this.scene) return;
    this.renderState = "rendering";
    const topLeft = this.map.getPixelBounds().getTopLeft();
    const size = this.map.getSize();
    const bounds = this.map.getBounds();
    const view = {
      width: size.x,
      height: size.y,
      left: topLeft.x,
      top: topLeft.y,
      scale: 2 ** this.map.getZoom(),
      pixelRatio: devicePixelRatio,
    };
    const { routeRanks, selectedStop } = this.scene;
    renderWorker.postMessage({ ...this.scene, view } satisfies Scene);
    pendingCallbacks.push((bitmap) => {
      if (this.renderState === "removed") return bitmap.close();
      this.canvas.width = bitmap.width;
      this.canvas.height = bitmap.height;
      this.canvas.getContext("bitmaprenderer")!.transferFromImageBitmap(bitmap);
      this.canvas.dataset.routes = String(routeRanks.length);
      this.canvas.dataset.selectedStop = String(selectedStop ?? "");
      this.overlay.setBounds(bounds);
      this.onRendered();
      const isOutdated = this.renderState === "outdated";
      this.renderState = "idle";
      if (isOutdated) this.requestRender();
    });
  }

  remove(): void {
    this.renderState = "removed";
    this.resizeObserver.disconnect();
    this.map.remove();
  }
}
