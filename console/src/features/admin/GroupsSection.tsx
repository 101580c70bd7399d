import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  Detail,
  NameField,
  type Option,
  openDialog,
  openFormDialog,
  PagedTable,
  SearchInput,
  Section,
  TextField,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { hasRole } from "@/session/permissions";
import { DirectoryField } from "../directory/fields";
import { AddButton, buildDeleteAction } from "../shared/controls";
import { shared } from "../shared/messages";
import { messages, roleMessages, userMessages } from "./messages";
import { assignRole } from "./RolesSection";

type Group = Schemas["ListedGroup"];

function openGroupDialog(group?: Group) {
  return openFormDialog({
    title: group ? shared.editTitle({ name: group.name }) : userMessages.addGroup,
    draftKey: `group:${group?.id}`,
    initialValues: { name: group?.name ?? "", providerGroup: group?.providerGroup ?? "" },
    submit({ name, providerGroup }) {
      const fields = { name, providerGroup: providerGroup.trim() || null };
      return group ? api.patch("/api/groups/{id}", { id: group.id, ...fields }) : api.post("/api/groups", fields);
    },
    renderFields: (form) => (
      <>
        <NameField {...form.bind("name")} />
        <TextField
          {...form.bind("providerGroup")}
          label={userMessages.providerGroup}
          hint={userMessages.providerGroupHint}
          maxLength={200}
        />
      </>
    ),
  });
}

function MembersSection({ group: { id, name, mayChange } }: { group: Group }) {
  const list = usePagedList("/api/users", { groupId: id });
  const addMember = () =>
    openFormDialog({
      title: userMessages.addMember,
      submitLabel: common.add,
      draftKey: null,
      initialValues: { user: null as Option | null },
      submit: ({ user }) => api.put("/api/groups/{id}/members/{userId}", { id, userId: user?.value ?? "" }),
      renderFields: (form) => <DirectoryField kind="USER" {...form.bind("user")} />,
    });
  return (
    <Section
      title={userMessages.members}
      actions={mayChange && <AddButton label={userMessages.addMember} onClick={addMember} />}
    >
      <PagedTable
        list={list}
        label={userMessages.members}
        empty={userMessages.noMembers}
        columns={[{ header: common.name, render: (user) => <Detail note={user.username}>{user.name}</Detail> }]}
        getActions={(user) => [
          mayChange && {
            label: common.remove,
            confirm: {
              title: userMessages.removeMemberTitle({ name: user.name }),
              message: userMessages.removeMember({ group: name }),
            },
            run: () => api.delete("/api/groups/{id}/members/{userId}", { id, userId: user.id }),
          },
        ]}
      />
    </Section>
  );
}

function listActions(group: Group) {
  const { id, name, mayChange } = group;
  return [
    {
      label: userMessages.members,
      run: () => openDialog({ title: name, size: "wide", render: () => <MembersSection group={group} /> }),
    },
    hasRole("ADMIN") && { label: roleMessages.giveRole, run: () => assignRole("GROUP", { value: id, label: name }) },
    mayChange && { label: common.edit, run: () => openGroupDialog(group) },
    mayChange && buildDeleteAction(name, userMessages.deleteGroup, () => api.delete("/api/groups/{id}", { id })),
  ];
}

export function GroupsSection() {
  const [query, setQuery] = useSearchParam("query");
  const list = usePagedList("/api/groups", { query });
  return (
    <Section
      title={messages.groups}
      actions={
        <>
          <SearchInput value={query} onChange={setQuery} />
          <AddButton label={userMessages.addGroup} onClick={() => openGroupDialog()} />
        </>
      }
    >
      <PagedTable
        list={list}
        label={messages.groups}
        empty={userMessages.noGroups}
        isFiltered={query !== ""}
        columns={[
          {
            header: common.name,
            render: (group) => (
              <div className="row">
                {group.name}
                {group.provisioned && <Badge tone="info">{userMessages.provisioned}</Badge>}
              </div>
            ),
          },
          { header: userMessages.providerGroup, render: (group) => group.providerGroup ?? "–" },
        ]}
        getName={(group) => group.name}
        getActions={listActions}
      />
    </Section>
  );
}
