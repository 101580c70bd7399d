import { useState } from "react";
import { api } from "@/api/client";
import {
  Badge,
  Button,
  FilterSelect,
  openDialog,
  PagedTable,
  SearchInput,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDate, formatDateTime } from "@/i18n/format";
import { toNamedOptions, toOptions } from "../shared/controls";
import { getEndOfDay, MILLISECONDS_PER_DAY, toDateValue } from "../shared/dates";
import { shared } from "../shared/messages";
import { MemoryHistory } from "./MemoryHistory";
import { editMemory, type Memory, useGroups } from "./memoryDialogs";
import { memoryTypeNames, messages } from "./messages";

const EXPIRY_DAYS = [7, 30];
const MAX_EXCERPT_LENGTH = 200;

export const getExcerpt = ({ content }: Memory) =>
  content.length > MAX_EXCERPT_LENGTH ? `${content.slice(0, MAX_EXCERPT_LENGTH)}…` : content;

export const buildHistoryAction = ({ id }: Memory) => ({
  label: messages.history,
  run: () => openDialog({ title: messages.history, size: "wide", render: () => <MemoryHistory id={id} /> }),
});

function listActions(memory: Memory) {
  const { id } = memory;
  return [
    { label: common.edit, run: () => editMemory(id) },
    buildHistoryAction(memory),
    {
      label: common.delete,
      confirm: { title: messages.deleteTitle, message: messages.deleteMessage({ content: getExcerpt(memory) }) },
      run: () => api.delete("/api/me/memories/{id}", { id }),
    },
  ];
}

/** Converts the expiry filter, which is "ever" or a number of days. It is constant within a day. */
function getExpiryLimit(expiry: string): string | undefined {
  if (expiry === "ever") return "9999-12-31T00:00:00Z";
  const days = EXPIRY_DAYS.find((option) => String(option) === expiry);
  return days ? getEndOfDay(toDateValue(Date.now() + days * MILLISECONDS_PER_DAY)) : undefined;
}

export function MemoryList() {
  // The search text is not in the URL, since the browser's history would keep it.
  const [query, setQuery] = useState("");
  const [tag, setTag] = useSearchParam("tag");
  const [type, setType] = useSearchParam("type");
  const [groupId, setGroupId] = useSearchParam("group");
  const [expiry, setExpiry] = useSearchParam("expiry");
  const groups = useGroups();
  const isGroupDeleted = groups?.every(({ id }) => id !== groupId);
  const filter = {
    query: query || undefined,
    tag: tag || undefined,
    type: (type || undefined) as Memory["type"] | undefined,
    groupId: (!isGroupDeleted && groupId) || undefined,
    expiresBefore: getExpiryLimit(expiry),
  };
  const list = usePagedList("/api/me/memories", filter);
  const expiryOptions = [
    { value: "", label: messages.anyExpiry },
    ...EXPIRY_DAYS.map((days) => ({ value: String(days), label: messages.expiresWithin({ days }) })),
    { value: "ever", label: messages.expiresEver },
  ];
  const renderTags = ({ tags }: Memory) => (
    <div className="row">
      {tags.map((name, index) => (
        <Button key={index} variant="link" title={messages.filterByTag({ tag: name })} onClick={() => setTag(name)}>
          {name}
        </Button>
      ))}
    </div>
  );
  return (
    <>
      <div className="row">
        <SearchInput value={query} onChange={setQuery} />
        <SearchInput label={messages.tag} value={tag} onChange={setTag} />
        <FilterSelect
          label={common.type}
          options={[{ value: "", label: messages.anyType }, ...toOptions(memoryTypeNames)]}
          value={type}
          onChange={setType}
        />
        <FilterSelect
          label={messages.group}
          options={[{ value: "", label: messages.anyGroup }, ...toNamedOptions(groups)]}
          value={filter.groupId ?? ""}
          onChange={setGroupId}
        />
        <FilterSelect label={shared.expires} options={expiryOptions} value={expiry} onChange={setExpiry} />
      </div>
      <PagedTable
        list={list}
        label={messages.memories}
        empty={messages.empty}
        isFiltered={Object.values(filter).some(Boolean)}
        columns={[
          {
            header: messages.content,
            render: ({ content, pendingReview }) => (
              <>
                <p className="plain-text">{content}</p>
                {pendingReview && <Badge tone="warning">{messages.pending}</Badge>}
              </>
            ),
          },
          { header: common.type, layout: "narrow", render: (memory) => <Badge>{memoryTypeNames[memory.type]}</Badge> },
          { header: messages.group, render: (memory) => groups?.find(({ id }) => id === memory.groupId)?.name ?? "–" },
          { header: messages.tags, render: (memory) => (memory.tags.length > 0 ? renderTags(memory) : "–") },
          { header: shared.expires, layout: "nowrap", render: ({ expiresAt }) => formatDate(expiresAt) },
          { header: common.updated, layout: "nowrap", render: ({ updatedAt }) => formatDateTime(updatedAt) },
        ]}
        getName={({ content }) => content.slice(0, 40)}
        getActions={listActions}
      />
    </>
  );
}
