import "./stop-search.css";
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { formatCount } from "./format";
import { usePagination } from "./pagination";
import { listColocatedNodes } from "./problem";
import { getSearchIndex, searchStops } from "./search";
import { getSelectedStop, type PlanProps } from "./selection";
import { FieldList, listAttributes, listConstraints, type StopProps, StopSummary } from "./stop-details";

const selectionSteps: Record<string, number> = { Enter: 1, ArrowDown: 1, ArrowUp: -1 };
const maxColocatedLinks = 50;

/** Lists the stops that match a query, with the details of the selected one. */
export function StopSearch(props: PlanProps): JSX.Element {
  const { problem, selection } = props;
  const query = useSignal("");
  const matches = useMemo(() => searchStops(problem, query.value), [problem, query.value]);
  const selectedStop = getSelectedStop(selection.value);

  // The only match of a query is selected at once. A stop that is selected elsewhere clears a query that excludes it.
  useLayoutEffect(() => {
    if (!query.value) return;
    if (matches.length === 1) selection.value = { stop: matches[0]! };
    else if (selectedStop !== undefined && !matches.includes(selectedStop)) selection.value = undefined;
  }, [matches]);
  useLayoutEffect(() => {
    if (selectedStop !== undefined && !matches.includes(selectedStop)) query.value = "";
  }, [selectedStop]);

  const handleKeyDown = (event: KeyboardEvent): void => {
    const step = selectionSteps[event.key];
    if (event.key === "Escape") selection.value = undefined;
    if (!step || !matches.length || event.isComposing) return;
    event.preventDefault();
    const index = matches.indexOf(selectedStop ?? -1);
    selection.value = { stop: matches.at(index < 0 ? 0 : (index + step) % matches.length)! };
  };
  return (
    <section class={query.value || selectedStop !== undefined ? "card stop-search active" : "card stop-search"}>
      <label>
        Find a stop
        <input
          type="search"
          placeholder="Order, name, address or any other column"
          autocomplete="off"
          value={query.value}
          onFocus={() => getSearchIndex(problem)}
          onInput={(event) => (query.value = event.currentTarget.value)}
          onKeyDown={handleKeyDown}
        />
      </label>
      <SearchResults key={query.value} {...props} matches={matches} isFiltered={query.value.trim() !== ""} />
    </section>
  );
}

function SearchResults(props: PlanProps & { matches: number[]; isFiltered: boolean }): JSX.Element {
  const { matches, isFiltered, selection } = props;
  const selectedStop = getSelectedStop(selection.value);
  const [stops, pager] = usePagination(matches, selectedStop);
  const listRef = useRef<HTMLUListElement>(null);
  // scrollIntoView would also scroll the page, away from the view in which the stop was selected.
  useLayoutEffect(() => {
    const list = listRef.current!;
    const item = list.querySelector<HTMLElement>(".selected");
    if (!item) return;
    const bottomScrollTop = item.offsetTop + item.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(item.offsetTop, Math.max(list.scrollTop, bottomScrollTop));
  }, [selectedStop, stops[0]]);
  return (
    <>
      <ul key={stops[0]} ref={listRef} aria-label="Stops">
        {stops.map((stop) => (
          <li key={stop} class={stop === selectedStop ? "selected" : ""}>
            <button
              aria-expanded={stop === selectedStop}
              onClick={() => (selection.value = stop === selectedStop ? undefined : { stop })}
            >
              <StopSummary {...props} stop={stop} />
            </button>
            {stop === selectedStop && <StopDetails {...props} stop={stop} />}
          </li>
        ))}
      </ul>
      <footer>
        <span class="muted" aria-live="polite">
          {matches.length ? formatCount(matches.length, "stop") + (isFiltered ? " found" : "") : "No stop found"}
        </span>
        {pager}
      </footer>
    </>
  );
}

function StopDetails({ problem, stop, selection }: StopProps): JSX.Element {
  const otherStops = listColocatedNodes(problem, stop).filter((node) => node !== stop && !problem.depots.has(node));
  return (
    <div class="stop-details">
      <FieldList fields={listConstraints(problem, stop)} />
      <FieldList fields={listAttributes(problem, stop)} />
      {otherStops.length > 0 && (
        <p>
          <span class="muted">Also at this address:</span>
          {otherStops.slice(0, maxColocatedLinks).map((other) => (
            <button class="link" onClick={() => (selection.value = { stop: other })}>
              {problem.ids[other]}
            </button>
          ))}
          {otherStops.length > maxColocatedLinks && "…"}
        </p>
      )}
    </div>
  );
}
