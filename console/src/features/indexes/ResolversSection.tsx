import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Detail,
  NumberField,
  openFormDialog,
  PagedTable,
  ScopeField,
  Section,
  showSecrets,
  TextField,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { hasRight } from "@/session/permissions";
import { decodeScope, encodeScope, getDefaultScope, useScopes } from "@/session/scopes";
import { PLATFORM_DOMAIN } from "../directory/directory";
import { DomainField } from "../directory/fields";
import { AddButton, buildDeleteAction } from "../shared/controls";
import { shared } from "../shared/messages";
import { messages } from "./messages";

type Resolver = Schemas["ResolverView"];

function showCredentials({ secret, ownership }: Schemas["ResolverWithSecret"]) {
  showSecrets({ [shared.secret]: secret, [messages.tenantId]: ownership.tenantId });
}

async function openResolverDialog(resolver?: Resolver) {
  const outcome = await openFormDialog({
    title: resolver ? shared.editTitle({ name: resolver.key }) : messages.register,
    draftKey: `resolver:${resolver?.id}`,
    initialValues: {
      key: "",
      url: resolver?.url ?? "",
      scope: resolver ? encodeScope(resolver.ownership) : getDefaultScope("ADMIN"),
      identityDomain: resolver?.identityDomain ?? PLATFORM_DOMAIN,
      timeoutSeconds: (resolver?.timeoutSeconds ?? 5) as number | null,
    },
    async submit({ key, url, scope, identityDomain, timeoutSeconds }, { changes }) {
      const settings = {
        url,
        identityDomain: identityDomain === PLATFORM_DOMAIN ? null : identityDomain,
        timeoutSeconds: timeoutSeconds ?? undefined,
      };
      if (!resolver) return api.post("/api/resolvers", { key, ...settings, ...decodeScope(scope) });
      await api.put("/api/resolvers/{id}", { id: resolver.id, ...settings });
      if (changes.scope) await api.post("/api/resolvers/{id}/move", { id: resolver.id, ...decodeScope(scope) });
    },
    renderFields: (form) => (
      <>
        {!resolver && (
          <TextField
            {...form.bind("key")}
            label={messages.resolverKey}
            hint={messages.keyHint}
            maxLength={64}
            required
          />
        )}
        <TextField {...form.bind("url")} label={shared.url} type="url" required />
        <ScopeField {...form.bind("scope")} minimumRole="ADMIN" />
        <DomainField
          {...form.bind("identityDomain")}
          label={messages.identityDomain}
          hint={messages.identityDomainHint}
        />
        <NumberField
          {...form.bind("timeoutSeconds")}
          label={messages.timeoutSeconds}
          min={0.1}
          max={30}
          step="any"
          required
        />
      </>
    ),
  });
  if (outcome?.result) showCredentials(outcome.result);
}

function listActions(resolver: Resolver) {
  const { id, key } = resolver;
  return [
    hasRight("MODEL_MANAGE") && { label: common.edit, run: () => openResolverDialog(resolver) },
    hasRight("MODEL_MANAGE") && {
      label: shared.newSecret,
      confirm: { title: shared.newSecretTitle({ name: key }), message: messages.replaceSecret },
      run: () => api.post("/api/resolvers/{id}/secret", { id }).then(showCredentials),
    },
    buildDeleteAction(key, messages.deleteResolver, () => api.delete("/api/resolvers/{id}", { id })),
  ];
}

export function ResolversSection() {
  const list = usePagedList("/api/resolvers", {});
  const scopes = useScopes();
  return (
    <Section
      title={messages.resolvers}
      description={messages.resolversHint}
      actions={hasRight("MODEL_MANAGE") && <AddButton label={messages.register} onClick={() => openResolverDialog()} />}
    >
      <PagedTable
        list={list}
        label={messages.resolvers}
        empty={messages.noResolvers}
        columns={[
          { header: messages.resolverKey, render: ({ key, url }) => <Detail note={url}>{key}</Detail> },
          { header: common.scope, render: ({ ownership }) => scopes.getLabel(ownership) },
        ]}
        getName={({ key }) => key}
        getActions={listActions}
      />
    </Section>
  );
}
