import { Plus } from "lucide-react";
import { type Action, Badge, Button, NameField, type Option, openFormDialog } from "@/components";
import { common } from "@/i18n/common";
import { shared } from "./messages";
import "./shared.css";

/** Converts a catalog of enum names into select options, in the catalog's order. */
export function toOptions<Value extends string>(names: { readonly [Key in Value]: string }): Option<Value>[] {
  return Object.entries<string>(names).map(([value, label]) => ({ value: value as Value, label }));
}

export const toNamedOptions = (items: { id: string; name: string }[] = []): Option[] =>
  items.map(({ id, name }) => ({ value: id, label: name }));

export function EnabledBadge({ isEnabled }: { isEnabled: boolean }) {
  return <Badge tone={isEnabled ? "success" : "neutral"}>{isEnabled ? shared.enabled : shared.disabled}</Badge>;
}

export function AddButton({ label, onClick }: { label: string; onClick: () => unknown }) {
  return (
    <Button variant="primary" icon={Plus} onClick={onClick}>
      {label}
    </Button>
  );
}

export function DateFilter({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (value: string) => void;
}) {
  // Uncontrolled, because the URL updates after the event, which would reset a date that is being typed.
  return (
    <label className="date-filter">
      {label}
      <input type="date" max="9999-12-30" defaultValue={value} onChange={(event) => onChange(event.target.value)} />
    </label>
  );
}

export function buildDeleteAction(name: string, message: string, run: () => unknown): Action {
  return { label: common.delete, confirm: { title: shared.deleteTitle({ name }), message }, run };
}

/** Enables at once, and confirms before it disables. */
export function buildToggleAction(
  { name, isEnabled, message }: { name: string; isEnabled: boolean; message: string },
  setEnabled: (isEnabled: boolean) => unknown,
): Action {
  return isEnabled
    ? {
        label: common.disable,
        confirm: { title: shared.disableTitle({ name }), message },
        run: () => setEnabled(false),
      }
    : { label: common.enable, run: () => setEnabled(true) };
}

export function openNameDialog(
  title: string,
  draftKey: string,
  name: string,
  save: (name: string) => Promise<unknown>,
) {
  return openFormDialog({
    title,
    draftKey,
    initialValues: { name },
    submit: (values) => save(values.name),
    renderFields: (form) => <NameField {...form.bind("name")} />,
  });
}

export function buildRenameAction(
  { id, name }: { id: string; name: string },
  save: (name: string) => Promise<unknown>,
): Action {
  return { label: common.rename, run: () => openNameDialog(shared.renameTitle({ name }), `rename:${id}`, name, save) };
}
