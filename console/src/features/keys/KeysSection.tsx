import type { Schemas } from "@/api/types";
import { Detail, PagedTable, Section, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { formatDate, formatDateTime, joinItems } from "@/i18n/format";
import { useScopes } from "@/session/scopes";
import { AddButton } from "../shared/controls";
import { rightNames, roleNames, shared } from "../shared/messages";
import { createKey, revokeKey } from "./dialogs";
import { messages } from "./messages";

/** The keys of `userId`, by default the caller. */
export function KeysSection({ userId, canCreate = true }: { userId?: string; canCreate?: boolean }) {
  const list = usePagedList("/api/keys", { userId });
  const scopes = useScopes();
  function describeRoles({ roles, embedAppId }: Schemas["KeyView"]) {
    if (embedAppId) return messages.actsForApplication;
    if (!roles) return messages.unlimited;
    return joinItems(roles.map((limit) => `${roleNames[limit.role]} · ${scopes.getLabel(limit)}`)) || messages.noRole;
  }
  return (
    <Section
      title={messages.apiKeys}
      actions={canCreate && <AddButton label={messages.addKey} onClick={() => createKey(userId)} />}
    >
      <PagedTable
        list={list}
        label={messages.apiKeys}
        empty={messages.noKeys}
        columns={[
          { header: common.name, render: (key) => <Detail note={`…${key.hint}`}>{key.name}</Detail> },
          {
            header: messages.limitTo,
            render: (key) => (
              <Detail note={joinItems(key.rights?.map((right) => rightNames[right]) ?? [])}>
                {describeRoles(key)}
              </Detail>
            ),
          },
          { header: shared.lastUsed, layout: "nowrap", render: (key) => formatDateTime(key.lastUsedAt) },
          { header: shared.expires, layout: "nowrap", render: (key) => formatDate(key.expiresAt) },
        ]}
        getActions={(key) => [{ label: shared.revoke, run: () => revokeKey(key) }]}
      />
    </Section>
  );
}
