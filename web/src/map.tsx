import "./map.css";
import { useSignal } from "@preact/signals";
import type { LeafletMouseEvent } from "leaflet";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { serverInfo } from "./api";
import { MapView } from "./map-view";
import { getRouteVehicle, listColocatedNodes, listUnassignedStops } from "./problem";
import { getSelectedRouteIndex, getSelectedStop, type PlanProps } from "./selection";
import { StopTooltip, type TooltipTarget } from "./stop-details";
import { palette } from "./theme";

export function RouteMap(props: PlanProps & { coordinates: Float64Array; onRendered: () => void }): JSX.Element {
  const { problem, coordinates, plan, routeRanks, selection } = props;
  const containerRef = useRef<HTMLDivElement>(null);
  const mapViewRef = useRef<MapView | null>(null);
  const tooltipTarget = useSignal<TooltipTarget>();
  const selectedStop = getSelectedStop(selection.value);
  const hasSharedPositions = useMemo(() => problem.positionIds.some((id, node) => id !== node), [problem]);
  const selectedRouteIndex = getSelectedRouteIndex(plan, selection.value);
  const [unassignedStops, skippedStops] = useMemo(
    () =>
      [false, true].map((isOptional) =>
        Uint32Array.from(listUnassignedStops(problem, plan, isOptional), ({ stop }) => stop),
      ) as [Uint32Array, Uint32Array],
    [problem, plan],
  );

  useLayoutEffect(() => {
    const mapView = new MapView(containerRef.current!, coordinates, problem, serverInfo.value, props.onRendered);
    mapViewRef.current = mapView;
    mapView.map.on("mousemove click", (event) => {
      const node = mapView.findNearestNode((event as LeafletMouseEvent).latlng);
      const { x, y } = mapView.map.latLngToContainerPoint(mapView.getNodeLatLng(node ?? 0));
      const nodes = node === undefined ? [] : listColocatedNodes(problem, node);
      tooltipTarget.value = nodes.length ? { nodes, x, y, containerWidth: mapView.map.getSize().x } : undefined;
      if (event.type !== "click") return;
      // Each click on a shared position selects its next stop.
      const stops = nodes.filter((other) => !problem.depots.has(other));
      const stop = stops[(stops.indexOf(getSelectedStop(selection.value) ?? -1) + 1) % stops.length];
      selection.value = stop === undefined ? undefined : { stop };
    });
    mapView.map.on("mouseout movestart zoomstart", () => (tooltipTarget.value = undefined));
    return () => mapView.remove();
  }, [problem]);

  useLayoutEffect(() => {
    const visits = new Uint32Array(plan.routes.reduce((total, { stops }) => total + stops.length + 1, 0));
    let offset = 0;
    for (const { stops } of plan.routes) {
      visits.set(stops, offset);
      offset += stops.length + 1;
    }
    const vehicles = plan.routes.map((_, routeIndex) => getRouteVehicle(problem, routeIndex));
    mapViewRef.current!.setScene({
      positionIds: problem.positionIds,
      visits,
      routeRanks,
      routeDepots: Int32Array.from(vehicles.flatMap(({ start, end }) => [start, end])),
      depots: Uint32Array.from(problem.depots),
      unassignedStops,
      skippedStops,
      selectedRouteIndex,
      selectedStop,
      palette: palette.value,
    });
  }, [problem, plan, selectedRouteIndex, selectedStop, palette.value]);

  useLayoutEffect(() => {
    if (selectedStop !== undefined) mapViewRef.current!.revealNode(selectedStop);
  }, [selection.value]);

  return (
    <section class="card map">
      <div
        ref={containerRef}
        class="map-view"
        role="application"
        aria-label="Map of the routes. Arrow keys pan; plus and minus zoom."
      />
      <StopTooltip {...props} target={tooltipTarget} />
      <button class="fit-button" onClick={() => mapViewRef.current?.fitToNodes()}>
        Fit
      </button>
      <p class="legend">
        <span>■ Depot</span>
        {hasSharedPositions && <span>② Stops at one address</span>}
        {unassignedStops.length > 0 && <span>✕ Left out</span>}
        {skippedStops.length > 0 && <span>○ Optional, skipped</span>}
        {problem.isGeographic && serverInfo.value?.tileUrl && <span>{serverInfo.value.tileCredit}</span>}
      </p>
    </section>
  );
}
