import { CircleUser } from "lucide-react";
import { api } from "@/api/client";
import { hasErrorCode, LocalizedError } from "@/api/problem";
import {
  Button,
  Detail,
  openFormDialog,
  PagedTable,
  PageHeader,
  Properties,
  Section,
  showToast,
  TextField,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, joinItems } from "@/i18n/format";
import { useScopes } from "@/session/scopes";
import { getCaller, loadSession } from "@/session/session";
import type { Feature } from "@/shell/feature";
import { KeysSection } from "../keys/KeysSection";
import { rightNames, roleNames, shared } from "../shared/messages";
import { messages } from "./messages";

function setPassword() {
  return openFormDialog({
    title: messages.setPassword,
    draftKey: null,
    initialValues: { currentPassword: "", newPassword: "" },
    async submit(values) {
      await api.put("/api/me/password", values).catch((error) => {
        throw hasErrorCode(error, "FORBIDDEN") ? new LocalizedError(messages.wrongPassword, "currentPassword") : error;
      });
      showToast(common.saved);
      await loadSession();
    },
    renderFields: (form) => (
      <>
        {getCaller().user?.hasPassword && (
          <TextField
            {...form.bind("currentPassword")}
            label={messages.currentPassword}
            type="password"
            autoComplete="current-password"
            required
          />
        )}
        <TextField
          {...form.bind("newPassword")}
          label={messages.newPassword}
          hint={messages.passwordHint}
          type="password"
          minLength={12}
          required
        />
      </>
    ),
  });
}

function SignInsSection() {
  const list = usePagedList("/api/me/sign-ins", {});
  const currentId = getCaller().credential.id;
  return (
    <Section title={messages.browsers}>
      <PagedTable
        list={list}
        label={messages.browsers}
        empty={common.none}
        columns={[
          {
            header: messages.signedIn,
            render: ({ id, createdAt }) => (
              <Detail note={id === currentId && messages.thisBrowser}>{formatDateTime(createdAt)}</Detail>
            ),
          },
          { header: shared.lastUsed, render: (signIn) => formatDateTime(signIn.lastUsedAt) },
        ]}
        getActions={({ id, createdAt }) => [
          id !== currentId && {
            label: messages.signOut,
            confirm: {
              title: messages.signOutTitle,
              message: messages.signOutMessage({ time: formatDateTime(createdAt) }),
            },
            run: () => api.delete("/api/me/sign-ins/{id}", { id }),
          },
        ]}
      />
    </Section>
  );
}

function AccountPage() {
  const { user, tenant, roles, rights } = getCaller();
  const scopes = useScopes();
  const roleLabels = roles.map((binding) => `${roleNames[binding.role]} · ${scopes.getLabel(binding)}`);
  return (
    <>
      <PageHeader
        title={messages.account}
        actions={!user?.issuer && <Button onClick={setPassword}>{messages.setPassword}</Button>}
      />
      <Section title={user?.name ?? ""}>
        <Properties
          entries={[
            [messages.username, user?.username],
            [messages.tenantCode, tenant.code],
            [messages.roles, joinItems(roleLabels) || messages.noRole],
            [messages.rights, joinItems(rights.map((right) => rightNames[right])) || common.none],
          ]}
        />
      </Section>
      <KeysSection />
      <SignInsSection />
    </>
  );
}

export const accountFeature: Feature = {
  path: "account",
  Component: AccountPage,
  getLabel: () => messages.account,
  icon: CircleUser,
  section: "manage",
};
