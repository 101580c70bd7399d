import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  type Option,
  openFormDialog,
  PagedTable,
  ScopeField,
  Section,
  SelectField,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import type { Role } from "@/session/permissions";
import { decodeScope, getDefaultScope, useScopes } from "@/session/scopes";
import { loadSession } from "@/session/session";
import { PLATFORM_DOMAIN, useAudienceNames } from "../directory/directory";
import { DirectoryField } from "../directory/fields";
import { AddButton, toOptions } from "../shared/controls";
import { roleNames, shared } from "../shared/messages";
import { messages, roleMessages } from "./messages";

export function assignRole(initialKind: "USER" | "GROUP" = "USER", initialHolder: Option | null = null) {
  return openFormDialog({
    title: roleMessages.giveRole,
    draftKey: null,
    initialValues: {
      kind: initialKind,
      holder: initialHolder,
      role: "VIEWER" as Role,
      scope: getDefaultScope("ADMIN"),
    },
    async submit({ kind, holder, role, scope }) {
      const assignee = kind === "USER" ? { userId: holder?.value } : { groupId: holder?.value };
      await api.post("/api/roles", { role, ...assignee, ...decodeScope(scope) });
      await loadSession();
    },
    renderFields: (form) => (
      <>
        <SelectField
          {...form.bind("kind")}
          label={roleMessages.giveTo}
          options={toOptions({ USER: shared.user, GROUP: shared.group })}
          onChange={(kind) => form.setValues({ kind, holder: null })}
        />
        <DirectoryField key={form.values.kind} kind={form.values.kind} {...form.bind("holder")} />
        <SelectField
          {...form.bind("role")}
          label={roleMessages.role}
          hint={roleMessages.replacesRole}
          options={toOptions(roleNames)}
        />
        <ScopeField {...form.bind("scope")} minimumRole="ADMIN" />
      </>
    ),
  });
}

const toAudience = ({ userId, groupId }: Schemas["RoleView"]) => ({
  domain: PLATFORM_DOMAIN,
  subject: userId,
  group: groupId,
});

const isTenantAdmin = ({ role, workspaceId }: Schemas["RoleView"]) => role === "ADMIN" && !workspaceId;

export function RolesSection() {
  const list = usePagedList("/api/roles", {});
  const describeAudience = useAudienceNames(list.items.map(toAudience));
  const scopes = useScopes();
  const isOnlyPage = !list.goToPrevious && !list.goToNext;
  const hasOneTenantAdmin = isOnlyPage && list.items.filter(isTenantAdmin).length === 1;
  return (
    <Section
      title={messages.roles}
      description={roleMessages.rolesHint}
      actions={<AddButton label={roleMessages.giveRole} onClick={() => assignRole()} />}
    >
      <PagedTable
        list={list}
        label={messages.roles}
        empty={roleMessages.noRoles}
        columns={[
          { header: roleMessages.holder, render: (assignment) => describeAudience(toAudience(assignment)) },
          { header: roleMessages.role, render: ({ role }) => <Badge>{roleNames[role]}</Badge> },
          { header: common.scope, render: scopes.getLabel },
        ]}
        getActions={(assignment) => [
          !(hasOneTenantAdmin && isTenantAdmin(assignment)) && {
            label: shared.revoke,
            confirm: {
              title: roleMessages.revokeRoleTitle,
              message: roleMessages.revokeRole({
                name: describeAudience(toAudience(assignment)),
                role: roleNames[assignment.role],
                scope: scopes.getLabel(assignment),
              }),
            },
            run: () => api.delete("/api/roles/{id}", { id: assignment.id }).then(loadSession),
          },
        ]}
      />
    </Section>
  );
}
