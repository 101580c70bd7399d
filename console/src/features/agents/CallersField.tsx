import { Plus, X } from "lucide-react";
import { Button, type FormState, IconButton, type Option, openFormDialog, SelectField, TextField } from "@/components";
import type { Binding } from "@/components/useForm";
import { common } from "@/i18n/common";
import { type Audience, canReadDirectory, PLATFORM_DOMAIN, useAudienceNames } from "../directory/directory";
import { ApplicationUserField, DirectoryField, DomainField } from "../directory/fields";
import { toOptions } from "../shared/controls";
import { shared } from "../shared/messages";
import { messages } from "./messages";

const NEW_CALLER = {
  domain: PLATFORM_DOMAIN,
  kind: "USER" as "USER" | "GROUP" | "EVERYONE",
  entry: null as Option | null,
  id: "",
};

function MemberField({ form }: { form: FormState<typeof NEW_CALLER> }) {
  const { domain, kind } = form.values;
  if (kind === "EVERYONE") return null;
  if (domain === PLATFORM_DOMAIN && canReadDirectory())
    return <DirectoryField key={kind} kind={kind} {...form.bind("entry")} />;
  if (kind === "GROUP") return <TextField {...form.bind("id")} label={messages.groupId} required />;
  if (domain === PLATFORM_DOMAIN) return <TextField {...form.bind("id")} label={messages.userId} required />;
  return <ApplicationUserField {...form.bind("id")} domain={domain} />;
}

async function chooseCaller(): Promise<Audience | undefined> {
  const outcome = await openFormDialog({
    title: messages.callers,
    submitLabel: common.add,
    draftKey: null,
    initialValues: NEW_CALLER,
    async submit({ domain, kind, entry, id }) {
      const member = entry?.value ?? id.trim();
      return {
        domain: domain.trim(),
        subject: kind === "USER" ? member : null,
        group: kind === "GROUP" ? member : null,
      };
    },
    renderFields(form) {
      const domainProps = {
        value: form.values.domain,
        onChange: (domain: string) => form.setValues({ domain, entry: null }),
      };
      return (
        <>
          {canReadDirectory() ? (
            <DomainField {...domainProps} />
          ) : (
            <TextField {...domainProps} label={messages.applicationId} hint={messages.applicationIdHint} required />
          )}
          <SelectField
            value={form.values.kind}
            onChange={(kind) => form.setValues({ kind, entry: null })}
            label={messages.who}
            options={toOptions({ USER: shared.user, GROUP: shared.group, EVERYONE: messages.everyone })}
          />
          <MemberField form={form} />
        </>
      );
    },
  });
  return outcome?.result;
}

const getKey = ({ domain, subject, group }: Audience) => JSON.stringify([domain, subject ?? null, group ?? null]);

export function CallersField({ value: callers, onChange }: Binding<Audience[]>) {
  const describeAudience = useAudienceNames(callers);
  const omitCaller = (caller: Audience) => callers.filter((other) => getKey(other) !== getKey(caller));
  async function addCaller() {
    const caller = await chooseCaller();
    if (caller) onChange([...omitCaller(caller), caller]);
  }
  return (
    <fieldset className="field">
      <legend>{messages.callers}</legend>
      {callers.map((caller, index) => (
        <div key={index} className="row">
          {describeAudience(caller)}
          <IconButton
            icon={X}
            label={messages.removeCaller({ name: describeAudience(caller) })}
            onClick={() => onChange(omitCaller(caller))}
          />
        </div>
      ))}
      <div className="row">
        <Button icon={Plus} onClick={addCaller}>
          {messages.addCaller}
        </Button>
      </div>
    </fieldset>
  );
}
