import { type ReactNode, type SyntheticEvent, useId, useState } from "react";
import { validationMessages } from "@/errors/messages";
import { common } from "@/i18n/common";
import { messages } from "./messages";
import type { Binding } from "./useForm";

export interface FieldProps<Value> extends Binding<Value> {
  label: string;
  hint?: ReactNode;
  required?: boolean;
  disabled?: boolean;
}

interface ControlProps {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
  onInvalid: (event: SyntheticEvent<HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>) => void;
}

function describeViolation(control: HTMLInputElement): string {
  const { validity } = control;
  if (validity.customError) return control.validationMessage;
  if (validity.valueMissing) return validationMessages.required;
  if (validity.rangeUnderflow) return validationMessages.minimum({ limit: control.min });
  if (validity.rangeOverflow) return validationMessages.maximum({ limit: control.max });
  if (validity.tooShort) return validationMessages.tooShort({ limit: control.minLength });
  if (validity.stepMismatch && control.step === "1") return validationMessages.integer;
  if (validity.typeMismatch && control.type === "url") return validationMessages.url;
  return validity.patternMismatch ? validationMessages.pattern : validationMessages.invalid;
}

function formatSavedValue(value: unknown): string {
  if (typeof value === "boolean") return value ? common.yes : common.no;
  return [value ?? []].flat().join(", ") || common.none;
}

interface FieldLayoutProps<Value> extends Omit<FieldProps<Value>, "onChange"> {
  isCheckbox?: boolean;
  children: (controlProps: ControlProps) => ReactNode;
}

/** Lays out a control with its label, hint and error, and links them for assistive technology. */
export function Field<Value>({ label, hint, value, error, conflict, isCheckbox, children }: FieldLayoutProps<Value>) {
  const id = useId();
  const [violation, setViolation] = useState<{ value: Value; message: string }>();
  const errorMessage = violation && violation.value === value ? violation.message : error;
  const control = children({
    id,
    "aria-describedby": `${id}-notes`,
    "aria-invalid": errorMessage !== undefined,
    onInvalid: ({ currentTarget }) =>
      setViolation({ value, message: describeViolation(currentTarget as HTMLInputElement) }),
  });
  return (
    <div className={isCheckbox ? "field checkbox-field" : "field"}>
      {isCheckbox && control}
      <label htmlFor={id}>{label}</label>
      {!isCheckbox && control}
      <div id={`${id}-notes`} className="field-notes">
        {errorMessage && (
          <p className="field-error" role="alert">
            {errorMessage}
          </p>
        )}
        {hint && <p>{hint}</p>}
        {conflict && (
          <p className="saved-value">
            <b>{messages.savedValue}</b> {formatSavedValue(conflict.savedValue)}
          </p>
        )}
      </div>
    </div>
  );
}
