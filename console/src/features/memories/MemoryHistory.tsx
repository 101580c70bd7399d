import { api } from "@/api/client";
import { ActionButtons, PagedTable, usePagedList } from "@/components";
import { formatDate } from "@/i18n/format";
import { messages } from "./messages";

export function MemoryHistory({ id }: { id: string }) {
  const list = usePagedList("/api/me/memories/{id}/history", { id });
  const deleteAction = {
    label: messages.deleteHistory,
    confirm: { title: messages.deleteHistory, message: messages.deleteHistoryMessage },
    run: () => api.delete("/api/me/memories/{id}/history", { id }),
  };
  return (
    <>
      <PagedTable
        list={list}
        label={messages.history}
        empty={messages.noHistory}
        columns={[
          { header: messages.content, render: ({ content }) => <p className="plain-text">{content}</p> },
          {
            header: messages.validPeriod,
            layout: "nowrap",
            render: (entry) => `${formatDate(entry.validFrom)} – ${formatDate(entry.validUntil)}`,
          },
        ]}
      />
      <div className="row end">
        <ActionButtons actions={[list.items.length > 0 && deleteAction]} />
      </div>
    </>
  );
}
