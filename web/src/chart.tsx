import "./chart.css";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { formatNumber, formatUnassignedCount, getJobMethod } from "./format";
import type { JobSubscription, CurveSample } from "./job-subscription";
import { palette } from "./theme";

interface ChartSeries {
  label: string;
  samples: CurveSample[];
  field: "bestCost" | "meanCost" | "entropy";
  color: string;
  /** The factor from a sample's value to the axis's unit. */
  scale: number;
}

/** Plots cost and entropy over time for one job, or for two compared jobs. */
export function ProgressCharts({ subscriptions }: { subscriptions: JobSubscription[] }): JSX.Element {
  const methods = subscriptions.map(({ job }) => (job.value ? getJobMethod(job.value) : ""));
  const [costUnit, costScale] = selectCostUnit(subscriptions);
  const buildSeries = (field: ChartSeries["field"], name: string): ChartSeries[] =>
    subscriptions
      .map(({ curve, job }, i): ChartSeries => {
        const jobLabel = methods[0] === methods[1] ? ["this job", "other job"][i] : methods[i];
        const leftOutCount = field === "bestCost" && job.value?.requiredLeftOut;
        const label =
          (subscriptions.length < 2 ? name : `${name}, ${jobLabel}`) +
          (leftOutCount ? ` (${formatUnassignedCount(leftOutCount, false)})` : "");
        const samples = omitInitialPlan(curve.value);
        return { label, samples, field, color: palette.value.routes[i]!, scale: field === "entropy" ? 1 : costScale };
      })
      .filter(({ samples }) => samples.some((sample) => sample[field] !== null));
  const entropySeries = buildSeries("entropy", "Entropy");
  return (
    <>
      <h3>{costUnit ? `Cost, ${costUnit}` : "Cost"}</h3>
      <Chart seriesList={[...buildSeries("bestCost", "Best"), ...buildSeries("meanCost", "Batch mean")]} height={210} />
      <h3>Entropy of the policy, in nats</h3>
      {entropySeries.length ? (
        <Chart seriesList={entropySeries} height={120} />
      ) : (
        <p class="muted">No policy has sampled a batch.</p>
      )}
    </>
  );
}

/** Returns the unit of the cost axis, and the factor that converts to it. Jobs with different units have none. */
function selectCostUnit(subscriptions: JobSubscription[]): [unit: string, scale: number] {
  const units = new Set(subscriptions.map(({ job }) => job.value?.units?.cost));
  const [unit = ""] = units.size === 1 ? units : [];
  if (unit === "m") return ["km", 1 / 1000];
  return unit === "s" ? ["min", 1 / 60] : [unit, 1];
}

const compactFormat = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 5 });

function Chart({ seriesList, height }: { seriesList: ChartSeries[]; height: number }): JSX.Element {
  const containerRef = useRef<HTMLDivElement>(null);
  const plotRef = useRef<uPlot | null>(null);
  const labels = seriesList.map(({ label }) => label).join("; ");

  useEffect(() => {
    const { muted, grid } = palette.value;
    const axis: uPlot.Axis = { stroke: muted, grid: { stroke: grid, width: 1 }, ticks: { show: false } };
    const series = seriesList.map(({ label, color, field }): uPlot.Series => ({
      label,
      stroke: color,
      spanGaps: true,
      width: field === "bestCost" ? 2.5 : 1.25,
      dash: field === "meanCost" ? [4, 3] : [],
      points: { show: (self, i) => [...self.data[i]!].filter(Number.isFinite).length < 3, size: 7 },
      value: (_, value) => formatNumber(value),
    }));
    const newPlot = new uPlot(
      {
        width: containerRef.current!.clientWidth,
        height,
        cursor: { drag: { x: false }, y: false },
        legend: { markers: { dash: (_, i) => (seriesList[i - 1]?.field === "meanCost" ? "dotted" : "solid") } },
        scales: { x: { time: false, range: (_, __, maxTime) => [0, maxTime || 1] } },
        axes: [
          { ...axis, size: 28, values: (_, ticks) => ticks.map((tick) => `${tick} s`) },
          { ...axis, size: 58, space: 22, values: (_, ticks) => ticks.map(compactFormat.format) },
        ],
        series: [{ label: "Seconds", value: (_, value) => formatNumber(value) }, ...series],
      },
      [[], ...seriesList.map(() => [])],
      containerRef.current!,
    );
    plotRef.current = newPlot;
    const resizeObserver = new ResizeObserver(([entry]) =>
      newPlot.setSize({ width: entry!.contentRect.width, height }),
    );
    resizeObserver.observe(containerRef.current!);
    return () => {
      resizeObserver.disconnect();
      newPlot.destroy();
    };
  }, [labels, palette.value]);

  useEffect(() => {
    const endTime = Math.max(...seriesList.map(({ samples }) => samples.at(-1)!.time));
    const tables = seriesList.map((series) => buildAlignedData(series, endTime));
    if (tables.length) plotRef.current!.setData(uPlot.join(tables));
  });
  return <div ref={containerRef} class="chart" role="group" aria-label={`Chart over time of: ${labels}`} />;
}

/** Omits the initial plan's samples once it has been improved: its high cost would dominate the y-axis range. */
function omitInitialPlan(samples: CurveSample[]): CurveSample[] {
  const firstImprovement = samples.findIndex(({ bestCost }) => bestCost !== samples[0]?.bestCost);
  return samples.slice(Math.max(0, firstImprovement));
}

/** Extends a best cost to endTime, so that a search with one sample, such as greedy, is a line beside a longer one. */
function buildAlignedData({ samples, field, scale }: ChartSeries, endTime: number): uPlot.AlignedData {
  const lastSample = samples.at(-1)!;
  const isExtended = field === "bestCost" && lastSample.time < endTime;
  const points = isExtended ? [...samples, { ...lastSample, time: endTime }] : samples;
  return [points.map(({ time }) => time), points.map((sample) => sample[field] && sample[field] * scale)];
}
