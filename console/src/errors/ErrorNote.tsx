import { CircleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { LocalizedError } from "@/api/problem";
import { describeError, getProblemDocument } from "./describeError";
import { validationMessages } from "./messages";

// For these codes, the detail is the reply of another system, which the user needs to fix the cause.
const EXTERNAL_CAUSE_PATTERN = /^(PROVIDER_(REFUSED|REPLY)|SOURCE_(ERROR|UNAVAILABLE)|INVALID_QUERY)/;

/** Shows a message in the screen's language, and the server's own words on request. */
export function ErrorText({ error }: { error: unknown }) {
  const { code, detail, requestId } = getProblemDocument(error);
  return (
    <div className="error-text">
      <p>{describeError(error)}</p>
      {!(error instanceof LocalizedError) && detail && (
        <details open={EXTERNAL_CAUSE_PATTERN.test(code)}>
          <summary>{validationMessages.technicalDetails}</summary>
          <p lang="en">
            {detail} <code>{[code, requestId].filter(Boolean).join(" ")}</code>
          </p>
        </details>
      )}
    </div>
  );
}

export function ErrorNote({ error, children }: { error: unknown; children?: ReactNode }) {
  return (
    <div className="notice danger" role="alert">
      <CircleAlert aria-hidden />
      <ErrorText error={error} />
      {children}
    </div>
  );
}
