import { api } from "@/api/client";
import { Detail, openFormDialog, PagedTable, Section, showSecrets, TextField, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { AddButton } from "../shared/controls";
import { shared } from "../shared/messages";
import { messages } from "./messages";

async function createSyncKey(id: string) {
  const outcome = await openFormDialog({
    title: messages.addKey,
    draftKey: `new-sync-key:${id}`,
    initialValues: { sourceSystem: "" },
    submit: (values) => api.post("/api/business-indexes/{id}/sync-keys", { id, ...values }),
    renderFields: (form) => (
      <TextField
        {...form.bind("sourceSystem")}
        label={messages.sourceSystem}
        hint={common.codeHint}
        maxLength={64}
        required
      />
    ),
  });
  if (outcome) showSecrets({ [shared.identifier]: outcome.result.id, [shared.secret]: outcome.result.secret });
}

export function SyncKeysSection({ indexId }: { indexId: string }) {
  const list = usePagedList("/api/business-indexes/{id}/sync-keys", { id: indexId });
  return (
    <Section
      title={messages.syncKeys}
      actions={<AddButton label={messages.addKey} onClick={() => createSyncKey(indexId)} />}
    >
      <PagedTable
        list={list}
        label={messages.syncKeys}
        empty={messages.noKeys}
        columns={[
          {
            header: messages.sourceSystem,
            render: ({ id, sourceSystem }) => <Detail note={id}>{sourceSystem}</Detail>,
          },
          { header: common.created, render: ({ createdAt }) => formatDateTime(createdAt) },
        ]}
        getActions={({ id, sourceSystem }) => [
          {
            label: shared.revoke,
            confirm: { title: shared.revokeTitle({ name: sourceSystem }), message: messages.revokeKey },
            run: () => api.delete("/api/business-indexes/{id}/sync-keys/{keyId}", { id: indexId, keyId: id }),
          },
        ]}
      />
    </Section>
  );
}
