import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  Disclosure,
  Notice,
  type Option,
  openDialog,
  openFormDialog,
  PagedTable,
  Properties,
  Section,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { shared } from "../shared/messages";
import { addUnavailable, type Choices, findUnavailableField } from "./choices";
import { type Definition, toValues } from "./definition";
import { messages } from "./messages";

function formatChoices(options: Option[], values: string[]): string {
  return addUnavailable(options, values)
    .filter(({ value }) => values.includes(value))
    .map(({ label }) => label)
    .join(", ");
}

/** Lists the settings that a restore copies, as text. */
function describeDefinition(definition: Definition, choices: Choices): [label: string, text: string][] {
  const values = toValues(definition);
  const formatFlag = (isSet: boolean) => (isSet ? common.yes : common.no);
  return [
    [common.name, values.name],
    [common.description, values.description],
    [messages.greeting, values.greeting],
    [messages.bases, formatChoices(choices.bases, values.bases)],
    [messages.indexes, formatChoices(choices.indexes, values.indexes)],
    [messages.recallsMemories, formatFlag(values.recallsMemories)],
    [messages.model, values.model ? formatChoices(choices.models, [values.model]) : messages.noModel],
    [messages.instructions, values.instructions],
    [messages.isToolLoop, formatFlag(values.isToolLoop)],
    [messages.allowsNoEvidence, formatFlag(values.allowsNoEvidence)],
    [messages.extractsMemories, formatFlag(values.extractMemories)],
    [messages.noEvidenceReply, values.noEvidenceReply],
  ];
}

function VersionPreview({
  definition,
  current,
  choices,
}: {
  definition: Definition;
  current: Definition;
  choices: Choices;
}) {
  const currentTexts = new Map(describeDefinition(current, choices));
  const changedBadge = <Badge tone="warning">{messages.changed}</Badge>;
  return (
    <>
      <Properties
        entries={describeDefinition(definition, choices).map(([label, text]) => [
          label,
          <>
            <span className="plain-text">{text || "–"}</span> {text !== currentTexts.get(label) && changedBadge}
          </>,
        ])}
      />
      <Disclosure title={messages.workflow}>
        <pre lang="en">{JSON.stringify(definition.workflow, null, 2)}</pre>
      </Disclosure>
    </>
  );
}

export function VersionsSection({
  agent,
  current,
  choices,
}: {
  agent: Schemas["AgentView"];
  current: Definition;
  choices: Choices;
}) {
  const agentCode = agent.code;
  const list = usePagedList("/ai/agents/{agentCode}/versions", { agentCode });
  function previewVersion({ version, definition }: Schemas["AgentVersionView"]) {
    const preview = <VersionPreview {...{ definition, current, choices }} />;
    const dialog = { title: messages.versionTitle({ version }), size: "wide" as const };
    if (findUnavailableField(toValues(definition), choices)) {
      const warning = <Notice tone="warning">{messages.cannotRestore}</Notice>;
      return openDialog({
        ...dialog,
        render: () => (
          <>
            {preview}
            {warning}
          </>
        ),
      });
    }
    return openFormDialog({
      ...dialog,
      description: (
        <>
          {preview}
          <Notice>{messages.restoreHint}</Notice>
        </>
      ),
      submitLabel: messages.restoreVersion,
      draftKey: null,
      initialValues: {},
      submit: () => api.post("/ai/agents/{agentCode}/restore", { agentCode, version, baseRevision: agent.revision }),
    });
  }
  return (
    <Section title={messages.versions}>
      <PagedTable
        list={list}
        label={messages.versions}
        empty={common.none}
        getKey={({ version }) => String(version)}
        columns={[
          {
            header: messages.version,
            render: ({ version }) => (
              <div className="row">
                {version}
                {version === agent.version && <Badge tone="success">{messages.current}</Badge>}
              </div>
            ),
          },
          { header: common.name, render: ({ definition }) => definition.name },
          { header: shared.time, render: ({ createdAt }) => formatDateTime(createdAt) },
        ]}
        getActions={(entry) => [
          entry.version !== agent.version && { label: messages.preview, run: () => previewVersion(entry) },
        ]}
      />
    </Section>
  );
}
