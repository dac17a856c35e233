import "./figure-table.css";
import type { JSX } from "preact";
import { formatCost, formatDistance, formatNumber, formatUnassignedCount } from "./format";
import type { JobSubscription } from "./job-subscription";
import { listUsedRoutes } from "./problem";

type Pair<Item> = [Item, Item];
type Row = [name: string, renderCell: (subscription: JobSubscription) => JSX.Element | string];

const percentFormat = new Intl.NumberFormat(undefined, {
  style: "percent",
  signDisplay: "exceptZero",
  maximumFractionDigits: 1,
});

function renderCost({ job: { value: job }, plan: { value: plan } }: JobSubscription): JSX.Element {
  const leftOutCount = job!.requiredLeftOut;
  const skippedCount = job!.leftOut - leftOutCount;
  return (
    <>
      <strong>{formatCost(plan!.cost, job!.units)}</strong>
      {leftOutCount > 0 && <small class="left-out">{formatUnassignedCount(leftOutCount, false)}</small>}
      {skippedCount > 0 && <small class="muted">{formatUnassignedCount(skippedCount, true)}</small>}
    </>
  );
}

function formatTotalDistance({ job, plan: { value: plan } }: JobSubscription): string {
  const distances = plan!.routes.flatMap(({ distance }) => distance ?? []);
  return formatDistance(distances.length ? distances.reduce((a, b) => a + b) : undefined, job.value!.units?.distance);
}

const planRows: Row[] = [
  ["Cost", renderCost],
  ["Served", ({ job: { value: job } }) => [job!.stops - job!.leftOut, job!.stops].map(formatNumber).join(" of ")],
  ["Routes", ({ plan }) => formatNumber(listUsedRoutes(plan.value!).length)],
  ["Distance", formatTotalDistance],
];

/** The figures of two jobs' plans side by side, with the second's cost relative to the first's. */
export function FigureTable(props: {
  titles: Pair<string>;
  subscriptions: Pair<JobSubscription>;
  extraRows?: Row[];
  hidesDifference?: boolean;
}): JSX.Element {
  const { titles, subscriptions, extraRows = [], hidesDifference } = props;
  const [baseCost, cost] = subscriptions.map(({ plan }) => plan.value?.cost);
  const difference = baseCost && cost && !hidesDifference ? percentFormat.format(cost / baseCost - 1) : "";
  return (
    <table class="figure-table">
      <thead>
        <tr>
          <td />
          {titles.map((title) => (
            <th scope="col">{title}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {[...planRows, ...extraRows].map(([name, renderCell], rowIndex) => (
          <tr>
            <th scope="row">{name}</th>
            {subscriptions.map((subscription, columnIndex) => (
              <td>
                {subscription.plan.value ? renderCell(subscription) : rowIndex ? "–" : "No plan"}
                {rowIndex === 0 && columnIndex === 1 && difference && <small class="muted">{difference}</small>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
