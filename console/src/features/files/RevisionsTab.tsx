import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { formatLocator } from "@/chat/passages";
import { Badge, confirmAction, EmptyState, ErrorText, openDialog, PagedTable, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, formatNumber } from "@/i18n/format";
import type { FileProps } from "./FilePage";
import { isPending, StatusBadge } from "./FileStatus";
import { messages, revisionKindMessages } from "./messages";

function Comparison({ differences, truncated }: Schemas["Comparison"]) {
  if (differences.length === 0) return <EmptyState message={messages.sameText} />;
  return (
    <>
      {differences.map(({ afterLine, removed, added }, index) => (
        <div key={index} className="difference">
          <p className="muted small">{formatLocator({ lines: [afterLine, afterLine] })}</p>
          {removed.length > 0 && <del>{removed.join("\n")}</del>}
          {added.length > 0 && <ins>{added.join("\n")}</ins>}
        </div>
      ))}
      {truncated && <p className="muted">{messages.differencesOmitted}</p>}
    </>
  );
}

export function RevisionsTab({ base, file }: FileProps) {
  const request = { kbCode: base.code, id: file.id };
  const list = usePagedList("/ai/knowledge/kb/{kbCode}/files/{id}/revisions", request, {
    pollWhile: ({ items }) => items.some(isPending),
  });
  async function compareRevision({ id, number }: Schemas["RevisionView"]) {
    const comparison = await api.get("/ai/knowledge/kb/{kbCode}/files/{id}/comparison", {
      ...request,
      before: id,
      after: file.liveRevision ?? id,
    });
    await openDialog({
      title: messages.comparisonTitle({ number }),
      size: "wide",
      render: () => <Comparison {...comparison} />,
    });
  }
  const rollBack = ({ id, number }: Schemas["RevisionView"]) =>
    confirmAction({
      title: messages.rollBack,
      message: messages.rollBackMessage({ number }),
      confirmLabel: messages.rollBack,
      isDestructive: false,
      run: () => api.post("/ai/knowledge/kb/{kbCode}/files/{id}/rollback", { ...request, revision: id }),
    });
  return (
    <PagedTable
      list={list}
      label={messages.revisions}
      empty={messages.noText}
      columns={[
        {
          header: messages.revision,
          render: ({ number, live }) => (
            <span className="row">
              <b>{number}</b> {live && <Badge tone="success">{messages.live}</Badge>}
            </span>
          ),
        },
        { header: messages.madeBy, render: ({ kind }) => revisionKindMessages[kind] },
        {
          header: common.status,
          render: ({ status, error }) => (
            <>
              <StatusBadge status={status} />
              {error && <ErrorText error={error} />}
            </>
          ),
        },
        { header: messages.segments, layout: "number", render: ({ segments }) => formatNumber(segments) },
        { header: common.created, layout: "nowrap", render: ({ createdAt }) => formatDateTime(createdAt) },
      ]}
      getActions={(revision) =>
        revision.live || revision.status !== "READY" || file.source?.permissions
          ? []
          : [
              { label: messages.compare, run: () => compareRevision(revision) },
              { label: messages.rollBack, run: () => rollBack(revision) },
            ]
      }
    />
  );
}
