import { X } from "lucide-react";
import { useEffect } from "react";
import { Button, ErrorText, IconButton } from "@/components";
import { common } from "@/i18n/common";
import { useStore } from "@/state/store";
import { uploadMessages } from "../messages";
import { clearUploads, isRetryable, isUnfinished, retryFailedUploads, uploadStore } from "./queue";

const MAX_LISTED_FAILURES = 20;
const SUCCESS_TIMEOUT_MS = 10_000;

function UploadNote({ name, error }: { name: string; error: unknown }) {
  return (
    <div className="small">
      <p className="plain-text">{name}</p>
      <ErrorText error={error} />
    </div>
  );
}

export function UploadPanel() {
  const { uploads, skippedCount } = useStore(uploadStore);
  const hasSucceeded =
    uploads.length > 0 &&
    skippedCount === 0 &&
    uploads.every(({ state, warnings }) => state === "done" && warnings.length === 0);
  useEffect(() => {
    if (!hasSucceeded) return;
    const timer = setTimeout(clearUploads, SUCCESS_TIMEOUT_MS);
    return () => clearTimeout(timer);
  }, [hasSucceeded]);
  if (uploads.length === 0 && skippedCount === 0) return null;
  const failedUploads = uploads.filter(({ state }) => state === "failed");
  const done = uploads.filter(({ state }) => state === "done").length;
  const isRunning = uploads.some(isUnfinished);
  const resultTitle = done > 0 ? uploadMessages.done({ count: done }) : uploadMessages.nothingUploaded;
  const title = isRunning ? uploadMessages.progress({ done, total: uploads.length }) : resultTitle;
  return (
    <section className="upload-panel card stack compact" aria-label={uploadMessages.title}>
      <div className="spread">
        <b role="status">{title}</b>
        {isRunning ? (
          <Button variant="quiet" onClick={clearUploads}>
            {common.cancel}
          </Button>
        ) : (
          <IconButton icon={X} label={common.close} onClick={clearUploads} />
        )}
      </div>
      {[...new Set(uploads.map(({ target }) => target))].map((target) => (
        <p key={target} className="muted small plain-text">
          {uploadMessages.target({ target })}
        </p>
      ))}
      {isRunning && (
        <progress
          aria-label={uploadMessages.title}
          max={uploads.length}
          value={uploads.reduce((sum, { progress }) => sum + progress, 0)}
        />
      )}
      {skippedCount > 0 && <p className="muted small">{uploadMessages.skipped({ count: skippedCount })}</p>}
      {uploads.flatMap(({ name, warnings }, index) =>
        warnings.map((warning) => <UploadNote key={`${index} ${warning.code}`} name={name} error={warning} />),
      )}
      {failedUploads.length > 0 && (
        <div className="spread">
          <b>{uploadMessages.failedCount({ count: failedUploads.length })}</b>
          {uploads.some(isRetryable) && <Button onClick={retryFailedUploads}>{uploadMessages.retryAll}</Button>}
        </div>
      )}
      {failedUploads.slice(0, MAX_LISTED_FAILURES).map(({ name, error }, index) => (
        <UploadNote key={index} name={name} error={error} />
      ))}
    </section>
  );
}
