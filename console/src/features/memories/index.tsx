import { Brain } from "lucide-react";
import { api, buildUrl } from "@/api/client";
import { useApi } from "@/api/queries";
import { ActionButtons, DownloadLink, PagedTable, PageHeader, RouteTabs, Section, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import type { Feature } from "@/shell/feature";
import { AddButton, buildDeleteAction, buildRenameAction, openNameDialog } from "../shared/controls";
import { MemoryList } from "./MemoryList";
import { createMemory } from "./memoryDialogs";
import { memoryErrorMessages, messages } from "./messages";
import { RecallSection } from "./RecallSection";
import { ReviewSection } from "./ReviewSection";

function GroupsSection() {
  const list = usePagedList("/api/me/memories/groups", {});
  const createGroup = () =>
    openNameDialog(messages.addGroup, "new-memory-group", "", (name) => api.post("/api/me/memories/groups", { name }));
  return (
    <Section title={messages.groups} actions={<AddButton label={messages.addGroup} onClick={createGroup} />}>
      <PagedTable
        list={list}
        label={messages.groups}
        empty={messages.noGroups}
        columns={[{ header: common.name, render: ({ name }) => name }]}
        getActions={({ id, name }) => [
          buildRenameAction({ id, name }, (newName) => api.put("/api/me/memories/groups/{id}", { id, name: newName })),
          buildDeleteAction(name, messages.deleteGroup, () => api.delete("/api/me/memories/groups/{id}", { id })),
        ]}
      />
    </Section>
  );
}

function MemoriesPage() {
  const pending = useApi("/api/me/memories", { pendingReview: true, limit: 99 }).data;
  const pendingCount = pending?.items.length ? `${pending.items.length}${pending.nextCursor ? "+" : ""}` : "";
  const eraseAction = {
    label: messages.eraseAll,
    confirm: { title: messages.eraseAllTitle, message: messages.eraseAllMessage },
    run: () => api.post("/api/me/memories/erase-all", { confirmation: "ERASE_ALL_PERSONAL_MEMORIES" }),
  };
  return (
    <>
      <PageHeader
        title={messages.myMemories}
        description={messages.description}
        actions={
          <>
            <DownloadLink href={buildUrl("/api/me/memories/export", {})} fileName="memories.json">
              {messages.export}
            </DownloadLink>
            <ActionButtons actions={[eraseAction]} />
            <AddButton label={messages.add} onClick={createMemory} />
          </>
        }
      />
      <RouteTabs
        basePath="/memories"
        tabs={[
          { path: "list", label: messages.memories, content: <MemoryList /> },
          {
            path: "review",
            label: pendingCount ? messages.reviewCount({ count: pendingCount }) : messages.review,
            content: <ReviewSection />,
          },
          { path: "groups", label: messages.groups, content: <GroupsSection /> },
          { path: "recall", label: messages.recallTest, content: <RecallSection /> },
        ]}
      />
    </>
  );
}

export const memoriesFeature: Feature = {
  path: "memories",
  Component: MemoriesPage,
  getLabel: () => messages.myMemories,
  icon: Brain,
  section: "use",
  errorMessages: memoryErrorMessages,
};
