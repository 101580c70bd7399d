import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import { useLocation, useNavigate } from "react-router";
import { type QueryOptions, useApi } from "@/api/queries";
import type { ItemOf, Page, PagedPath, RequestOf, ResponseOf } from "@/api/types";
import { Button } from "./Button";
import { EmptyState } from "./layout";
import { messages } from "./messages";
import { QueryView } from "./QueryView";
import { Table, type TableProps } from "./Table";

export interface PagedList<Item, Response = Page<Item>> {
  query: UseQueryResult<Response & Page<Item>>;
  items: Item[];
  pageNumber: number;
  /** The cursor with which the current page was requested. */
  cursor?: string;
  goToPrevious?: () => void;
  goToNext?: () => void;
}

/** Loads one page of a list. The position is in the history entry, so Back and a reload return to it. */
export function usePagedList<P extends PagedPath>(
  path: P,
  request: RequestOf<"get", P>,
  options?: QueryOptions<ResponseOf<"get", P>>,
): PagedList<ItemOf<P>, ResponseOf<"get", P>> {
  const { pathname, search, state } = useLocation();
  const navigate = useNavigate();
  const listKey = JSON.stringify([path, request]);
  const cursors: string[] = state?.[listKey] ?? [];
  const setCursors = (newCursors: string[]) =>
    navigate({ pathname, search }, { replace: true, state: { ...state, [listKey]: newCursors } });
  const query = useApi(path, Object.assign({ cursor: cursors.at(-1) }, request), {
    keepsPreviousData: true,
    ...options,
  }) as PagedList<ItemOf<P>, ResponseOf<"get", P>>["query"];
  const { items = [], nextCursor }: Partial<Page<ItemOf<P>>> = query.data ?? {};
  const goToPrevious = cursors.length > 0 ? () => void setCursors(cursors.slice(0, -1)) : undefined;
  const goToNext = nextCursor
    ? () => void (query.isPlaceholderData || setCursors([...cursors, nextCursor]))
    : undefined;
  // Removing the last item of a later page leaves that page empty.
  const isPastEnd = query.isSuccess && !query.isPlaceholderData && items.length === 0 && !nextCursor;
  useEffect(() => {
    if (isPastEnd) goToPrevious?.();
  });
  return { query, items, pageNumber: cursors.length + 1, cursor: cursors.at(-1), goToPrevious, goToNext };
}

interface PagedProps<Item> {
  list: PagedList<Item, unknown>;
  /** Shown if the list has no items. A string is wrapped in an `EmptyState`. */
  empty: ReactNode;
  /** Whether a filter is set, so that an empty list means that nothing matches. */
  isFiltered?: boolean;
}

export function PagedContent<Item>({
  list,
  empty,
  isFiltered,
  children,
}: PagedProps<Item> & { children: (items: Item[]) => ReactNode }) {
  const { query, items, pageNumber, goToPrevious, goToNext } = list;
  const emptyContent = isFiltered ? messages.noMatches : empty;
  return (
    <QueryView query={query}>
      {() => (
        <div className="stack" aria-busy={query.isPlaceholderData}>
          {items.length > 0 && children(items)}
          {items.length === 0 &&
            (typeof emptyContent === "string" ? <EmptyState message={emptyContent} /> : emptyContent)}
          {(goToPrevious || goToNext) && (
            <div className="row end">
              <span className="muted small">{messages.pageNumber({ number: pageNumber })}</span>
              <Button aria-disabled={!goToPrevious} onClick={goToPrevious}>
                {messages.previousPage}
              </Button>
              <Button aria-disabled={!goToNext} onClick={goToNext}>
                {messages.nextPage}
              </Button>
            </div>
          )}
        </div>
      )}
    </QueryView>
  );
}

export function PagedTable<Item>({
  list,
  empty,
  isFiltered,
  ...tableProps
}: PagedProps<Item> & TableProps<NoInfer<Item>>) {
  return (
    <PagedContent {...{ list, empty, isFiltered }}>{(items) => <Table items={items} {...tableProps} />}</PagedContent>
  );
}
