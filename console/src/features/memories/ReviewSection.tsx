import { api } from "@/api/client";
import { ActionButtons, Badge, PagedContent, Section, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { buildHistoryAction, getExcerpt } from "./MemoryList";
import { editMemory, type Memory } from "./memoryDialogs";
import { memoryTypeNames, messages } from "./messages";

function PendingMemory({ memory }: { memory: Memory }) {
  const request = { id: memory.id, baseRevision: memory.revision };
  const actions = [
    { label: messages.approve, run: () => api.post("/api/me/memories/{id}/approve", request) },
    { label: common.edit, run: () => editMemory(memory.id) },
    buildHistoryAction(memory),
    {
      label: messages.reject,
      confirm: { title: messages.rejectTitle, message: messages.rejectMessage({ content: getExcerpt(memory) }) },
      run: () => api.post("/api/me/memories/{id}/undo", request),
    },
  ];
  return (
    <article className="card stack compact">
      <p className="plain-text">
        <b>{memory.content}</b>
      </p>
      {memory.source?.quote && (
        <p className="muted plain-text">
          {messages.yourWords}: <q>{memory.source.quote}</q>
        </p>
      )}
      <div className="spread">
        <div className="row muted small">
          <Badge>{memoryTypeNames[memory.type]}</Badge>
          {formatDateTime(memory.updatedAt)}
        </div>
        <div className="row">
          <ActionButtons actions={actions} />
        </div>
      </div>
    </article>
  );
}

export function ReviewSection() {
  const list = usePagedList("/api/me/memories", { pendingReview: true });
  return (
    <Section title={messages.review} description={messages.reviewHint}>
      <PagedContent list={list} empty={messages.nothingToReview}>
        {(memories) => memories.map((memory) => <PendingMemory key={memory.id} memory={memory} />)}
      </PagedContent>
    </Section>
  );
}
