import { useRef, useState } from "react";
import { hasErrorCode, LocalizedError } from "@/api/problem";
import { refreshQueries } from "@/api/queries";
import { describeValidationError, getProblemDocument } from "@/errors/describeError";
import { useDraft } from "@/state/drafts";

/** The props that connect a field to its form. */
export interface Binding<Value> {
  name?: string;
  value: Value;
  /** A secret is kept in memory, and is never written to the draft. */
  onChange: (value: Value, options?: { isSecret: boolean }) => void;
  error?: string;
  /** After a conflict, the value that is now saved, if it differs from `value`. */
  conflict?: { savedValue: unknown };
}

export interface FormOptions<Values, Result> {
  /** Identifies the form and its resource. The input is stored under it until it is submitted. */
  draftKey: string | null;
  /** JSON values. They may change: fields that the user has not edited follow them. */
  initialValues: Values;
  /** The resource's current revision. `submit` receives the one on which the user began to edit. */
  revision?: string;
  submit: (values: Values, context: { changes: Partial<Values>; revision: string }) => Promise<Result>;
  onSuccess?: (result: Result) => void;
  /** For a form that only reads, such as a search: its input stays after `submit`, and no data is reloaded. */
  isQuery?: boolean;
}

export interface FormState<Values> {
  values: Values;
  bind: <Name extends keyof Values & string>(name: Name) => Binding<Values[Name]>;
  setValues: (changes: Partial<Values>) => void;
  discardChanges: () => void;
  submit: () => Promise<void>;
  isDirty: boolean;
  isSubmitting: boolean;
  error: unknown;
}

interface Draft<Values> {
  changes: Partial<Values>;
  revision?: string;
}

type FieldErrors = Record<string, string | undefined>;

/** Maps a validation error to each segment of its path, so that `settings.topK` is shown at the field `topK`. */
function getFieldErrors(error: unknown): FieldErrors {
  if (error instanceof LocalizedError) return error.field ? { [error.field]: error.message } : {};
  const entries = (getProblemDocument(error).errors ?? []).flatMap(({ field, message }) =>
    field.split(".").map((name) => [name, describeValidationError(message)]),
  );
  return Object.fromEntries(entries);
}

export function useForm<Values extends object, Result>(options: FormOptions<Values, Result>): FormState<Values> {
  const [draft, setDraft] = useDraft<Draft<Values>>(options.draftKey);
  const [secrets, setSecrets] = useState<Partial<Values>>({});
  const [error, setError] = useState<unknown>();
  const [fieldErrors, setFieldErrors] = useState<FieldErrors>({});
  const [isSubmitting, setIsSubmitting] = useState(false);
  const isSubmittingRef = useRef(false);
  const changes = { ...draft?.changes, ...secrets } as Partial<Values>;
  const values = { ...options.initialValues, ...changes };
  const isChanged = (name: keyof Values) =>
    JSON.stringify(values[name]) !== JSON.stringify(options.initialValues[name]);

  const setValues = (newValues: Partial<Values>) =>
    setDraft((current) => ({
      changes: { ...current?.changes, ...newValues },
      revision: current?.revision ?? options.revision,
    }));

  function discardChanges() {
    setDraft(() => undefined);
    setSecrets({});
    setError(undefined);
    setFieldErrors({});
  }

  async function submit() {
    if (isSubmittingRef.current) return;
    isSubmittingRef.current = true;
    setIsSubmitting(true);
    setError(undefined);
    setFieldErrors({});
    try {
      const result = await options.submit(values, { changes, revision: draft?.revision ?? options.revision ?? "" });
      if (options.isQuery) return options.onSuccess?.(result);
      if (options.onSuccess) {
        discardChanges();
        options.onSuccess(result);
      }
      // The saved values load first, so that the fields do not flash their old values.
      await refreshQueries();
      // Text that was typed in the meantime is a new draft.
      setDraft((current) => (current === draft ? undefined : current && { changes: current.changes }));
      setSecrets({});
    } catch (submitError) {
      if (hasErrorCode(submitError, "REVISION_CONFLICT")) {
        await refreshQueries();
        setDraft((current) => current && { changes: current.changes });
      }
      setError(submitError);
      setFieldErrors(getFieldErrors(submitError));
    } finally {
      isSubmittingRef.current = false;
      setIsSubmitting(false);
    }
  }

  return {
    values,
    setValues,
    discardChanges,
    submit,
    isSubmitting,
    error,
    isDirty: !options.isQuery && (Object.keys(changes) as (keyof Values)[]).some(isChanged),
    bind: (name) => ({
      name,
      value: values[name],
      error: fieldErrors[name],
      conflict:
        hasErrorCode(error, "REVISION_CONFLICT") && isChanged(name)
          ? { savedValue: options.initialValues[name] }
          : undefined,
      onChange(value, changeOptions) {
        const change = { [name]: value } as unknown as Partial<Values>;
        if (changeOptions?.isSecret) setSecrets((current) => ({ ...current, ...change }));
        else setValues(change);
        if (fieldErrors[name]) setFieldErrors({ ...fieldErrors, [name]: undefined });
      },
    }),
  };
}
