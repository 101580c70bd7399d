import { api } from "@/api/client";
import {
  type Action,
  CheckboxField,
  openEditDialog,
  openFormDialog,
  parseJsonField,
  TextAreaField,
  TextField,
} from "@/components";
import { common } from "@/i18n/common";
import type { Base } from "../bases/base";
import type { FileView } from "./FileStatus";
import { messages } from "./messages";
import { pickFiles } from "./uploads/fileSources";
import { enqueueUploads } from "./uploads/queue";

const needsPassword = (file: FileView) => /PASSWORD/.test(file.error?.code ?? "");

export function openReparseDialog(base: Base, file: FileView) {
  const isLocked = needsPassword(file);
  return openFormDialog({
    title: isLocked ? messages.enterPassword : messages.reparse,
    description: file.name,
    submitLabel: messages.reparse,
    draftKey: null,
    initialValues: { password: "", encoding: "", discardEdits: false },
    submit: ({ password, encoding, discardEdits }) =>
      api.post("/ai/knowledge/kb/{kbCode}/files/{id}/reparse", {
        kbCode: base.code,
        id: file.id,
        password: password || undefined,
        encoding: encoding || undefined,
        discardEdits,
      }),
    renderFields: (form) => (
      <>
        {(isLocked || file.mediaType === "application/pdf") && (
          <TextField {...form.bind("password")} label={messages.password} type="password" required={isLocked} />
        )}
        {!isLocked && <TextField {...form.bind("encoding")} label={messages.encoding} placeholder="gb18030" />}
        {file.edited && <CheckboxField {...form.bind("discardEdits")} label={messages.discardEdits} />}
      </>
    ),
  });
}

/** Returns the action that can repair a failed import. */
export function getRetryAction(base: Base, file: FileView): Action {
  const needsInput = needsPassword(file) || /ENCODING|EDITS/.test(file.error?.code ?? "");
  return {
    label: needsPassword(file) ? messages.enterPassword : common.retry,
    run: () =>
      needsInput
        ? openReparseDialog(base, file)
        : api.post("/ai/knowledge/kb/{kbCode}/file-actions", {
            kbCode: base.code,
            action: "RETRY",
            fileIds: [file.id],
          }),
  };
}

export function replaceFile(base: Base, file: FileView) {
  const extension = /\.[^./]+$/.exec(file.name)?.[0] ?? "";
  pickFiles({ accept: extension }, ([pickedFile]) => {
    const nameStart = file.name.lastIndexOf("/");
    if (pickedFile)
      enqueueUploads(base, file.name.slice(0, Math.max(nameStart, 0)), [
        { ...pickedFile, path: file.name.slice(nameStart + 1) },
      ]);
  });
}

export function openLabelDialog(base: Base, { id }: FileView) {
  const request = { kbCode: base.code, id };
  return openEditDialog<FileView, { name: string; metadata: string }>({
    title: messages.nameAndMetadata,
    draftKey: `file:${id}:labels`,
    load: () => api.get("/ai/knowledge/kb/{kbCode}/files/{id}", request),
    getFormOptions: (file) => ({
      revision: file.stateRevision,
      initialValues: { name: file.name, metadata: JSON.stringify(file.metadata, null, 2) },
      submit: (_, { changes: { name, metadata }, revision }) =>
        api.patch("/ai/knowledge/kb/{kbCode}/files/{id}", {
          ...request,
          baseRevision: revision,
          name,
          metadata:
            metadata === undefined ? undefined : (parseJsonField<FileView["metadata"]>("metadata", metadata) ?? {}),
        }),
    }),
    renderFields: (form) => (
      <>
        <TextField {...form.bind("name")} label={common.name} hint={messages.nameHint} maxLength={1000} required />
        <TextAreaField {...form.bind("metadata")} label={messages.metadata} className="monospace" rows={5} />
      </>
    ),
  });
}
