import { api } from "@/api/client";
import { LocalizedError } from "@/api/problem";
import type { Schemas } from "@/api/types";
import {
  buildRoute,
  CheckboxField,
  CheckboxGroupField,
  CodeField,
  Form,
  NameField,
  navigateTo,
  ScopeField,
  Section,
  SelectField,
  showToast,
  TextAreaField,
  useForm,
} from "@/components";
import { common } from "@/i18n/common";
import { decodeScope, getDefaultScope } from "@/session/scopes";
import { shared } from "../shared/messages";
import { CallersField } from "./CallersField";
import { addUnavailable, type Choices, findUnavailableField } from "./choices";
import { type AgentValues, NEW_AGENT, toDefinition, toValues } from "./definition";
import { messages } from "./messages";

/** Checks the server's rules in advance, so that an error is in the form's own words. */
function validateValues(values: AgentValues, choices: Choices) {
  const { model, bases, indexes, recallsMemories } = values;
  const field = findUnavailableField(values, choices);
  if (field)
    throw new LocalizedError(field === "model" ? messages.chooseAnotherModel : messages.removeUnavailable, field);
  if (model && values.isToolLoop && indexes.length > 0)
    throw new LocalizedError(messages.indexesNeedSearch, "isToolLoop");
  const needsSource = !model || !(values.isToolLoop || values.allowsNoEvidence);
  if (needsSource && bases.length + indexes.length === 0 && !recallsMemories)
    throw new LocalizedError(messages.sourceRequired, "bases");
}

export function AgentForm({ agent, choices }: { agent?: Schemas["AgentView"]; choices: Choices }) {
  const stored = agent?.definition ?? undefined;
  const initialValues = stored ? toValues(stored) : { ...NEW_AGENT, scope: getDefaultScope("EDITOR") };
  const form = useForm({
    draftKey: `agent:${agent?.code ?? ""}`,
    initialValues,
    revision: agent?.revision,
    async submit(values, { revision }) {
      validateValues(values, choices);
      const definition = toDefinition(values, stored);
      return agent
        ? api.put("/ai/agents/{agentCode}", { agentCode: agent.code, baseRevision: revision, definition })
        : api.post("/ai/agents", { ...definition, ...decodeScope(values.scope), code: values.code });
    },
    onSuccess({ code }) {
      showToast(common.saved);
      if (!agent) navigateTo(buildRoute`/agents/edit/${code}`, { replace: true });
    },
  });
  const { model, bases, indexes } = form.values;
  const indexOptions = addUnavailable(choices.indexes, indexes);
  return (
    <Form form={form} submitLabel={agent ? undefined : common.create}>
      <Section title={messages.definition}>
        <div className="columns">
          <NameField {...form.bind("name")} />
          {!agent && <CodeField {...form.bind("code")} />}
          {!agent && <ScopeField {...form.bind("scope")} minimumRole="EDITOR" />}
        </div>
        <div className="columns">
          <TextAreaField {...form.bind("description")} label={common.description} rows={2} maxLength={2000} />
          <TextAreaField {...form.bind("greeting")} label={messages.greeting} rows={2} maxLength={2000} />
        </div>
      </Section>
      <Section title={messages.sources} description={messages.sourcesHint}>
        <CheckboxGroupField
          {...form.bind("bases")}
          label={messages.bases}
          options={addUnavailable(choices.bases, bases)}
        />
        {indexOptions.length > 0 && (
          <CheckboxGroupField {...form.bind("indexes")} label={messages.indexes} options={indexOptions} />
        )}
        <CheckboxField {...form.bind("recallsMemories")} label={messages.recallsMemories} />
      </Section>
      <Section title={messages.answers}>
        <SelectField
          {...form.bind("model")}
          label={messages.model}
          emptyLabel={messages.noModel}
          options={addUnavailable(choices.models, model ? [model] : [])}
        />
        {(model || initialValues.instructions) && (
          <TextAreaField {...form.bind("instructions")} label={messages.instructions} rows={5} maxLength={20_000} />
        )}
        {model && (
          <>
            <CheckboxField {...form.bind("isToolLoop")} label={messages.isToolLoop} />
            <CheckboxField {...form.bind("allowsNoEvidence")} label={messages.allowsNoEvidence} />
            <CheckboxField {...form.bind("extractMemories")} label={messages.extractsMemories} />
          </>
        )}
        <TextAreaField
          {...form.bind("noEvidenceReply")}
          label={messages.noEvidenceReply}
          hint={messages.noEvidenceHint}
          rows={2}
          maxLength={2000}
        />
      </Section>
      <Section title={messages.access}>
        <CheckboxField {...form.bind("enabled")} label={shared.enabled} />
        <CheckboxField {...form.bind("openToViewers")} label={messages.openToViewers} />
        <CallersField {...form.bind("callers")} />
      </Section>
    </Form>
  );
}
