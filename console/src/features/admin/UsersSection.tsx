import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  CheckboxGroupField,
  Detail,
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
import { joinItems } from "@/i18n/format";
import { hasRole } from "@/session/permissions";
import { getCaller, loadSession } from "@/session/session";
import { formatEntry } from "../directory/directory";
import { listOwnRights } from "../keys/dialogs";
import { KeysSection } from "../keys/KeysSection";
import { AddButton, buildToggleAction, EnabledBadge } from "../shared/controls";
import { rightNames, shared } from "../shared/messages";
import { messages, roleMessages, userMessages } from "./messages";
import { assignRole } from "./RolesSection";

type User = Schemas["ListedUser"];

function openUserDialog(user?: User) {
  return openFormDialog({
    title: user ? shared.editTitle({ name: user.username }) : userMessages.addUser,
    draftKey: `user:${user?.id}`,
    initialValues: { username: "", name: user?.name ?? "", password: "", rights: user?.rights ?? [] },
    async submit({ username, name, password, rights }, { changes }) {
      const fields = { name: name.trim() || undefined, password: password || undefined };
      if (!user) return api.post("/api/users", { ...fields, username, rights });
      await api.patch("/api/users/{id}", { ...fields, id: user.id, rights: changes.rights });
      if (user.id === getCaller().user?.id) await loadSession();
    },
    renderFields: (form) => (
      <>
        {!user && <TextField {...form.bind("username")} label={userMessages.username} maxLength={200} required />}
        <TextField {...form.bind("name")} label={common.name} maxLength={200} required={!!user} />
        {!user?.issuer && (
          <TextField
            {...form.bind("password")}
            label={userMessages.newPassword}
            hint={userMessages.passwordHint}
            type="password"
            minLength={12}
          />
        )}
        <CheckboxGroupField {...form.bind("rights")} label={userMessages.rights} options={listOwnRights()} />
      </>
    ),
  });
}

function listActions(user: User) {
  const { id, name, mayChange, disabled } = user;
  const showKeys = () =>
    openDialog({ title: name, size: "wide", render: () => <KeysSection userId={id} canCreate={!disabled} /> });
  return [
    mayChange && { label: common.edit, run: () => openUserDialog(user) },
    hasRole("ADMIN") && {
      label: roleMessages.giveRole,
      run: () => assignRole("USER", { value: id, label: formatEntry(user) }),
    },
    mayChange && { label: userMessages.keys, run: showKeys },
    mayChange &&
      id !== getCaller().user?.id &&
      buildToggleAction({ name, isEnabled: !disabled, message: userMessages.disableUser }, (isEnabled) =>
        api.patch("/api/users/{id}", { id, disabled: !isEnabled }),
      ),
  ];
}

export function UsersSection() {
  const [query, setQuery] = useSearchParam("query");
  const list = usePagedList("/api/users", { query });
  return (
    <Section
      title={messages.users}
      description={userMessages.usersHint}
      actions={
        <>
          <SearchInput value={query} onChange={setQuery} />
          <AddButton label={userMessages.addUser} onClick={() => openUserDialog()} />
        </>
      }
    >
      <PagedTable
        list={list}
        label={messages.users}
        empty={common.none}
        isFiltered={query !== ""}
        columns={[
          { header: common.name, render: (user) => <Detail note={user.username}>{user.name}</Detail> },
          {
            header: userMessages.rights,
            render: (user) => (
              <div className="small long-cell">{joinItems(user.rights.map((right) => rightNames[right])) || "–"}</div>
            ),
          },
          {
            header: common.status,
            render: (user) => (
              <div className="row">
                <EnabledBadge isEnabled={!user.disabled} />
                {user.issuer && <Badge tone="info">{userMessages.singleSignOn}</Badge>}
                {user.provisioned && <Badge tone="info">{userMessages.provisioned}</Badge>}
              </div>
            ),
          },
        ]}
        getName={(user) => user.name}
        getActions={listActions}
      />
    </Section>
  );
}
