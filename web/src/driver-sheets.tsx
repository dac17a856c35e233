// A preview of the drivers' sheets. While it is open, the browser prints only the sheets, each from a new page.
import "./driver-sheets.css";
import { timestampDate } from "@bufbuild/protobuf/wkt";
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { formatDateTime, formatRouteName, formatUnassignedCount, getJobName } from "./format";
import type { Job } from "./gen/activeroute/v1/jobs_pb";
import type { Plan } from "./gen/activeroute/v1/solver_pb";
import { Itinerary, listRowPositions } from "./itinerary";
import { listUnassignedStops, listUsedRoutes, type Problem } from "./problem";
import { FieldList } from "./stop-details";
import { listRouteTotals } from "./tables";

/** A larger plan is printed in batches of routes, which bounds the time to lay one out. */
const maxBatchStops = 2000;

interface SheetOption {
  label: string;
  routeIndexes: number[];
}

/** Returns the batches of routes, and then each route alone. */
function listSheetOptions(problem: Problem, plan: Plan): SheetOption[] {
  const usedRoutes = listUsedRoutes(plan);
  const batches: number[][] = [];
  let batchStopCount = Infinity;
  for (const routeIndex of usedRoutes) {
    if (batchStopCount >= maxBatchStops) {
      batches.push([]);
      batchStopCount = 0;
    }
    batches.at(-1)!.push(routeIndex);
    batchStopCount += plan.routes[routeIndex]!.stops.length;
  }
  const formatRange = (batch: number[]): string =>
    `${formatRouteName(problem, batch[0]!)} to ${formatRouteName(problem, batch.at(-1)!)}`;
  return [
    ...batches.map((batch) => ({
      label: batches.length > 1 ? formatRange(batch) : "All drivers",
      routeIndexes: batch,
    })),
    ...usedRoutes.map((routeIndex) => ({ label: formatRouteName(problem, routeIndex), routeIndexes: [routeIndex] })),
  ];
}

interface SheetProps {
  job: Job;
  problem: Problem;
  plan: Plan;
}

/** initialRoutes is the index of the route to show first, or "all". */
export function DriverSheets(props: SheetProps & { initialRoutes: number | "all"; onClose: () => void }): JSX.Element {
  const { problem, plan, initialRoutes, onClose } = props;
  const options = useMemo(() => listSheetOptions(problem, plan), [problem, plan]);
  const optionIndex = useSignal(
    initialRoutes === "all" ? 0 : options.findLastIndex(({ routeIndexes }) => routeIndexes[0] === initialRoutes),
  );
  const printButtonRef = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => printButtonRef.current!.focus(), []);
  const leftOutCount = listUnassignedStops(problem, plan, false).length;
  return (
    <>
      <div class="card sheet-controls" onKeyDown={(event) => event.key === "Escape" && onClose()}>
        <label>
          Sheets for
          <select
            value={optionIndex.value}
            onChange={(event) => (optionIndex.value = event.currentTarget.selectedIndex)}
          >
            {options.map(({ label }, i) => (
              <option value={i}>{label}</option>
            ))}
          </select>
        </label>
        <button ref={printButtonRef} class="primary" onClick={() => print()}>
          Print
        </button>
        <button onClick={onClose}>Back to the plan</button>
      </div>
      {leftOutCount > 0 && <p class="error">{formatUnassignedCount(leftOutCount, false)}, and on no sheet.</p>}
      <div class="driver-sheets">
        {options[optionIndex.value]?.routeIndexes.map((routeIndex) => (
          <DriverSheet key={routeIndex} {...props} routeIndex={routeIndex} />
        ))}
      </div>
    </>
  );
}

function DriverSheet({ job, problem, plan, routeIndex }: SheetProps & { routeIndex: number }): JSX.Element {
  const route = plan.routes[routeIndex]!;
  const creationDate = job.createTime && formatDateTime(timestampDate(job.createTime));
  const title = (
    <header>
      <h2>{formatRouteName(problem, routeIndex)}</h2>
      <span>{`${getJobName(job)}, planned ${creationDate}`}</span>
      <FieldList fields={listRouteTotals(problem, route)} />
    </header>
  );
  return (
    <article class="card driver-sheet">
      <Itinerary {...{ problem, route, routeIndex, title }} positions={listRowPositions(problem, route, routeIndex)} />
    </article>
  );
}
