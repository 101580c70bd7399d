import { api } from "@/api/client";
import { hasErrorCode, LocalizedError } from "@/api/problem";
import type { RequestOf, Schemas } from "@/api/types";
import {
  CheckboxGroupField,
  confirmAction,
  type FormState,
  NameField,
  NumberField,
  openFormDialog,
  ScopeField,
  SelectField,
  showSecrets,
} from "@/components";
import { hasRight, hasRole, type Role } from "@/session/permissions";
import { decodeScope, getDefaultScope } from "@/session/scopes";
import { useApplications } from "../directory/directory";
import { toNamedOptions, toOptions } from "../shared/controls";
import { getEndOfDay } from "../shared/dates";
import { ExpiryField } from "../shared/ExpiryField";
import { rightNames, roleNames, shared } from "../shared/messages";
import { accessKindNames, messages } from "./messages";

const NEW_KEY = {
  name: "",
  role: "" as Role | "",
  scope: "",
  rights: [] as Schemas["Right"][],
  expiresAt: "",
  requestsPerMinute: null as number | null,
  embedAppId: "",
};

/** Lists the rights that the caller has, which are the only ones that they can pass on. */
export const listOwnRights = () => toOptions(rightNames).filter(({ value }) => hasRight(value));

function KeyFields({ form }: { form: FormState<typeof NEW_KEY> }) {
  const { role, embedAppId } = form.values;
  const applications = toNamedOptions(useApplications());
  const rights = listOwnRights();
  return (
    <>
      <NameField {...form.bind("name")} />
      {hasRight("IDENTITY_MANAGE") && applications.length > 0 && (
        <SelectField
          {...form.bind("embedAppId")}
          label={messages.actsFor}
          hint={messages.actsForHint}
          emptyLabel={messages.noApplication}
          options={applications}
        />
      )}
      {!embedAppId && (
        <SelectField
          {...form.bind("role")}
          label={messages.limitTo}
          emptyLabel={messages.unlimited}
          options={toOptions(roleNames).filter(({ value }) => hasRole(value))}
          onChange={(newRole) => form.setValues({ role: newRole, scope: newRole && getDefaultScope(newRole) })}
        />
      )}
      {!embedAppId && role && <ScopeField {...form.bind("scope")} minimumRole={role} />}
      {!embedAppId && role && rights.length > 0 && (
        <CheckboxGroupField {...form.bind("rights")} label={messages.rights} options={rights} />
      )}
      <ExpiryField {...form.bind("expiresAt")} hint={messages.expiryHint} />
      <NumberField
        {...form.bind("requestsPerMinute")}
        label={messages.requestsPerMinute}
        hint={shared.noLimitHint}
        min={1}
      />
    </>
  );
}

export async function createKey(userId?: string) {
  const outcome = await openFormDialog({
    title: messages.addKey,
    submitLabel: messages.addKey,
    draftKey: `new-key:${userId}`,
    initialValues: NEW_KEY,
    renderFields: (form) => <KeyFields form={form} />,
    submit: ({ role, scope, rights, expiresAt, embedAppId, ...fields }) =>
      api.post("/api/keys", {
        ...fields,
        ...(embedAppId ? { embedAppId } : role ? { roles: [{ role, ...decodeScope(scope) }], rights } : {}),
        userId,
        expiresAt: getEndOfDay(expiresAt),
      }),
  });
  if (outcome) showSecrets({ [messages.apiKey]: outcome.result.apiKey });
}

function LeakPreview({ items, otherActions }: Schemas["LeakPreview"]) {
  const otherEntries = Object.entries(otherActions);
  return (
    <>
      <p>{messages.leakedMessage}</p>
      {items.length > 0 && (
        <>
          <p>{messages.alsoDisables}</p>
          <ul className="item-list">
            {items.map(({ kind, name }, index) => (
              <li key={index}>
                <span className="muted">{accessKindNames[kind]}</span> {name}
              </li>
            ))}
          </ul>
        </>
      )}
      {otherEntries.length > 0 && (
        <>
          <p>{messages.otherActions}</p>
          <ul className="item-list">
            {otherEntries.map(([action, count]) => (
              <li key={action}>
                <code>{action}</code> × {count}
              </li>
            ))}
          </ul>
        </>
      )}
    </>
  );
}

function sendRevocation(request: RequestOf<"delete", "/api/keys/{id}">) {
  return api.delete("/api/keys/{id}", request).catch((error) => {
    throw hasErrorCode(error, "LAST_HOLDER") ? new LocalizedError(messages.lastCredential) : error;
  });
}

async function revokeLeakedKey(id: string) {
  const preview = await api.get("/api/keys/{id}/leak-preview", { id });
  const isConfirmed = await confirmAction({
    title: messages.disableAll,
    message: <LeakPreview {...preview} />,
    confirmLabel: messages.disableAll,
    run: () => sendRevocation({ id, leaked: true }),
  });
  if (!isConfirmed) throw new LocalizedError(shared.nothingChanged);
}

export function revokeKey({ id, name }: Schemas["KeyView"]) {
  const options = [
    { value: "yes", label: messages.leaked },
    { value: "no", label: messages.notLeaked },
  ];
  return openFormDialog({
    title: shared.revokeTitle({ name }),
    description: messages.revokeMessage,
    submitLabel: shared.revoke,
    isDestructive: true,
    draftKey: null,
    initialValues: { hasLeaked: "" },
    renderFields: (form) => (
      <SelectField {...form.bind("hasLeaked")} label={messages.hasLeaked} options={options} required />
    ),
    submit: ({ hasLeaked }) => (hasLeaked === "yes" ? revokeLeakedKey(id) : sendRevocation({ id, madeKeys: "KEEP" })),
  });
}
