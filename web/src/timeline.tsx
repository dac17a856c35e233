import "./timeline.css";
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { formatInterval, formatRouteName, formatTime, formatWindows } from "./format";
import { usePagination } from "./pagination";
import { getPlanInterval, listUsedRoutes } from "./problem";
import { getRouteColor, getSelectedRouteIndex, getSelectedStop, type PlanProps } from "./selection";
import { RouteButton, StopSummary, StopTooltip, type TooltipTarget } from "./stop-details";
import {
  buildActivityPaths,
  buildVisitPaths,
  buildWindowLanesPath,
  createTimeAxis,
  findNearestVisit,
  projectTime,
  type TimeAxis,
  trackHeight,
  trackWidth,
} from "./timeline-geometry";

const legendLabels = { driving: "Driving", waiting: "Waiting", service: "Service", windows: "Window" };
const selectionSteps: Record<string, number> = { ArrowRight: 1, ArrowLeft: -1 };

/** now is the time of a re-plan. */
export function Timeline(props: PlanProps & { now: number | undefined; isRunning: boolean }): JSX.Element | null {
  const { problem, plan, now } = props;
  const usedRoutes = listUsedRoutes(plan);
  const selectedRouteIndex = getSelectedRouteIndex(plan, props.selection.value);
  const [routeIndexes, pager] = usePagination(usedRoutes, selectedRouteIndex);
  const axis = useMemo(() => {
    const interval = getPlanInterval(plan);
    return interval && createTimeAxis(problem, interval);
  }, [problem, plan]);
  if (!axis) {
    if (!plan.routes.some(({ duration }) => duration !== undefined)) return null;
    return (
      <p class="muted">
        {props.isRunning
          ? "The timeline appears when the search ends."
          : "This plan is too large for a timeline and arrival times. The downloaded drivers' sheets have every time."}
      </p>
    );
  }
  return (
    <section class="card timeline" aria-label="Timeline">
      <header>
        <h3>Timeline</h3>
        <p class="timeline-legend">
          {Object.entries(legendLabels).map(([name, label]) => (
            <span>
              <svg width={20} height={16} aria-hidden="true">
                <path class={name} d="M0 8h20" />
              </svg>
              {label}
            </span>
          ))}
          {now !== undefined && <span>{`┊ Re-planned at ${formatTime(problem, now)}`}</span>}
        </p>
        {pager}
      </header>
      <div class="timeline-axis" aria-hidden="true">
        {axis.ticks.map((tick) => (
          <span style={{ left: `${(100 * projectTime(axis, tick)) / trackWidth}%` }}>{formatTime(problem, tick)}</span>
        ))}
      </div>
      {routeIndexes.map((routeIndex) => (
        <TimelineRow {...props} routeIndex={routeIndex} axis={axis} isSelected={routeIndex === selectedRouteIndex} />
      ))}
    </section>
  );
}

type RowProps = PlanProps & { routeIndex: number; axis: TimeAxis; now: number | undefined; isSelected: boolean };

function TimelineRow(props: RowProps): JSX.Element {
  const { problem, plan, selection, routeIndex, axis, now, isSelected } = props;
  const route = plan.routes[routeIndex]!;
  const tooltipTarget = useSignal<TooltipTarget>();
  const selectedStop = isSelected ? getSelectedStop(selection.value) : undefined;
  const paths = useMemo(
    () => ({ windows: buildWindowLanesPath(problem, route, axis), ...buildActivityPaths(problem, route, axis) }),
    [route, axis],
  );
  const buildGridLines = (times: number[]): string =>
    times.map((time) => `M${projectTime(axis, time)} 0v${trackHeight}`).join("");
  const getTarget = (event: MouseEvent): TooltipTarget => {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    const x = event.clientX - left;
    const position = findNearestVisit(route, axis.start + (x / width) * (axis.end - axis.start));
    return { nodes: [route.stops[position]!], x, y: trackHeight, containerWidth: width };
  };
  const handleKeyDown = (event: KeyboardEvent): void => {
    const step = selectionSteps[event.key];
    const stop = step && route.stops[route.stops.indexOf(selectedStop ?? -1) + step];
    if (stop) selection.value = { stop, routeIndex };
  };
  const interval = formatInterval(problem, route.startTime, route.endTime);
  const windows = selectedStop === undefined ? "" : formatWindows(problem, problem.nodes[selectedStop]!.windows);
  return (
    <div class={isSelected ? "timeline-row selected" : "timeline-row"} onKeyDown={handleKeyDown}>
      <RouteButton {...props} label={`Timeline of ${formatRouteName(problem, routeIndex)}, ${interval}`} />
      <div
        class="timeline-track"
        style={{ color: getRouteColor(props, routeIndex) }}
        onPointerMove={(event) => event.pointerType === "mouse" && (tooltipTarget.value = getTarget(event))}
        onPointerLeave={() => (tooltipTarget.value = undefined)}
        onClick={(event) => (selection.value = { stop: getTarget(event).nodes[0]!, routeIndex })}
      >
        <svg viewBox={`0 0 ${trackWidth} ${trackHeight}`} height={trackHeight} preserveAspectRatio="none">
          <path class="grid" d={buildGridLines(axis.ticks)} />
          {Object.entries(paths).map(([name, path]) => (
            <path class={name} d={path} />
          ))}
          {now !== undefined && <path class="now" d={buildGridLines([now])} />}
          <VisitHighlight {...props} stop={tooltipTarget.value?.nodes[0] ?? selectedStop} />
        </svg>
        <StopTooltip {...props} target={tooltipTarget} />
      </div>
      {selectedStop !== undefined && (
        <p class="timeline-caption" aria-live="polite">
          <StopSummary {...props} stop={selectedStop} />
          {windows && <span class="muted">Window {windows}</span>}
        </p>
      )}
    </div>
  );
}

function VisitHighlight(props: RowProps & { stop: number | undefined }): JSX.Element | null {
  const { problem, plan, routeIndex, axis, stop = -1 } = props;
  const route = plan.routes[routeIndex]!;
  const position = route.stops.indexOf(stop);
  if (position < 0) return null;
  const [windowsPath, visitPath] = buildVisitPaths(route, position, problem.nodes[stop]!.windows, axis);
  return (
    <>
      <path class="highlighted-windows" d={windowsPath} stroke-width={trackHeight} />
      <path class="highlighted-visit" d={visitPath} />
    </>
  );
}
