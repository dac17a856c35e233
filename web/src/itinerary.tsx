// A route's visits as a table, on the screen and on the drivers' sheets.
import "./itinerary.css";
import type { ComponentChildren, JSX } from "preact";
import { formatAmounts, formatDistance, formatTime, formatTimeSpan, formatWindows } from "./format";
import type { Route } from "./gen/activeroute/v1/solver_pb";
import { getRouteVehicle, noDepot, type Problem, sliceVisitAmounts } from "./problem";
import { type Field, FieldList, listAttributes } from "./stop-details";

/** Row positions are those of the visits, and -1 and the stop count for the route's start and end. */
export function listRowPositions(problem: Problem, route: Route, routeIndex: number): number[] {
  const { start, end } = getRouteVehicle(problem, routeIndex);
  return [...(start === noDepot ? [] : [-1]), ...route.stops.keys(), ...(end === noDepot ? [] : [route.stops.length])];
}

/** The lines of each cell, by heading. */
type Cells = Record<string, string[]>;

const headings = ["Drive", "Arrive", "Window", "Leave", "Deliver", "Pick up", "On board"];

function formatCells(problem: Problem, route: Route, position: number, node: number): Cells {
  const { windows, demand, pickup } = problem.nodes[node]!;
  const formatOptionalTime = (time: number | undefined): string[] =>
    time === undefined ? [] : [formatTime(problem, time)];
  const formatLoad = (amounts: number[]): string[] =>
    amounts.length && !amounts.some(Boolean) ? ["empty"] : formatAmounts(problem, amounts);
  if (position < 0) {
    const [firstArrival, firstLeg] = [route.arrivals[0], route.legDurations[0]];
    const departure = firstLeg === undefined ? undefined : firstArrival! - firstLeg;
    const hasLoadingTime = Boolean(problem.nodes[node]!.service);
    return {
      Arrive: formatOptionalTime(hasLoadingTime ? route.startTime : undefined),
      Leave: formatOptionalTime(hasLoadingTime ? departure : route.startTime),
      "On board": formatLoad(route.load),
    };
  }
  const [distance, duration, wait] = [route.legDistances, route.legDurations, route.waits].map((v) => v[position]);
  const leg = [
    ...(distance === undefined ? [] : [formatDistance(distance, problem.units?.distance)]),
    ...(duration === undefined || problem.hasUnitlessTimes ? [] : [formatTimeSpan(problem, duration)]),
  ];
  if (position === route.stops.length) return { Drive: leg, Arrive: formatOptionalTime(route.endTime) };
  const amounts = route.amounts.length ? sliceVisitAmounts(route, route.amounts, position) : demand;
  return {
    Drive: leg,
    Arrive: [
      ...formatOptionalTime(route.arrivals[position]),
      ...(wait ? [`wait ${formatTimeSpan(problem, wait)}`] : []),
    ],
    Window: windows.map((window) => formatWindows(problem, [window])),
    Leave: formatOptionalTime(route.departures[position]),
    Deliver: formatAmounts(problem, amounts),
    "Pick up": formatAmounts(problem, pickup),
    "On board": formatLoad(sliceVisitAmounts(route, route.loads, position)),
  };
}

/** Returns the node's attributes, and its coordinates if there are too few attributes for a name and an address. */
function listAddressFields(problem: Problem, node: number): Field[] {
  const attributes = listAttributes(problem, node);
  const { place } = problem.nodes[node]!;
  if (attributes.length >= 2 || place.case !== "latLng") return attributes;
  return [...attributes, ["Position", `${place.value.lat.toFixed(5)}, ${place.value.lng.toFixed(5)}`]];
}

interface ItineraryProps {
  problem: Problem;
  route: Route;
  routeIndex: number;
  /** The rows to render: all or some of listRowPositions. */
  positions: number[];
  /** A row above the headings, which each printed page repeats. */
  title?: ComponentChildren;
  selectedStop?: number;
  onSelectStop?: (stop: number) => void;
}

export function Itinerary(props: ItineraryProps): JSX.Element {
  const { problem, route, routeIndex, selectedStop, onSelectStop } = props;
  const { start, end } = getRouteVehicle(problem, routeIndex);
  const rows = props.positions.map((position) => {
    const node = route.stops[position] ?? (position < 0 ? start : end);
    return { position, node, cells: formatCells(problem, route, position, node) };
  });
  const usedHeadings = headings.filter((heading) => rows.some(({ cells }) => cells[heading]?.length));
  return (
    <table class="itinerary responsive-table">
      <thead>
        {props.title && (
          <tr>
            <td colSpan={usedHeadings.length + 2}>{props.title}</td>
          </tr>
        )}
        <tr>
          <th>No.</th>
          <th>Stop</th>
          {usedHeadings.map((heading) => (
            <th>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ position, node, cells }) => {
          const isStop = position in route.stops;
          return (
            <tr class={node === selectedStop ? "selected" : ""} onClick={() => isStop && onSelectStop?.(node)}>
              <td class="position">{isStop ? position + 1 : position < 0 ? "Start" : "End"}</td>
              <th scope="row">
                <strong>{problem.ids[node]}</strong>
                {isStop && position < (route.pinned ?? 0) && <span class="muted pinned">✓ reached</span>}
                <FieldList fields={listAddressFields(problem, node)} />
              </th>
              {usedHeadings.map((heading) => (
                <td data-heading={heading}>
                  {cells[heading]?.map((line) => (
                    <span>{line}</span>
                  ))}
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
