import { Library } from "lucide-react";
import { Link } from "react-router";
import { api } from "@/api/client";
import {
  Badge,
  CodeField,
  EmptyState,
  LinkButton,
  NameField,
  navigateTo,
  openFormDialog,
  PagedContent,
  PageHeader,
  ScopeField,
  SearchInput,
  TextAreaField,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { hasRole } from "@/session/permissions";
import { decodeScope, getDefaultScope, useScopes } from "@/session/scopes";
import { AddButton } from "../shared/controls";
import { type Base, getBaseRoute } from "./base";
import { messages } from "./messages";

const suggestCode = (name: string) => (name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-").slice(0, 64);

export async function openNewBaseDialog(): Promise<Base | undefined> {
  const outcome = await openFormDialog({
    title: messages.newBase,
    submitLabel: common.create,
    draftKey: "base:new",
    initialValues: { name: "", code: null as string | null, description: "", scope: getDefaultScope("EDITOR") },
    submit: ({ scope, code, ...values }) =>
      api.post("/ai/knowledge/kb", { ...values, code: code ?? suggestCode(values.name), ...decodeScope(scope) }),
    renderFields: (form) => (
      <>
        <NameField {...form.bind("name")} />
        <CodeField {...form.bind("code")} value={form.values.code ?? suggestCode(form.values.name)} />
        <TextAreaField {...form.bind("description")} label={common.description} />
        <ScopeField {...form.bind("scope")} minimumRole="EDITOR" />
      </>
    ),
  });
  return outcome?.result;
}

async function createAndOpenBase() {
  const base = await openNewBaseDialog();
  if (base) navigateTo(getBaseRoute(base.code));
}

export function BaseListPage() {
  const [query, setQuery] = useSearchParam("query");
  const list = usePagedList("/ai/knowledge/kb", { query: query || undefined });
  const scopes = useScopes();
  const isEditor = hasRole("EDITOR");
  const emptyState = (
    <EmptyState icon={Library} message={isEditor ? messages.noBasesForEditor : messages.noBasesForViewer}>
      {isEditor && <LinkButton to="/start">{messages.getStarted}</LinkButton>}
    </EmptyState>
  );
  return (
    <>
      <PageHeader
        title={messages.title}
        description={messages.description}
        actions={
          <>
            <SearchInput value={query} onChange={setQuery} />
            {isEditor && <AddButton label={messages.newBase} onClick={createAndOpenBase} />}
          </>
        }
      />
      <PagedContent list={list} empty={emptyState} isFiltered={query !== ""}>
        {(bases) => (
          <div className="tiles">
            {bases.map((base) => (
              <Link key={base.id} className="card stack compact" to={getBaseRoute(base.code)}>
                <h2>{base.name}</h2>
                <p className="muted">{base.description || base.code}</p>
                <div className="row">
                  <Badge>{scopes.getLabel(base.ownership)}</Badge>
                  {base.accessMode === "FILE_GRANTS" && <Badge tone="info">{messages.fileGrants}</Badge>}
                  {base.status !== "ACTIVE" && <Badge tone="warning">{messages.searchIsOff}</Badge>}
                </div>
              </Link>
            ))}
          </div>
        )}
      </PagedContent>
    </>
  );
}
