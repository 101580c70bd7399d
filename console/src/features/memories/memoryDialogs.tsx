import { api, fetchAllItems } from "@/api/client";
import { useAllItems } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { type FormState, openEditDialog, openFormDialog, SelectField, splitLines, TextAreaField } from "@/components";
import { common } from "@/i18n/common";
import { toNamedOptions, toOptions } from "../shared/controls";
import { getEndOfDay, toDateValue } from "../shared/dates";
import { ExpiryField } from "../shared/ExpiryField";
import { memoryTypeNames, messages } from "./messages";

export type Memory = Schemas["MemoryView"];

const NEW_MEMORY = { content: "", type: "FACT" as Memory["type"], tags: "", groupId: "", expiresAt: "" };

type MemoryValues = typeof NEW_MEMORY;

export const useGroups = () => useAllItems("/api/me/memories/groups", {}).data;

function MemoryFields({ form }: { form: FormState<MemoryValues> }) {
  const groups = toNamedOptions(useGroups());
  const { groupId } = form.values;
  return (
    <>
      <TextAreaField {...form.bind("content")} label={messages.content} maxLength={4000} required />
      <div className="columns">
        <SelectField {...form.bind("type")} label={common.type} options={toOptions(memoryTypeNames)} />
        <SelectField
          {...form.bind("groupId")}
          value={groups.some(({ value }) => value === groupId) ? groupId : ""}
          label={messages.group}
          emptyLabel={common.none}
          options={groups}
        />
      </div>
      <TextAreaField {...form.bind("tags")} label={messages.tags} hint={messages.tagsHint} rows={2} />
      <ExpiryField {...form.bind("expiresAt")} hint={messages.expiryHint} />
    </>
  );
}

/** Converts the fields that are set. A group that was deleted since it was chosen becomes no group. */
async function toRequest({ tags, groupId, expiresAt, ...fields }: Partial<MemoryValues>) {
  const groups = groupId ? await fetchAllItems("/api/me/memories/groups", {}) : [];
  return {
    ...fields,
    ...(tags !== undefined && { tags: splitLines(tags) }),
    ...(groupId !== undefined && { groupId: groups.find(({ id }) => id === groupId)?.id ?? null }),
    ...(expiresAt !== undefined && { expiresAt: getEndOfDay(expiresAt) ?? null }),
  };
}

export function createMemory() {
  return openFormDialog({
    title: messages.add,
    draftKey: "new-memory",
    initialValues: NEW_MEMORY,
    submit: async (values) => api.post("/api/me/memories", { ...(await toRequest(values)), content: values.content }),
    renderFields: (form) => <MemoryFields form={form} />,
  });
}

export function editMemory(id: string) {
  return openEditDialog<Memory, MemoryValues>({
    title: messages.editTitle,
    draftKey: `memory:${id}`,
    load: () => api.get("/api/me/memories/{id}", { id }),
    getFormOptions: ({ content, type, tags, groupId, expiresAt, revision }) => ({
      initialValues: {
        content,
        type,
        tags: tags.join("\n"),
        groupId: groupId ?? "",
        expiresAt: toDateValue(expiresAt),
      },
      revision,
      submit: async (_, context) =>
        api.put("/api/me/memories/{id}", { ...(await toRequest(context.changes)), id, baseRevision: context.revision }),
    }),
    renderFields: (form) => <MemoryFields form={form} />,
  });
}
