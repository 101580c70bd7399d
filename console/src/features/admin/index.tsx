import { Users } from "lucide-react";
import { PageHeader, RouteTabs } from "@/components";
import { hasRight, hasRole, TENANT_SCOPE } from "@/session/permissions";
import type { Feature } from "@/shell/feature";
import { WebhooksSection } from "../webhooks/WebhooksSection";
import { ApplicationsSection } from "./ApplicationsSection";
import { GroupsSection } from "./GroupsSection";
import { IdentityProviderTab } from "./IdentityProviderTab";
import { adminErrorMessages, messages, storageMessages } from "./messages";
import { RolesSection } from "./RolesSection";
import { ScopesTab } from "./ScopesTab";
import { StorageSection } from "./StorageSection";
import { TenantsSection } from "./TenantsSection";
import { UsersSection } from "./UsersSection";

function AdminPage() {
  const managesIdentities = hasRight("IDENTITY_MANAGE");
  return (
    <>
      <PageHeader title={messages.administration} />
      <RouteTabs
        basePath="/admin"
        tabs={[
          managesIdentities && { path: "users", label: messages.users, content: <UsersSection /> },
          managesIdentities && { path: "groups", label: messages.groups, content: <GroupsSection /> },
          hasRole("ADMIN") && { path: "roles", label: messages.roles, content: <RolesSection /> },
          hasRole("ADMIN") && { path: "scopes", label: messages.workspaces, content: <ScopesTab /> },
          managesIdentities && { path: "applications", label: messages.applications, content: <ApplicationsSection /> },
          managesIdentities && {
            path: "identity-provider",
            label: messages.identityProvider,
            content: <IdentityProviderTab />,
          },
          hasRole("ADMIN", TENANT_SCOPE) && {
            path: "webhooks",
            label: messages.webhooks,
            content: <WebhooksSection />,
          },
          hasRole("ADMIN", TENANT_SCOPE) && {
            path: "storage",
            label: storageMessages.title,
            content: <StorageSection />,
          },
          hasRight("INSTALLATION_MANAGE") && { path: "tenants", label: messages.tenants, content: <TenantsSection /> },
        ]}
      />
    </>
  );
}

export const adminFeature: Feature = {
  path: "admin",
  Component: AdminPage,
  getLabel: () => messages.administration,
  icon: Users,
  section: "manage",
  isAllowed: () => hasRole("ADMIN") || hasRight("IDENTITY_MANAGE", "INSTALLATION_MANAGE"),
  errorMessages: adminErrorMessages,
};
