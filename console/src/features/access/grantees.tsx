import { type FormState, type Option, SelectField, TextField } from "@/components";
import { PLATFORM_DOMAIN, useApplications } from "../directory/directory";
import { ApplicationUserField, DirectoryField, DomainField } from "../directory/fields";
import { shared } from "../shared/messages";
import { messages } from "./messages";

export const EMPTY_GRANTEE = {
  domain: PLATFORM_DOMAIN,
  kind: "USER" as "USER" | "GROUP",
  /** A user or group of the platform. */
  entry: null as Option | null,
  /** A user or group of an application, which has no directory. */
  externalId: "",
};

type GranteeValues = typeof EMPTY_GRANTEE;
type GranteeForm = Pick<FormState<GranteeValues>, "values" | "bind" | "setValues">;

export const isEmbedUser = ({ domain }: GranteeValues) => domain !== PLATFORM_DOMAIN;

export function toGrantee(values: GranteeValues) {
  const id = isEmbedUser(values) ? values.externalId.trim() : values.entry?.value;
  return {
    domain: values.domain,
    subject: values.kind === "USER" ? id : undefined,
    group: values.kind === "GROUP" ? id : undefined,
  };
}

function GranteeIdField({ form }: { form: GranteeForm }) {
  const { domain, kind } = form.values;
  if (!isEmbedUser(form.values)) return <DirectoryField key={kind} {...form.bind("entry")} kind={kind} />;
  if (kind === "USER") return <ApplicationUserField {...form.bind("externalId")} domain={domain} />;
  return <TextField {...form.bind("externalId")} label={shared.group} required />;
}

export function GranteeFields({ form, allowsGroups }: { form: GranteeForm; allowsGroups?: boolean }) {
  const hasApplications = Boolean(useApplications()?.length);
  return (
    <div className="columns">
      {hasApplications && <DomainField {...form.bind("domain")} />}
      {allowsGroups && (
        <SelectField
          {...form.bind("kind")}
          onChange={(kind) => form.setValues({ kind, entry: null })}
          label={messages.kind}
          options={[
            { value: "USER", label: shared.user },
            { value: "GROUP", label: shared.group },
          ]}
        />
      )}
      <GranteeIdField form={form} />
    </div>
  );
}
