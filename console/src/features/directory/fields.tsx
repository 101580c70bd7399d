import { useId } from "react";
import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import { ComboBoxField, type Option, SelectField, TextField } from "@/components";
import { useDebouncedValue } from "@/components/filters";
import type { Binding } from "@/components/useForm";
import { toNamedOptions } from "../shared/controls";
import { shared } from "../shared/messages";
import { canListApplicationUsers, formatEntry, PLATFORM_DOMAIN, useApplications } from "./directory";
import { messages } from "./messages";

export function DirectoryField({ kind, ...binding }: Binding<Option | null> & { kind: "USER" | "GROUP" }) {
  async function loadOptions(query: string) {
    // The label of a selected user has the form "name (username)".
    const { items } = await api.get("/api/directory", { kind, query: query.replace(/^.* \((.+)\)$/, "$1") });
    return items.map((entry) => ({ value: entry.id, label: formatEntry(entry) }));
  }
  return (
    <ComboBoxField
      {...binding}
      label={kind === "USER" ? shared.user : shared.group}
      queryKey={["directory", kind]}
      loadOptions={loadOptions}
      required
    />
  );
}

/** Selects Citewell's own users or an application. */
export function DomainField({
  label = messages.usersOf,
  hint,
  ...binding
}: Binding<string> & { label?: string; hint?: string }) {
  const options = [{ value: PLATFORM_DOMAIN, label: messages.platformUsers }, ...toNamedOptions(useApplications())];
  return <SelectField {...binding} label={label} hint={hint} options={options} />;
}

/** Takes any id, since only the application knows all its users, and suggests those that have data. */
export function ApplicationUserField({
  domain,
  warnsIfUnknown,
  ...binding
}: Binding<string> & { domain: string; warnsIfUnknown?: boolean }) {
  const listId = useId();
  const query = useDebouncedValue(binding.value.trim());
  const enabled = domain !== "" && canListApplicationUsers();
  const subjects = useApi("/api/embed-apps/{id}/users", { id: domain, query }, { enabled }).data?.items;
  const isUnknown = warnsIfUnknown && query !== "" && subjects?.includes(query) === false;
  return (
    <>
      <TextField
        {...binding}
        label={messages.applicationUserId}
        hint={isUnknown && messages.unknownSubject}
        list={listId}
        maxLength={200}
        required
      />
      <datalist id={listId}>
        {subjects?.map((subject) => (
          <option key={subject} value={subject} />
        ))}
      </datalist>
    </>
  );
}

export interface PersonValue {
  domain: string;
  user: Option | null;
  subject: string;
}

export const NO_PERSON: PersonValue = { domain: PLATFORM_DOMAIN, user: null, subject: "" };

export const toPerson = ({ domain, user, subject }: PersonValue) => ({
  domain,
  subject: domain === PLATFORM_DOMAIN ? (user?.value ?? "") : subject.trim(),
});

export const getPersonLabel = ({ domain, user, subject }: PersonValue) =>
  domain === PLATFORM_DOMAIN ? (user?.label ?? "") : subject.trim();

export function PersonField({ value, onChange }: Binding<PersonValue>) {
  return (
    <>
      <DomainField value={value.domain} onChange={(domain) => onChange({ ...NO_PERSON, domain })} />
      {value.domain === PLATFORM_DOMAIN ? (
        <DirectoryField kind="USER" value={value.user} onChange={(user) => onChange({ ...value, user })} />
      ) : (
        <ApplicationUserField
          domain={value.domain}
          value={value.subject}
          onChange={(subject) => onChange({ ...value, subject })}
          warnsIfUnknown
        />
      )}
    </>
  );
}
