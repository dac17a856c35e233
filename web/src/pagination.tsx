import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

/** Lists are paginated, so that rendering time is independent of the plan's size. */
const defaultPageSize = 20;

/** Returns the current page of items, and its controls. The page follows selectedItem whenever that changes index. */
export function usePagination<Item>(
  items: Item[],
  selectedItem?: Item,
  pageSize = defaultPageSize,
): [items: Item[], pager: JSX.Element | false] {
  const selectedIndex = selectedItem === undefined ? -1 : items.indexOf(selectedItem);
  const requestedPage = useSignal(0);
  const setPage = (page: number): void => void (requestedPage.value = page);
  // Unlike an effect, useMemo runs before the items are sliced, so the previous page is not rendered again.
  useMemo(() => selectedIndex >= 0 && setPage(Math.floor(selectedIndex / pageSize)), [selectedIndex]);
  const lastPage = Math.max(0, Math.ceil(items.length / pageSize) - 1);
  const page = Math.min(requestedPage.value, lastPage);
  return [
    items.slice(page * pageSize, (page + 1) * pageSize),
    lastPage > 0 && (
      <div class="pager">
        <button disabled={page === 0} onClick={() => setPage(page - 1)}>
          Previous
        </button>
        <span class="muted">{`${page + 1} of ${lastPage + 1}`}</span>
        <button disabled={page === lastPage} onClick={() => setPage(page + 1)}>
          Next
        </button>
      </div>
    ),
  ];
}
