import {
  CheckboxField,
  type FormState,
  parseJsonField,
  SelectField,
  splitLines,
  TextAreaField,
  TextField,
} from "@/components";
import { fieldMessages } from "./messages";
import type { SourceField } from "./sourceTypes";

/** The form holds every value as text, under the field's name in the API. */
export type ConnectorValues = Record<string, string>;

export function toFormValues(config: Record<string, unknown>): ConnectorValues {
  return Object.fromEntries(Object.entries(config).map(([name, value]) => [name, [value].flat().join("\n")]));
}

/** Converts the values of `fields` for the API. Empty ones are left out, so that their defaults apply. */
export function readFields(fields: SourceField[], values: ConnectorValues): Record<string, unknown> {
  const result: Record<string, unknown> = {};
  for (const { name, kind } of fields) {
    const text = kind === "secret" ? values[name] : values[name]?.trim();
    if (!text) continue;
    if (kind === "keyFile") Object.assign(result, parseJsonField(name, text));
    else if (kind === "lines") result[name] = splitLines(text);
    else if (kind === "number") result[name] = Number(text);
    else result[name] = kind === "flag" ? text === "true" : text;
  }
  return result;
}

export const bindText = (form: FormState<ConnectorValues>, name: string) => ({
  ...form.bind(name),
  value: form.values[name] ?? "",
});

function SourceInput({
  form,
  field: { name, kind, choices, required, placeholder },
}: {
  form: FormState<ConnectorValues>;
  field: SourceField;
}) {
  const props = { ...bindText(form, name), label: fieldMessages[name], required };
  if (choices)
    return (
      <SelectField
        {...props}
        value={props.value || (choices[0] ?? "")}
        options={choices.map((value) => ({ value, label: value }))}
      />
    );
  if (kind === "flag")
    return (
      <CheckboxField
        {...props}
        value={props.value !== "false"}
        onChange={(isChecked) => props.onChange(String(isChecked))}
      />
    );
  if (kind === "lines" || kind === "keyFile")
    return <TextAreaField {...props} placeholder={placeholder} isSecret={kind === "keyFile"} rows={2} />;
  return <TextField {...props} placeholder={placeholder} type={kind === "secret" ? "password" : (kind ?? "text")} />;
}

export function SourceFields({ form, fields }: { form: FormState<ConnectorValues>; fields: SourceField[] }) {
  return (
    fields.length > 0 && (
      <div className="columns">
        {fields.map((field) => (
          <SourceInput key={field.name} form={form} field={field} />
        ))}
      </div>
    )
  );
}
