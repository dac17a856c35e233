import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { TextField } from "./fields";
import { formatNumber } from "./format";
import type { Problem } from "./problem";
import { searchStops } from "./search";
import { formatStopLabel } from "./stop-details";

const maxMatchCount = 5;

export function StopName({ problem, stop }: { problem: Problem; stop: number }): JSX.Element {
  return (
    <>
      <strong>{problem.ids[stop]}</strong> {formatStopLabel(problem, stop)}
    </>
  );
}

/** A search field with a button for each of the best matches. Enter picks the first. */
export function StopPicker(props: {
  problem: Problem;
  label: string;
  error?: string;
  onPick: (stop: number) => void;
}): JSX.Element {
  const { problem, label, error, onPick } = props;
  const query = useSignal("");
  const matches = useMemo(() => (query.value.trim() ? searchStops(problem, query.value) : []), [problem, query.value]);
  const pickStop = (event: Event, stop: number): void => {
    (event.target as Element).closest(".stop-picker")!.querySelector("input")!.focus();
    query.value = "";
    onPick(stop);
  };
  const pickFirstOnEnter = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    if (matches.length) pickStop(event, matches[0]!);
  };
  const hiddenCount = matches.length - maxMatchCount;
  return (
    <div class="stop-picker" onKeyDown={pickFirstOnEnter}>
      <TextField
        label={label}
        value={query.value}
        onInput={(text) => (query.value = text)}
        placeholder="Search any column"
        error={error}
        hint={query.value.trim() && !matches.length && "No stop found"}
      />
      {matches.slice(0, maxMatchCount).map((stop) => (
        <button key={stop} type="button" onClick={(event) => pickStop(event, stop)}>
          <StopName problem={problem} stop={stop} />
        </button>
      ))}
      {hiddenCount > 0 && <p class="muted">{formatNumber(hiddenCount)} more: keep typing</p>}
    </div>
  );
}
