import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { getProblemDocument } from "@/errors/describeError";
import { ErrorNote } from "@/errors/ErrorNote";
import { common } from "@/i18n/common";
import { Button } from "./Button";

export function Loading() {
  return (
    <div className="loading" role="status" aria-busy>
      <span className="spinner" />
      {common.loading}
    </div>
  );
}

/** Shows a query's loading state, error or data. After an outage the last data stays, so a form keeps its state. */
export function QueryView<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const isAccessLost = query.error && [403, 404].includes(getProblemDocument(query.error).status ?? 0);
  return (
    <>
      {query.error && (
        <ErrorNote error={query.error}>
          <Button onClick={() => void query.refetch()}>{common.retry}</Button>
        </ErrorNote>
      )}
      {query.isPending && <Loading />}
      {query.data !== undefined && !isAccessLost && children(query.data)}
    </>
  );
}
