import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  CheckboxField,
  Detail,
  navigateTo,
  openFormDialog,
  PagedTable,
  SearchInput,
  Section,
  SelectField,
  TextField,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { hasRight, hasRole, TENANT_SCOPE } from "@/session/permissions";
import { AddButton, buildDeleteAction, toOptions } from "../shared/controls";
import { createInstance, probeInstance } from "./instanceDialogs";
import { catalogMessages, messages, modelTypeNames } from "./messages";
import { StateBadge } from "./StateBadge";

const SOURCE_NAMES = { "models.dev": "models.dev", openrouter: "OpenRouter" };

const getSourceName = ({ kind }: Schemas["SourceView"]) => (kind === "account" ? messages.account : SOURCE_NAMES[kind]);

function createSource() {
  return openFormDialog({
    title: catalogMessages.addSource,
    draftKey: "new-catalog-source",
    initialValues: { kind: "models.dev" as keyof typeof SOURCE_NAMES, url: "", daily: false },
    submit: ({ url, ...fields }) =>
      api.post("/api/models/catalog-sources", { ...fields, url: url.trim() || undefined }),
    renderFields: (form) => (
      <>
        <SelectField {...form.bind("kind")} label={catalogMessages.source} options={toOptions(SOURCE_NAMES)} />
        {hasRole("ADMIN", TENANT_SCOPE) && (
          <TextField {...form.bind("url")} label={catalogMessages.mirrorUrl} type="url" />
        )}
        <CheckboxField {...form.bind("daily")} label={catalogMessages.daily} />
      </>
    ),
  });
}

function SourcesSection() {
  const list = usePagedList(
    "/api/models/catalog-sources",
    {},
    { pollWhile: ({ items }) => items.some(({ state }) => state === "RUNNING") },
  );
  return (
    <Section
      title={catalogMessages.sources}
      description={catalogMessages.sourcesHint}
      actions={<AddButton label={catalogMessages.addSource} onClick={createSource} />}
    >
      <PagedTable
        list={list}
        label={catalogMessages.sources}
        empty={catalogMessages.noSources}
        columns={[
          {
            header: catalogMessages.source,
            render: (source) => <Detail note={source.url}>{getSourceName(source)}</Detail>,
          },
          { header: common.status, render: ({ state, detail }) => <StateBadge state={state} detail={detail} /> },
          { header: catalogMessages.published, render: ({ publishedAt }) => formatDateTime(publishedAt) },
        ]}
        getActions={(source) => [
          {
            label: catalogMessages.sync,
            run: () => api.post("/api/models/catalog-sources/{id}/sync", { id: source.id }),
          },
          buildDeleteAction(getSourceName(source), catalogMessages.deleteSource, () =>
            api.delete("/api/models/catalog-sources/{id}", { id: source.id }),
          ),
        ]}
      />
    </Section>
  );
}

async function createFromTemplate(template: Schemas["TemplateView"]) {
  const instance = await createInstance(template);
  if (!instance) return;
  navigateTo("/models/instances");
  await probeInstance(instance.id);
}

function TemplatesSection() {
  const [query, setQuery] = useSearchParam("query");
  const list = usePagedList("/api/models/templates", { query });
  return (
    <Section title={catalogMessages.templates} actions={<SearchInput value={query} onChange={setQuery} />}>
      <PagedTable
        list={list}
        label={catalogMessages.templates}
        empty={common.none}
        isFiltered={query !== ""}
        columns={[
          { header: common.name, render: ({ name, model }) => <Detail note={model !== name && model}>{name}</Detail> },
          { header: messages.provider, render: ({ provider }) => provider },
          { header: common.type, render: ({ type }) => modelTypeNames[type] },
          { header: common.status, render: ({ state }) => <StateBadge state={state} /> },
        ]}
        getActions={(template) => [
          hasRight("MODEL_MANAGE") &&
            template.provider !== "local" && { label: catalogMessages.use, run: () => createFromTemplate(template) },
        ]}
      />
    </Section>
  );
}

export function CatalogTab() {
  return (
    <>
      {hasRight("MODEL_MANAGE") && <SourcesSection />}
      <TemplatesSection />
    </>
  );
}
