import { useEffect, useState } from "react";
import { api } from "@/api/client";
import { refreshQueries, useAllItems } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { chatMessages } from "@/chat/messages";
import { formatLocator } from "@/chat/passages";
import {
  Button,
  ErrorNote,
  ErrorText,
  Form,
  Notice,
  openDialog,
  openEditDialog,
  PagedTable,
  TextAreaField,
  TextField,
  useForm,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { isPending, StatusBadge } from "../files/FileStatus";
import { messages as fileMessages } from "../files/messages";
import { SearchResults } from "../search/SearchResults";
import { summaryMessages } from "./messages";

type Compaction = Schemas["CompactionView"];

// The text of these summaries no longer exists, so a retry cannot store it.
const PERMANENT_ERROR_CODES = ["MEMORY_DELETED", "SUMMARY_NOT_RESTORED"];

const isWriting = ({ state }: Compaction) => state === "STARTED" || state === "COMMITTED";

function CompactionNotices({ conversationId }: { conversationId: string }) {
  const { data: compactions = [] } = useAllItems(
    "/ai/conversations/{conversationId}/compactions",
    { conversationId },
    { pollWhile: (items) => items.some(isWriting) },
  );
  const storedCount = compactions.filter(({ state }) => state === "STORED").length;
  useEffect(() => {
    if (storedCount > 0) refreshQueries();
  }, [storedCount]);
  // An aborted compaction is superseded by the next one, which covers the same turns.
  const failures = compactions.filter(
    ({ id, state, error }) => error && (state !== "ABORTED" || !compactions.some((other) => other.id > id)),
  );
  return (
    <>
      {failures.map((compaction) => (
        <ErrorNote key={compaction.id} error={compaction.error}>
          {!isWriting(compaction) && !PERMANENT_ERROR_CODES.includes(compaction.error?.code ?? "") && (
            <Button
              onClick={() =>
                api.post("/ai/conversations/{conversationId}/compactions/{id}/retry", {
                  conversationId,
                  id: compaction.id,
                })
              }
            >
              {common.retry}
            </Button>
          )}
        </ErrorNote>
      ))}
      {compactions.some(isWriting) && <Notice>{summaryMessages.writing}</Notice>}
    </>
  );
}

function SummaryRevisions({ request }: { request: { conversationId: string; id: string } }) {
  return (
    <PagedTable
      list={usePagedList("/ai/conversations/{conversationId}/summaries/{id}/revisions", request, {
        pollWhile: ({ items }) => items.some(isPending),
      })}
      label={fileMessages.revisions}
      empty={null}
      columns={[
        { header: fileMessages.revision, layout: "narrow", render: ({ number }) => number },
        { header: fileMessages.text, render: ({ text }) => <p className="plain-text">{text}</p> },
        { header: common.created, layout: "narrow", render: ({ createdAt }) => formatDateTime(createdAt) },
      ]}
      getActions={({ id, live }) => [
        !live && {
          label: fileMessages.rollBack,
          run: () =>
            api.post("/ai/conversations/{conversationId}/summaries/{id}/rollback", { ...request, revision: id }),
        },
      ]}
    />
  );
}

function listSummaryActions(conversationId: string, summary: Schemas["SummaryView"]) {
  const request = { conversationId, id: summary.id };
  const editSummary = () =>
    openEditDialog<Schemas["SummaryView"], { text: string }>({
      title: common.edit,
      draftKey: `summary:${summary.id}`,
      load: () => api.get("/ai/conversations/{conversationId}/summaries/{id}", request),
      getFormOptions: ({ text, revision }) => ({
        initialValues: { text },
        revision,
        submit: (values, context) =>
          api.put("/ai/conversations/{conversationId}/summaries/{id}", {
            ...request,
            ...values,
            baseRevision: context.revision,
          }),
      }),
      renderFields: (form) => <TextAreaField {...form.bind("text")} label={fileMessages.text} rows={10} required />,
    });
  return [
    !summary.withheld && { label: common.edit, run: editSummary },
    !summary.withheld && {
      label: fileMessages.revisions,
      run: () =>
        openDialog({
          title: fileMessages.revisions,
          size: "wide",
          render: () => <SummaryRevisions request={request} />,
        }),
    },
    {
      label: common.delete,
      confirm: { title: common.delete, message: summaryMessages.deleteMessage },
      run: () => api.delete("/ai/conversations/{conversationId}/summaries/{id}", request),
    },
  ];
}

function Summaries({ conversationId }: { conversationId: string }) {
  const list = usePagedList(
    "/ai/conversations/{conversationId}/summaries",
    { conversationId },
    { pollWhile: ({ items }) => items.some(isPending) },
  );
  const [result, setResult] = useState<Schemas["SearchResult"]>();
  const form = useForm({
    draftKey: `conversation:${conversationId}:summarySearch`,
    isQuery: true,
    initialValues: { query: "" },
    submit: ({ query }) => api.post("/ai/conversations/{conversationId}/summaries/search", { conversationId, query }),
    onSuccess: setResult,
  });
  return (
    <>
      <CompactionNotices conversationId={conversationId} />
      <PagedTable
        list={list}
        label={summaryMessages.title}
        empty={summaryMessages.empty}
        columns={[
          {
            header: fileMessages.text,
            render: ({ text, withheld }) => <p className="plain-text">{withheld ? chatMessages.withheld : text}</p>,
          },
          { header: summaryMessages.covers, layout: "narrow", render: ({ turns }) => formatLocator({ turns }) },
          {
            header: common.status,
            render: ({ status, error }) => (
              <>
                <StatusBadge status={status} />
                {error && <ErrorText error={error} />}
              </>
            ),
          },
        ]}
        getActions={(summary) => listSummaryActions(conversationId, summary)}
      />
      <div className="row">
        <Button onClick={() => api.post("/ai/conversations/{conversationId}/compact", { conversationId })}>
          {summaryMessages.summariseNow}
        </Button>
      </div>
      <h3>{summaryMessages.test}</h3>
      <Form form={form} submitLabel={common.search}>
        <TextField {...form.bind("query")} label={common.question} required />
      </Form>
      {result && <SearchResults result={result} />}
    </>
  );
}

export function openSummaries(conversationId: string) {
  openDialog({
    title: summaryMessages.title,
    size: "wide",
    render: () => <Summaries conversationId={conversationId} />,
  });
}
