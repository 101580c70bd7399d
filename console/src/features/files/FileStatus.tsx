import type { Schemas } from "@/api/types";
import { Badge, type Tone } from "@/components";
import { messages, statusMessages } from "./messages";

export type FileView = Schemas["FileView"];

const TONES: Record<Schemas["FileStatus"], Tone> = {
  QUEUED: "info",
  PROCESSING: "info",
  READY: "success",
  FAILED: "danger",
  SUPERSEDED: "neutral",
};

export const isPending = ({ status }: Pick<FileView, "status">) => status === "QUEUED" || status === "PROCESSING";

/** Whether an earlier revision is searched, because the latest one is pending or has failed. */
export const hasOlderLiveRevision = (file: FileView) =>
  file.liveRevision !== null && file.liveRevision !== file.revision;

export function StatusBadge({ status }: Pick<FileView, "status">) {
  return <Badge tone={TONES[status]}>{statusMessages[status]}</Badge>;
}

export function FileStatus({ file }: { file: FileView }) {
  if (file.deletedAt) return <Badge>{messages.deleted}</Badge>;
  const hasFailedUpdate = file.status === "FAILED" && hasOlderLiveRevision(file);
  return (
    <span className="row">
      {hasFailedUpdate ? <Badge tone="warning">{messages.updateFailed}</Badge> : <StatusBadge status={file.status} />}
      {!file.enabled && <Badge>{messages.disabled}</Badge>}
      {file.status === "PROCESSING" && (
        <progress value={file.progress || undefined} aria-label={statusMessages.PROCESSING} />
      )}
    </span>
  );
}
