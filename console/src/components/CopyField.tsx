import { Copy } from "lucide-react";
import { type ReactNode, useId } from "react";
import { common } from "@/i18n/common";
import { IconButton } from "./Button";
import { openDialog } from "./dialogs";
import { messages } from "./messages";
import { showToast } from "./toasts";

export function CopyField({ label, value }: { label: string; value: string }) {
  const id = useId();
  const copyValue = () => navigator.clipboard.writeText(value).then(() => showToast(common.copied));
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <div className="copy-field">
        <input id={id} readOnly value={value} onFocus={(event) => event.target.select()} />
        {/* The clipboard API exists only on HTTPS and on localhost. */}
        {isSecureContext && <IconButton icon={Copy} label={common.copy} onClick={copyValue} />}
      </div>
    </div>
  );
}

/** Shows values that the server returns only once, by label. */
export function showSecrets(values: Record<string, string>, note?: ReactNode) {
  return openDialog({
    title: messages.copyNow,
    render: () => (
      <>
        <p>{note ?? messages.notShownAgain}</p>
        {Object.entries(values).map(([label, value]) => (
          <CopyField key={label} label={label} value={value} />
        ))}
      </>
    ),
  });
}
