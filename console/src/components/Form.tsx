import { type ReactNode, type SyntheticEvent, useEffect, useRef } from "react";
import { LocalizedError } from "@/api/problem";
import { ErrorNote } from "@/errors/ErrorNote";
import { common } from "@/i18n/common";
import { Button } from "./Button";
import { messages } from "./messages";
import type { FormState } from "./useForm";

interface FormProps<Values> {
  form: FormState<Values>;
  submitLabel?: string;
  isDestructive?: boolean;
  /** Adds a Cancel button, which also discards the draft. */
  onCancel?: () => void;
  /** Whether changes can be discarded with a button. This is the default unless `submitLabel` is set. */
  isDiscardable?: boolean;
  extraButtons?: ReactNode;
  children?: ReactNode;
}

function focusInvalidField(field?: HTMLElement | null) {
  field?.closest("details")?.setAttribute("open", "");
  field?.focus();
}

export function Form<Values>({
  form,
  submitLabel,
  isDestructive,
  onCancel,
  isDiscardable = submitLabel === undefined,
  extraButtons,
  children,
}: FormProps<Values>) {
  const formRef = useRef<HTMLFormElement>(null);
  const isInDialog = onCancel !== undefined;
  useEffect(() => {
    if (isInDialog) formRef.current?.querySelector<HTMLElement>("input:not([role]), textarea, select")?.focus();
  }, [isInDialog]);
  useEffect(() => {
    if (form.error) focusInvalidField(formRef.current?.querySelector<HTMLElement>("[aria-invalid=true]"));
  }, [form.error]);

  // With `noValidate`, fields show constraint violations in the screen's language and not in the browser's.
  function handleSubmit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    event.stopPropagation();
    if (event.currentTarget.checkValidity()) form.submit();
    else focusInvalidField(event.currentTarget.querySelector<HTMLElement>(":is(input, textarea, select):invalid"));
  }
  const cancel = () => {
    form.discardChanges();
    onCancel?.();
  };
  const isShownAtField = form.error instanceof LocalizedError && form.error.field;
  return (
    <form ref={formRef} className="form stack" noValidate onSubmit={handleSubmit}>
      {children}
      {form.error != null && !isShownAtField && <ErrorNote error={form.error} />}
      <div className="form-buttons row">
        {onCancel && <Button onClick={cancel}>{common.cancel}</Button>}
        <Button
          type="submit"
          variant={isDestructive ? "danger" : "primary"}
          aria-disabled={form.isSubmitting || undefined}
        >
          {submitLabel ?? common.save}
        </Button>
        {extraButtons}
        {!onCancel && form.isDirty && isDiscardable && (
          <Button variant="quiet" onClick={cancel}>
            {messages.discardChanges}
          </Button>
        )}
      </div>
    </form>
  );
}
