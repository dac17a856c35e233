import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { NumberField, SelectField, TimeField } from "./fields";
import { formatRouteName, formatTime } from "./format";
import { usePagination } from "./pagination";
import { FieldParser } from "./parse";
import { listUsedRoutes } from "./problem";
import { computePlannedProgress, getPinnedCount, updateDraft, withEntry } from "./replan-draft";
import { hasTravelTimes, isInterchangeable, parseNow, type ReplanProps } from "./replan-props";
import { formatStopLabel } from "./stop-details";

const maxListedRoutes = 5;

/** Marks how far each vehicle has come. */
export function ProgressEditor(props: ReplanProps): JSX.Element {
  const { plan, draft } = props;
  const setInterchangeable = (value: boolean): void =>
    updateDraft(draft, { isInterchangeable: value === Boolean(props.run?.interchangeable) ? undefined : value });
  const [routeIndexes, pager] = usePagination(listUsedRoutes(plan));
  return (
    <div class="replan-section" role="group" aria-label="Progress">
      <h4>How far has each vehicle come?</h4>
      {hasTravelTimes(plan) && <TimeEditor {...props} />}
      <p class="muted">Choose the stop that it is at or driving to. Its route is kept up to there.</p>
      <div class="route-progress">
        {routeIndexes.map((routeIndex) => (
          <RouteProgressField key={routeIndex} {...props} routeIndex={routeIndex} />
        ))}
      </div>
      {pager}
      <label class="checkbox">
        <input
          type="checkbox"
          checked={isInterchangeable(props)}
          onChange={(event) => setInterchangeable(event.currentTarget.checked)}
        />
        Identical goods: a vehicle that has left can deliver any order
      </label>
    </div>
  );
}

/** Names the routes whose marks are behind their schedule, since a forgotten mark delays all the stops after it. */
export function DelayWarning(props: ReplanProps): JSX.Element | null {
  const { problem, plan, draft } = props;
  const now = parseNow(props, new FieldParser());
  const names = Object.entries(now === undefined ? {} : computePlannedProgress(plan, now))
    .filter(([key, count]) => count > getPinnedCount(draft.value, plan, Number(key)))
    .map(([key]) => formatRouteName(problem, Number(key)));
  if (!names.length) return null;
  return (
    <p class="warning" role="status">
      Marked as behind the plan: {names.slice(0, maxListedRoutes).join(", ")}
      {names.length > maxListedRoutes && ` and ${names.length - maxListedRoutes} more`}. The stops that are not marked
      will be planned after {formatTime(problem, now)}.
    </p>
  );
}

function TimeEditor(props: ReplanProps): JSX.Element {
  const { problem, plan, draft, run } = props;
  // An incomplete time is not an error while it is being typed.
  const isTyping = useSignal(false);
  const isRequired = useSignal(false);
  const parser = new FieldParser();
  const now = parseNow(props, parser);
  const markAsPlanned = (event: SubmitEvent): void => {
    event.preventDefault();
    isTyping.value = false;
    isRequired.value = now === undefined;
    if (now !== undefined) updateDraft(draft, { pinnedCounts: computePlannedProgress(plan, now) });
  };
  const NowField = problem.hasUnitlessTimes ? NumberField : TimeField;
  return (
    <form class="replan-time" onSubmit={markAsPlanned} onFocusOut={() => (isTyping.value = false)}>
      <NowField
        label="Time now"
        value={draft.value.nowText}
        onInput={(nowText) => {
          isTyping.value = true;
          isRequired.value = false;
          updateDraft(draft, { nowText });
        }}
        hint={run?.now !== undefined && `Was ${formatTime(problem, run.now)}`}
        error={!isTyping.value && (parser.errors.get("now") ?? (isRequired.value && "Enter the time first"))}
      />
      <button>Mark all as planned</button>
    </form>
  );
}

function RouteProgressField({ problem, plan, draft, routeIndex }: ReplanProps & { routeIndex: number }): JSX.Element {
  const { stops, arrivals, pinned = 0 } = plan.routes[routeIndex]!;
  const labels = stops.map((stop, position) =>
    [position in arrivals && formatTime(problem, arrivals[position]), problem.ids[stop], formatStopLabel(problem, stop)]
      .filter(Boolean)
      .join(" · "),
  );
  const choices = ["Has not left", ...labels].map((label, count): [string, string] => [String(count), label]);
  const setPinnedCount = (count: number): void =>
    updateDraft(draft, {
      pinnedCounts: withEntry(draft.value.pinnedCounts, routeIndex, count > pinned ? count : undefined),
    });
  return (
    <SelectField
      label={formatRouteName(problem, routeIndex)}
      choices={choices.slice(pinned)}
      value={String(getPinnedCount(draft.value, plan, routeIndex))}
      onInput={(text) => setPinnedCount(Number(text))}
    />
  );
}
