import type { ComponentProps } from "react";
import { LocalizedError } from "@/api/problem";
import { validationMessages } from "@/errors/messages";
import { common } from "@/i18n/common";
import { Field, type FieldProps } from "./Field";
import { messages } from "./messages";
import type { Binding } from "./useForm";

export interface Option<Value extends string = string> {
  value: Value;
  label: string;
}

type InputProps<Value, Tag extends "input" | "textarea" = "input"> = FieldProps<Value> &
  Omit<ComponentProps<Tag>, keyof FieldProps<Value>>;

/** Also for `type="password"`, `"url"` and `"date"`. A date's value is `YYYY-MM-DD`. */
export function TextField({ label, hint, error, conflict, value, onChange, ...props }: InputProps<string>) {
  const isSecret = props.type === "password";
  return (
    <Field {...{ label, hint, error, conflict, value }}>
      {(control) => (
        <input
          autoComplete={isSecret ? "new-password" : "off"}
          {...control}
          {...props}
          value={value}
          onChange={(event) => onChange(event.target.value, { isSecret })}
        />
      )}
    </Field>
  );
}

export function TextAreaField({
  label,
  hint,
  error,
  conflict,
  value,
  onChange,
  isSecret = false,
  ...props
}: InputProps<string, "textarea"> & { isSecret?: boolean }) {
  return (
    <Field {...{ label, hint, error, conflict, value }}>
      {(control) => (
        <textarea
          rows={3}
          {...control}
          {...props}
          value={value}
          onChange={(event) => onChange(event.target.value, { isSecret })}
        />
      )}
    </Field>
  );
}

/** An empty field has the value null, which `required` keeps from being submitted. Pass `step="any"` to allow fractions. */
export function NumberField<Value extends number | null>({
  label,
  hint,
  error,
  conflict,
  value,
  onChange,
  ...props
}: InputProps<Value>) {
  return (
    <Field {...{ label, hint, error, conflict, value }}>
      {(control) => (
        <input
          type="number"
          step={1}
          {...control}
          {...props}
          value={value ?? ""}
          onChange={({ target }) => onChange((target.value === "" ? null : target.valueAsNumber) as Value)}
        />
      )}
    </Field>
  );
}

export function CheckboxField({ label, hint, error, conflict, value, onChange, ...props }: InputProps<boolean>) {
  return (
    <Field {...{ label, hint, error, conflict, value }} isCheckbox>
      {(control) => (
        <input
          type="checkbox"
          {...control}
          {...props}
          checked={value}
          onChange={(event) => onChange(event.target.checked)}
        />
      )}
    </Field>
  );
}

interface SelectFieldProps<Value extends string> extends FieldProps<Value> {
  options: Option<NoInfer<Value>>[];
  /** The label of the value "". */
  emptyLabel?: string;
}

export function SelectField<Value extends string>({
  options,
  emptyLabel,
  onChange,
  ...props
}: SelectFieldProps<Value>) {
  const { name, value, required, disabled, conflict } = props;
  const findLabel = (optionValue: unknown) => options.find((option) => option.value === optionValue)?.label;
  return (
    <Field {...props} conflict={conflict && { savedValue: findLabel(conflict.savedValue) ?? conflict.savedValue }}>
      {(control) => (
        <select
          {...control}
          {...{ name, value, required, disabled }}
          onChange={(event) => onChange(event.target.value as Value)}
        >
          {(emptyLabel || (value === "" && !findLabel(""))) && (
            <option value="">{emptyLabel ?? messages.choose}</option>
          )}
          {/* A stored value that is not on offer must survive a save. */}
          {value !== "" && !findLabel(value) && <option value={value}>{value}</option>}
          {options.map((option) => (
            <option key={option.value} value={option.value}>
              {option.label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** Values that are not among `options` are kept. */
export function CheckboxGroupField<Value extends string>({
  label,
  hint,
  error,
  value,
  onChange,
  options,
  disabled,
}: FieldProps<Value[]> & { options: Option<NoInfer<Value>>[] }) {
  return (
    <fieldset className="field" disabled={disabled}>
      <legend>{label}</legend>
      <div className="checkbox-group">
        {options.map((option) => (
          <label key={option.value}>
            <input
              type="checkbox"
              checked={value.includes(option.value)}
              onChange={({ target }) =>
                onChange(target.checked ? [...value, option.value] : value.filter((item) => item !== option.value))
              }
            />
            {option.label}
          </label>
        ))}
        {options.length === 0 && <span className="muted">{messages.noOptions}</span>}
      </div>
      <div className="field-notes">
        {error && (
          <p className="field-error" role="alert">
            {error}
          </p>
        )}
        {hint && <p>{hint}</p>}
      </div>
    </fieldset>
  );
}

export function NameField(binding: Binding<string>) {
  return <TextField {...binding} label={common.name} maxLength={200} required />;
}

export function CodeField(binding: Binding<string>) {
  return (
    <TextField
      {...binding}
      label={common.code}
      hint={common.codeHint}
      maxLength={64}
      pattern="[\p{L}\p{N}_][\p{L}\p{N}_.\-]*"
      required
    />
  );
}

/** Returns the trimmed, non-empty lines of a text area. */
export const splitLines = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** Parses the text of the field `name` inside `submit`. A syntax error is shown at that field. */
export function parseJsonField<Value>(name: string, text: string): Value | undefined {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch {
    throw new LocalizedError(validationMessages.json, name);
  }
}
