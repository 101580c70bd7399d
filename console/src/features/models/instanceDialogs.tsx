import { api } from "@/api/client";
import { Problem } from "@/api/problem";
import { useAllItems, useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import {
  Disclosure,
  type FormState,
  NameField,
  NumberField,
  openEditDialog,
  openFormDialog,
  ScopeField,
  SelectField,
  showToast,
  TextField,
} from "@/components";
import { common } from "@/i18n/common";
import { hasRole, TENANT_SCOPE } from "@/session/permissions";
import { decodeScope, encodeScope, getDefaultScope } from "@/session/scopes";
import { toNamedOptions, toOptions } from "../shared/controls";
import { shared } from "../shared/messages";
import { createAccount, fetchAccounts } from "./AccountsSection";
import { messages, modelTypeNames } from "./messages";

type Instance = Schemas["InstanceView"];

const NEW_INSTANCE = {
  name: "",
  accountId: "",
  type: "CHAT" as Schemas["ModelType"],
  model: "",
  scope: "",
  inputPrice: null as number | null,
  outputPrice: null as number | null,
  contextTokens: null as number | null,
  maxConcurrency: 32 as number | null,
  timeoutSeconds: 120 as number | null,
};

type InstanceValues = typeof NEW_INSTANCE;

function InstanceFields({ form, isNew }: { form: FormState<InstanceValues>; isNew: boolean }) {
  const { type } = form.values;
  const providers = useApi("/api/models/providers", {}).data?.items ?? [];
  const accounts = useAllItems("/api/models/accounts", {}).data?.filter(({ provider }) =>
    providers.some(({ id, types }) => id === provider && types.includes(type)),
  );
  const isFixed = !isNew && type === "EMBEDDING";
  return (
    <>
      <NameField {...form.bind("name")} />
      {isNew && <SelectField {...form.bind("type")} label={common.type} options={toOptions(modelTypeNames)} />}
      <SelectField
        {...form.bind("accountId")}
        value={accounts?.some(({ id }) => id === form.values.accountId) ? form.values.accountId : ""}
        label={messages.account}
        options={toNamedOptions(accounts)}
        disabled={isFixed}
        required
      />
      <TextField
        {...form.bind("model")}
        label={messages.modelName}
        hint={isFixed && messages.fixedForEmbedding}
        disabled={isFixed}
        maxLength={300}
        required
      />
      {hasRole("VIEWER") && <ScopeField {...form.bind("scope")} minimumRole="VIEWER" />}
      <Disclosure title={messages.advanced}>
        <NumberField {...form.bind("inputPrice")} label={messages.inputPrice} min={0} step="any" />
        {type === "CHAT" && (
          <>
            <NumberField {...form.bind("outputPrice")} label={messages.outputPrice} min={0} step="any" />
            <NumberField
              {...form.bind("contextTokens")}
              label={messages.contextTokens}
              hint={messages.contextTokensHint}
              min={16}
            />
          </>
        )}
        <NumberField {...form.bind("maxConcurrency")} label={messages.maxConcurrency} min={1} max={1000} required />
        <NumberField
          {...form.bind("timeoutSeconds")}
          label={messages.timeoutSeconds}
          min={1}
          max={590}
          step="any"
          required
        />
      </Disclosure>
    </>
  );
}

/** Converts the edited fields. An emptied price stays null, which clears it. */
function toSettings({ scope: _, maxConcurrency, timeoutSeconds, ...changes }: Partial<InstanceValues>) {
  return { ...changes, maxConcurrency: maxConcurrency ?? undefined, timeoutSeconds: timeoutSeconds ?? undefined };
}

export async function probeInstance(id: string) {
  const { state, detail } = await api.post("/api/models/instances/{id}/probe", { id });
  if (state === "FAILED") throw new Problem({ code: "PROVIDER_REPLY_MISSING", detail: detail ?? "" });
  showToast(messages.probePassed);
}

/** Adds a model and tests it. Without a suitable account, it asks for one first. */
export async function createInstance(template?: Schemas["TemplateView"]) {
  const accounts = await fetchAccounts();
  const account =
    accounts.find(({ provider }) => provider === template?.provider) ??
    accounts[0] ??
    (await createAccount(template?.provider));
  if (!account) return;
  const { inputPrice = null, outputPrice = null, contextTokens = null } = template?.defaults ?? {};
  const outcome = await openFormDialog({
    title: messages.addModel,
    draftKey: `new-instance:${template?.id}`,
    initialValues: {
      ...NEW_INSTANCE,
      ...(template && { name: template.name, type: template.type, model: template.model }),
      ...{ inputPrice, outputPrice, contextTokens },
      accountId: account.id,
      scope: getDefaultScope("VIEWER"),
    },
    submit: (values) =>
      api.post("/api/models/instances", {
        ...toSettings(values),
        ...decodeScope(values.scope),
        name: values.name,
        accountId: values.accountId,
        templateId: template?.id,
      }),
    renderFields: (form) => <InstanceFields form={form} isNew />,
  });
  return outcome?.result;
}

export function editInstance({ id, name }: Instance) {
  return openEditDialog<Instance, InstanceValues>({
    title: shared.editTitle({ name }),
    draftKey: `instance:${id}`,
    load: () => api.get("/api/models/instances/{id}", { id }),
    getFormOptions: (instance) => ({
      initialValues: {
        ...instance,
        accountId: instance.accountId ?? "",
        scope: encodeScope(instance.ownership ?? TENANT_SCOPE),
      },
      revision: instance.revision,
      async submit(_, { changes, revision }) {
        const saved = await api.put("/api/models/instances/{id}", { ...toSettings(changes), id, revision });
        if (changes.scope === undefined) return;
        await api.post("/api/models/instances/{id}/move", {
          id,
          revision: saved.revision,
          ...decodeScope(changes.scope),
        });
      },
    }),
    renderFields: (form) => <InstanceFields form={form} isNew={false} />,
  });
}
