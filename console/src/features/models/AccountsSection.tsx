import { api, fetchAllItems } from "@/api/client";
import { useAllItems, useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import {
  Detail,
  type FormState,
  NameField,
  openEditDialog,
  openFormDialog,
  PagedTable,
  Section,
  SelectField,
  TextField,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { hasRole, TENANT_SCOPE } from "@/session/permissions";
import { AddButton, buildDeleteAction, EnabledBadge, toNamedOptions } from "../shared/controls";
import { shared } from "../shared/messages";
import { buildBreakingAction } from "./dependents";
import { messages } from "./messages";

type Account = Schemas["AccountView"];
type Provider = Schemas["ProviderView"];

const NEW_ACCOUNT = { name: "", provider: "", baseUrl: "", apiKey: "", apiVersion: "" };
const VERSIONED_PROVIDERS = /^(azure|anthropic)/;

const canSetUrls = () => hasRole("ADMIN", TENANT_SCOPE);

function toRequest({ baseUrl, apiKey, apiVersion, ...fields }: typeof NEW_ACCOUNT) {
  return {
    ...fields,
    baseUrl: baseUrl.trim() || null,
    apiKey: apiKey || undefined,
    apiVersion: apiVersion.trim() || null,
  };
}

function AccountFields({
  form,
  providers,
  account,
}: {
  form: FormState<typeof NEW_ACCOUNT>;
  providers: Provider[];
  account?: Account;
}) {
  const defaultUrl = providers.find(({ id }) => id === form.values.provider)?.baseUrl;
  return (
    <>
      <NameField {...form.bind("name")} />
      <SelectField
        {...form.bind("provider")}
        label={messages.provider}
        options={toNamedOptions(providers.filter(({ baseUrl }) => account || baseUrl || canSetUrls()))}
        disabled={!!account}
        required
      />
      {canSetUrls() && (
        <TextField
          {...form.bind("baseUrl")}
          label={messages.baseUrl}
          hint={defaultUrl && !account && messages.baseUrlHint}
          placeholder={defaultUrl ?? undefined}
          type="url"
          required={!defaultUrl || !!account}
        />
      )}
      <TextField
        {...form.bind("apiKey")}
        label={messages.apiKey}
        hint={account?.apiKey && messages.keepKeyHint}
        type="password"
      />
      {VERSIONED_PROVIDERS.test(form.values.provider) && (
        <TextField {...form.bind("apiVersion")} label={messages.apiVersion} />
      )}
    </>
  );
}

/** Resolves to the new account, or to undefined if the dialog was dismissed. */
export async function createAccount(provider = ""): Promise<Account | undefined> {
  const { items: providers } = await api.get("/api/models/providers", {});
  const outcome = await openFormDialog({
    title: messages.addAccount,
    draftKey: "new-account",
    initialValues: { ...NEW_ACCOUNT, provider: providers.some(({ id }) => id === provider) ? provider : "" },
    submit: (values) => api.post("/api/models/accounts", toRequest(values)),
    renderFields: (form) => <AccountFields form={form} providers={providers} />,
  });
  return outcome?.result;
}

function editAccount({ id, name }: Account, providers: Provider[]) {
  return openEditDialog<Account, typeof NEW_ACCOUNT>({
    title: shared.editTitle({ name }),
    draftKey: `account:${id}`,
    load: () => api.get("/api/models/accounts/{id}", { id }),
    getFormOptions: ({ name, provider, baseUrl, apiVersion, revision }) => ({
      initialValues: { name, provider, baseUrl, apiKey: "", apiVersion: apiVersion ?? "" },
      revision,
      submit: (values, context) =>
        api.put("/api/models/accounts/{id}", { ...toRequest(values), id, revision: context.revision }),
    }),
    renderFields: (form, account) => <AccountFields form={form} providers={providers} account={account} />,
  });
}

export const fetchAccounts = () => fetchAllItems("/api/models/accounts", {});

export function AccountsSection() {
  const list = usePagedList("/api/models/accounts", {});
  const providers = useApi("/api/models/providers", {}).data?.items ?? [];
  const instances = useAllItems("/api/models/instances", {}).data;
  function listActions(account: Account) {
    const { id, name, provider, revision, enabled } = account;
    const instanceIds = instances?.filter(({ accountId }) => accountId === id).map((instance) => instance.id);
    const toggle = () => api.put("/api/models/accounts/{id}", { id, name, provider, revision, enabled: !enabled });
    return [
      { label: common.edit, run: () => editAccount(account, providers) },
      !enabled && { label: common.enable, run: toggle },
      enabled && instanceIds && buildBreakingAction(common.disable, shared.disableTitle({ name }), instanceIds, toggle),
      instanceIds?.length === 0 &&
        buildDeleteAction(name, messages.deleteAccount, () => api.delete("/api/models/accounts/{id}", { id })),
    ];
  }
  return (
    <Section
      title={messages.accounts}
      description={messages.accountsHint}
      actions={<AddButton label={messages.addAccount} onClick={() => createAccount()} />}
    >
      <PagedTable
        list={list}
        label={messages.accounts}
        empty={messages.noAccounts}
        columns={[
          { header: common.name, render: ({ name, baseUrl }) => <Detail note={baseUrl}>{name}</Detail> },
          {
            header: messages.provider,
            render: ({ provider }) => providers.find(({ id }) => id === provider)?.name ?? provider,
          },
          { header: common.status, render: ({ enabled }) => <EnabledBadge isEnabled={enabled} /> },
        ]}
        getName={({ name }) => name}
        getActions={listActions}
      />
    </Section>
  );
}
