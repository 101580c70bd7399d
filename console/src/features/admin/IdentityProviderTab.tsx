import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import {
  CopyField,
  NameField,
  Notice,
  openFormDialog,
  Properties,
  QueryView,
  Section,
  Statistics,
  showSecrets,
} from "@/components";
import { common } from "@/i18n/common";
import { formatNumber } from "@/i18n/format";
import { getCaller } from "@/session/session";
import { AddButton } from "../shared/controls";
import { providerMessages as messages } from "./messages";

const OIDC_VARIABLES = ["ISSUER", "CLIENT_ID", "CLIENT_SECRET", "TENANT"].map((name) => `CITEWELL_OIDC_${name}`);

async function createToken(scimUrl: string) {
  // With explicit limits, the key can neither set its owner's password nor sign in to the console.
  const { roles, rights } = getCaller();
  const outcome = await openFormDialog({
    title: messages.createToken,
    description: messages.createTokenMessage,
    submitLabel: common.create,
    draftKey: null,
    initialValues: { name: "SCIM" },
    submit: ({ name }) => api.post("/api/keys", { name, roles, rights }),
    renderFields: (form) => <NameField {...form.bind("name")} />,
  });
  if (outcome) showSecrets({ [messages.scimUrl]: scimUrl, [messages.token]: outcome.result.apiKey });
}

export function IdentityProviderTab() {
  const query = useApi("/api/identity-provider", {});
  return (
    <QueryView query={query}>
      {({ oidc, callbackUrl, scimUrl, provisionedUsers, provisionedGroups }) => (
        <>
          <Section title={messages.oidc} description={messages.oidcHint}>
            {oidc ? (
              <Properties
                entries={[
                  [messages.issuer, oidc.issuer],
                  [messages.clientId, oidc.clientId],
                  [messages.groupsClaim, oidc.groupsClaim],
                  [messages.externalIdClaim, oidc.externalIdClaim],
                  [messages.allowedDomains, oidc.allowedDomains.join(", ") || messages.anyDomain],
                ]}
              />
            ) : (
              <Notice>
                <p>{messages.notConfigured}</p>
                <p className="monospace">{OIDC_VARIABLES.join(", ")}</p>
              </Notice>
            )}
            <CopyField label={messages.callbackUrl} value={callbackUrl} />
          </Section>
          <Section
            title={messages.scim}
            description={messages.scimHint}
            actions={<AddButton label={messages.createToken} onClick={() => createToken(scimUrl)} />}
          >
            <CopyField label={messages.scimUrl} value={scimUrl} />
            <Statistics
              entries={[
                [messages.provisionedUsers, formatNumber(provisionedUsers)],
                [messages.provisionedGroups, formatNumber(provisionedGroups)],
              ]}
            />
          </Section>
        </>
      )}
    </QueryView>
  );
}
