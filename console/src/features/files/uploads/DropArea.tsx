import { ClipboardPaste, FolderUp, Upload } from "lucide-react";
import { type DragEvent, type ReactNode, useState } from "react";
import { api } from "@/api/client";
import { Button, NameField, openFormDialog, showErrorToast, TextAreaField } from "@/components";
import type { Base } from "../../bases/base";
import { messages, uploadMessages } from "../messages";
import { type LocalFile, pickFiles, readDroppedFiles } from "./fileSources";
import { describeTarget, enqueueUploads, joinPath } from "./queue";

/** Adds picked, dropped and pasted files to `folder`. A drop on `children` counts too. */
export function DropArea({ base, folder, children }: { base: Base; folder: string; children?: ReactNode }) {
  const [isDragging, setIsDragging] = useState(false);
  const target = describeTarget(base, folder);
  const uploadFiles = (files: LocalFile[]) => enqueueUploads(base, folder, files);
  const pasteText = () =>
    openFormDialog({
      title: messages.pasteText,
      description: <p className="muted">{uploadMessages.target({ target })}</p>,
      size: "wide",
      draftKey: `base:${base.id}:paste`,
      initialValues: { name: "", text: "" },
      submit: ({ name, text }) =>
        api.post("/ai/knowledge/kb/{kbCode}/texts", { kbCode: base.code, name: joinPath(folder, name), text }),
      renderFields: (form) => (
        <>
          <NameField {...form.bind("name")} />
          <TextAreaField {...form.bind("text")} label={messages.text} rows={12} required />
        </>
      ),
    });
  function handleDragOver(event: DragEvent) {
    event.preventDefault();
    setIsDragging(true);
  }
  function handleDrop(event: DragEvent) {
    event.preventDefault();
    setIsDragging(false);
    readDroppedFiles(event.dataTransfer).then(uploadFiles, showErrorToast);
  }
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the buttons are the keyboard's alternative to a drop.
    <div
      className="stack"
      data-dragging={isDragging}
      onDragOver={handleDragOver}
      onDragLeave={() => setIsDragging(false)}
      onDrop={handleDrop}
    >
      <div className="drop-zone spread">
        <p className="muted">{messages.dropHint({ target })}</p>
        <div className="row">
          <Button icon={ClipboardPaste} onClick={pasteText}>
            {messages.pasteText}
          </Button>
          <Button icon={FolderUp} onClick={() => pickFiles({ webkitdirectory: true }, uploadFiles)}>
            {messages.addFolder}
          </Button>
          <Button icon={Upload} onClick={() => pickFiles({ multiple: true }, uploadFiles)}>
            {messages.addFiles}
          </Button>
        </div>
      </div>
      {children}
    </div>
  );
}
