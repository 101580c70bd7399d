import { Database } from "lucide-react";
import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  Detail,
  NameField,
  openDialog,
  openFormDialog,
  PagedTable,
  PageHeader,
  ScopeField,
  Section,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatNumber } from "@/i18n/format";
import { hasRole } from "@/session/permissions";
import { decodeScope, getDefaultScope, useScopes } from "@/session/scopes";
import type { Feature } from "@/shell/feature";
import { AddButton, buildDeleteAction } from "../shared/controls";
import { IndexTest } from "./IndexTest";
import { messages } from "./messages";
import { ResolversSection } from "./ResolversSection";
import { SyncKeysSection } from "./SyncKeysSection";

function createIndex() {
  return openFormDialog({
    title: messages.newIndex,
    submitLabel: common.create,
    draftKey: "new-index",
    initialValues: { name: "", scope: getDefaultScope("ADMIN") },
    submit: ({ name, scope }) => api.post("/api/business-indexes", { name, ...decodeScope(scope) }),
    renderFields: (form) => (
      <>
        <NameField {...form.bind("name")} />
        <ScopeField {...form.bind("scope")} minimumRole="ADMIN" />
      </>
    ),
  });
}

function listActions(index: Schemas["IndexView"]) {
  const { id, name, role, references } = index;
  return [
    {
      label: common.test,
      run: () =>
        openDialog({ title: messages.testTitle({ name }), size: "wide", render: () => <IndexTest index={index} /> }),
    },
    role === "ADMIN" && {
      label: messages.syncKeys,
      run: () => openDialog({ title: name, size: "wide", render: () => <SyncKeysSection indexId={id} /> }),
    },
    role === "ADMIN" &&
      buildDeleteAction(name, messages.deleteIndex({ count: references }), () =>
        api.delete("/api/business-indexes/{id}", { id }),
      ),
  ];
}

function IndexesPage() {
  const list = usePagedList(
    "/api/business-indexes",
    {},
    { pollWhile: ({ items }) => items.some((index) => index.vectorsPending) },
  );
  const scopes = useScopes();
  return (
    <>
      <PageHeader title={messages.businessIndexes} description={messages.description} />
      <Section
        title={messages.indexes}
        actions={hasRole("ADMIN") && <AddButton label={messages.newIndex} onClick={createIndex} />}
      >
        <PagedTable
          list={list}
          label={messages.indexes}
          empty={messages.noIndexes}
          columns={[
            { header: common.name, render: ({ id, name }) => <Detail note={id}>{name}</Detail> },
            { header: common.scope, render: ({ ownership }) => scopes.getLabel(ownership) },
            { header: messages.references, layout: "number", render: ({ references }) => formatNumber(references) },
            {
              header: common.status,
              render: ({ vectorsPending }) => (
                <Badge tone={vectorsPending ? "info" : "success"}>
                  {vectorsPending ? messages.processing : messages.ready}
                </Badge>
              ),
            },
          ]}
          getName={({ name }) => name}
          getActions={listActions}
        />
      </Section>
      {hasRole("ADMIN") && <ResolversSection />}
    </>
  );
}

export const indexesFeature: Feature = {
  path: "indexes",
  Component: IndexesPage,
  getLabel: () => messages.businessIndexes,
  icon: Database,
  section: "build",
  isAllowed: () => hasRole("VIEWER"),
};
