import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { CheckboxField, LinkButton, Notice, openFormDialog, PagedTable, Section, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { type Base, getBaseRoute } from "../bases/base";
import { useAudienceNames } from "../directory/directory";
import type { FileView } from "../files/FileStatus";
import { FolderField } from "../files/FolderTree";
import { AddButton } from "../shared/controls";
import { EMPTY_GRANTEE, GranteeFields, toGrantee } from "./grantees";
import { messages } from "./messages";

type Grant = Schemas["GrantView"];

const WHOLE_BASE_FOLDER = "/";

export function describeGrantTarget({ fileName, folder }: Grant): string {
  if (!folder) return fileName ?? "";
  return folder === WHOLE_BASE_FOLDER ? messages.wholeBase : messages.folderTarget({ folder });
}

function describeRevocation({ fileName, folder }: Grant, grantee: string): string {
  if (!folder) return messages.revokeFile({ grantee, name: fileName ?? "" });
  return folder === WHOLE_BASE_FOLDER ? messages.revokeBase({ grantee }) : messages.revokeFolder({ grantee, folder });
}

function openGrantDialog(base: Base, file?: FileView) {
  return openFormDialog({
    title: messages.addGrant,
    description: file?.name,
    submitLabel: messages.addGrant,
    draftKey: `base:${base.id}:grant:${file?.id}`,
    initialValues: { ...EMPTY_GRANTEE, folder: "", staged: false },
    submit: (values) =>
      api.post("/ai/knowledge/kb/{kbCode}/grants", {
        kbCode: base.code,
        staged: values.staged,
        ...toGrantee(values),
        ...(file ? { fileId: file.id } : { folder: values.folder.trim() || WHOLE_BASE_FOLDER }),
      }),
    renderFields: (form) => (
      <>
        <GranteeFields form={form} allowsGroups />
        {!file && <FolderField {...form.bind("folder")} kbCode={base.code} hint={messages.folderHint} />}
        {base.accessMode !== "FILE_GRANTS" && (
          <CheckboxField {...form.bind("staged")} label={messages.staged} required />
        )}
      </>
    ),
  });
}

/** The grants of a base, or those that cover `file`. */
export function GrantsSection({ base, file }: { base: Base; file?: FileView }) {
  const list = usePagedList("/ai/knowledge/kb/{kbCode}/grants", { kbCode: base.code, fileId: file?.id });
  const describeGrantee = useAudienceNames(list.items);
  const isEnforced = base.accessMode === "FILE_GRANTS";
  const addButton = <AddButton label={messages.addGrant} onClick={() => openGrantDialog(base, file)} />;
  return (
    <Section title={messages.grants} description={isEnforced && messages.grantsEnforced} actions={addButton}>
      {!isEnforced && (
        <Notice
          tone="warning"
          action={<LinkButton to={`${getBaseRoute(base.code)}/settings`}>{messages.changeMode}</LinkButton>}
        >
          {messages.grantsIgnored}
        </Notice>
      )}
      <PagedTable
        list={list}
        label={messages.grants}
        empty={messages.noGrants}
        columns={[
          { header: messages.who, render: describeGrantee },
          { header: messages.what, render: describeGrantTarget },
          { header: common.created, layout: "nowrap", render: ({ createdAt }) => formatDateTime(createdAt) },
        ]}
        getActions={(grant) => [
          {
            label: messages.revoke,
            confirm: { title: messages.revoke, message: describeRevocation(grant, describeGrantee(grant)) },
            run: () => api.delete("/ai/knowledge/kb/{kbCode}/grants/{id}", { kbCode: base.code, id: grant.id }),
          },
        ]}
      />
    </Section>
  );
}
