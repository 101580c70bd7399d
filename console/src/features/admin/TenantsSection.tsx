import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  CodeField,
  Detail,
  NameField,
  NumberField,
  openEditDialog,
  openFormDialog,
  PagedTable,
  Section,
  showSecrets,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatBytes, formatDateTime } from "@/i18n/format";
import { getCaller } from "@/session/session";
import { AddButton, buildRenameAction, buildToggleAction, EnabledBadge } from "../shared/controls";
import { messages, tenantMessages, userMessages } from "./messages";

const BYTES_PER_GIGABYTE = 1e9;

async function showHandOver({ code, adminUsername, apiKey, createdAt }: Schemas["FoundedTenant"]) {
  const values = {
    [tenantMessages.tenantCode]: code,
    [userMessages.username]: adminUsername,
    [tenantMessages.apiKey]: apiKey,
  };
  // The key is returned only once, so it is shown even if the link cannot be created.
  const link = await api
    .post("/api/me/sign-in-links", {}, { headers: { authorization: `Bearer ${apiKey}` }, isSignIn: true })
    .catch(() => undefined);
  if (!link) return void showSecrets(values, tenantMessages.handOverWithoutLink);
  const minutes = Math.round((Date.parse(link.expiresAt) - Date.parse(createdAt)) / 60_000);
  showSecrets(
    { ...values, [tenantMessages.signInLink]: link.url },
    tenantMessages.handOver({ minutes, time: formatDateTime(link.expiresAt) }),
  );
}

async function createTenant() {
  const outcome = await openFormDialog({
    title: tenantMessages.add,
    submitLabel: common.create,
    draftKey: "new-tenant",
    initialValues: { name: "", code: "" },
    submit: (values) => api.post("/api/tenants", values),
    renderFields: (form) => (
      <>
        <NameField {...form.bind("name")} />
        <CodeField {...form.bind("code")} />
      </>
    ),
  });
  if (outcome) await showHandOver(outcome.result);
}

function editQuota({ id, name }: Schemas["TenantView"]) {
  return openEditDialog<Schemas["StorageQuotaView"], { gigabytes: number | null }>({
    title: tenantMessages.quotaTitle({ name }),
    draftKey: `quota:${id}`,
    load: () => api.get("/api/tenants/{id}/storage-quota", { id }),
    getFormOptions: ({ maxBytes }) => ({
      initialValues: { gigabytes: maxBytes && maxBytes / BYTES_PER_GIGABYTE },
      submit: ({ gigabytes }) =>
        api.put("/api/tenants/{id}/storage-quota", {
          id,
          maxBytes: gigabytes && Math.round(gigabytes * BYTES_PER_GIGABYTE),
        }),
    }),
    renderFields: (form, { usedBytes }) => (
      <NumberField
        {...form.bind("gigabytes")}
        label={tenantMessages.quotaGigabytes}
        hint={tenantMessages.quotaHint({ size: formatBytes(usedBytes) })}
        min={0}
        max={1_000_000}
        step="any"
      />
    ),
  });
}

function listActions(tenant: Schemas["TenantView"]) {
  const { id, name, disabled } = tenant;
  return [
    buildRenameAction(tenant, (newName) => api.patch("/api/tenants/{id}", { id, name: newName })),
    { label: tenantMessages.quota, run: () => editQuota(tenant) },
    id !== getCaller().tenant.id &&
      buildToggleAction({ name, isEnabled: !disabled, message: tenantMessages.disable }, (isEnabled) =>
        api.patch("/api/tenants/{id}", { id, disabled: !isEnabled }),
      ),
  ];
}

export function TenantsSection() {
  const list = usePagedList("/api/tenants", {});
  return (
    <Section
      title={messages.tenants}
      description={tenantMessages.description}
      actions={<AddButton label={tenantMessages.add} onClick={createTenant} />}
    >
      <PagedTable
        list={list}
        label={messages.tenants}
        empty={common.none}
        columns={[
          { header: common.name, render: ({ name, code }) => <Detail note={code}>{name}</Detail> },
          { header: common.created, render: ({ createdAt }) => formatDateTime(createdAt) },
          { header: common.status, render: ({ disabled }) => <EnabledBadge isEnabled={!disabled} /> },
        ]}
        getName={({ name }) => name}
        getActions={listActions}
      />
    </Section>
  );
}
