import { keepPreviousData, QueryClient, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { api, fetchAllItems } from "./client";
import type { ItemOf, PagedPath, PathFor, RequestOf, ResponseOf } from "./types";

const POLL_INTERVAL_MS = 1500;

// With `gcTime: 0`, a screen never opens with cached text that the user may no longer read.
export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, gcTime: 0, refetchOnWindowFocus: false, networkMode: "always" } },
});

let scheduledRefresh: Promise<void> | undefined;

/**
 * Reloads all data on the screen. Buttons, actions and forms call this after they have run.
 * Calls in one task share a reload, such as those of a dialog's form and of the button that opened it.
 */
export function refreshQueries(): Promise<void> {
  scheduledRefresh ??= new Promise((resolve) => setTimeout(resolve)).then(() => {
    scheduledRefresh = undefined;
    return queryClient.invalidateQueries();
  });
  return scheduledRefresh;
}

export interface QueryOptions<Data> {
  enabled?: boolean;
  /** Reloads the data for as long as this returns true. */
  pollWhile?: (data: Data) => boolean;
  pollIntervalMs?: number;
  /** Whether the previous result stays on the screen while a changed request loads. */
  keepsPreviousData?: boolean;
}

export function useLoader<Data>(
  key: unknown[],
  load: () => Promise<Data>,
  { enabled, pollWhile, pollIntervalMs = POLL_INTERVAL_MS, keepsPreviousData }: QueryOptions<Data> = {},
): UseQueryResult<Data> {
  return useQuery<Data>({
    queryKey: key,
    queryFn: load,
    enabled,
    placeholderData: keepsPreviousData ? keepPreviousData : undefined,
    refetchInterval: ({ state }) => (state.data !== undefined && pollWhile?.(state.data) ? pollIntervalMs : false),
  });
}

export function useApi<P extends PathFor<"get">>(
  path: P,
  request: RequestOf<"get", P>,
  options?: QueryOptions<ResponseOf<"get", P>>,
) {
  return useLoader([path, request], () => api.get(path, request), options);
}

/** Loads every page of a list. Use it only for lists that are known to be short. */
export function useAllItems<P extends PagedPath>(
  path: P,
  request: RequestOf<"get", P>,
  options?: QueryOptions<ItemOf<P>[]>,
) {
  return useLoader(["all", path, request], () => fetchAllItems(path, request), options);
}
