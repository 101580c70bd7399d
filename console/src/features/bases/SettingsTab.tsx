import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import {
  ActionButtons,
  Badge,
  Button,
  CheckboxField,
  ErrorText,
  Form,
  NameField,
  Notice,
  NumberField,
  navigateTo,
  openFormDialog,
  QueryView,
  ScopeField,
  Section,
  SelectField,
  showToast,
  TextAreaField,
  useForm,
} from "@/components";
import { common } from "@/i18n/common";
import { decodeScope, encodeScope, useScopes } from "@/session/scopes";
import { confirmBulkAction } from "../files/bulkActions";
import { RetrievalFields } from "../search/RetrievalFields";
import { type Base, canAdminister, useModelOptions } from "./base";
import { indexStateMessages, messages } from "./messages";

const OPTIONAL_MODEL_FIELDS = ["rerankInstanceId", "chatInstanceId", "visionInstanceId"] as const;

function SettingsForm({ base, context }: { base: Base; context: Schemas["SettingsContext"] }) {
  const chatModels = useModelOptions("CHAT");
  const form = useForm({
    draftKey: `base:${base.id}:settings`,
    revision: context.revision,
    initialValues: context.settings,
    // Only the edited fields are sent, so saving after a conflict keeps the other person's other changes.
    async submit(_, { changes, revision }) {
      await api.put("/ai/knowledge/kb/{kbCode}/settings-if-unchanged", {
        kbCode: base.code,
        baseRevision: revision,
        changes,
      });
      showToast(common.saved);
    },
  });
  const bindModel = (name: (typeof OPTIONAL_MODEL_FIELDS)[number]) => {
    const binding = form.bind(name);
    return {
      ...binding,
      value: binding.value ?? "",
      onChange: (id: string) => binding.onChange(id || null),
      emptyLabel: common.none,
    };
  };
  return (
    <Form form={form}>
      <Section title={messages.general}>
        <div className="columns">
          <NameField {...form.bind("name")} />
          <SelectField
            {...form.bind("accessMode")}
            label={messages.accessMode}
            hint={messages.accessModeHint}
            options={[
              { value: "ALL_CALLERS", label: messages.allCallers },
              { value: "FILE_GRANTS", label: messages.fileGrants },
            ]}
            disabled={!canAdminister(base) && context.settings.accessMode === "FILE_GRANTS"}
          />
          <NumberField {...form.bind("hitLogDays")} label={messages.hitLogDays} min={0} max={3650} required />
        </div>
        <TextAreaField {...form.bind("description")} label={common.description} rows={2} />
      </Section>
      <Section title={messages.models}>
        <div className="columns">
          <SelectField
            {...bindModel("chatInstanceId")}
            label={messages.chatModel}
            hint={messages.chatModelHint}
            options={chatModels}
          />
          <SelectField
            {...form.bind("embeddingInstanceId")}
            label={messages.embeddingModel}
            hint={messages.embeddingModelHint}
            options={useModelOptions("EMBEDDING")}
          />
          <SelectField
            {...bindModel("rerankInstanceId")}
            label={messages.rerankModel}
            options={useModelOptions("RERANK")}
          />
        </div>
      </Section>
      <Section title={messages.retrieval}>
        <div className="columns">
          <RetrievalFields form={form} />
        </div>
      </Section>
      <Section title={messages.parsing}>
        <div className="columns">
          <NumberField
            {...form.bind("childSize")}
            label={messages.childSize}
            min={50}
            max={form.values.childMax}
            required
          />
          <NumberField {...form.bind("childMax")} label={messages.childMax} min={50} max={3000} required />
          <NumberField
            {...form.bind("childrenPerParent")}
            label={messages.childrenPerParent}
            min={1}
            max={10}
            required
          />
          <SelectField
            {...form.bind("pdfProvider")}
            label={messages.pdfReader}
            options={[
              { value: "pdfium", label: "PDFium" },
              { value: "docling", label: "Docling" },
            ]}
          />
          <SelectField {...bindModel("visionInstanceId")} label={messages.visionModel} options={chatModels} />
        </div>
        <CheckboxField {...form.bind("ocr")} label={messages.ocr} />
      </Section>
    </Form>
  );
}

function IndexSection({ base }: { base: Base }) {
  const request = { kbCode: base.code };
  const query = useApi("/ai/knowledge/kb/{kbCode}/index", request, { pollWhile: ({ state }) => state !== "READY" });
  const rebuildButton = (
    <Button onClick={() => api.post("/ai/knowledge/kb/{kbCode}/index/rebuild", request)}>{messages.rebuild}</Button>
  );
  return (
    <Section title={messages.indexHealth} description={messages.indexHint} actions={rebuildButton}>
      <QueryView query={query}>
        {({ state, segments, live, progress, error }) => (
          <>
            <div className="row">
              <Badge tone={state === "READY" ? "success" : "warning"}>{indexStateMessages[state]}</Badge>
              {messages.segmentCount({ count: segments })}
              {live.dimensions && ` · ${messages.dimensions({ count: live.dimensions })}`}
              {state !== "READY" && <progress value={progress} aria-label={indexStateMessages[state]} />}
            </div>
            {error && <ErrorText error={{ code: "EMBEDDING_FAILED", detail: error }} />}
          </>
        )}
      </QueryView>
    </Section>
  );
}

function LifecycleSection({ base }: { base: Base }) {
  const { code: kbCode, name } = base;
  const setStatus = (status: Base["status"]) => api.put("/ai/knowledge/kb/{kbCode}/status", { kbCode, status });
  const moveBase = () =>
    openFormDialog({
      title: messages.move,
      draftKey: null,
      initialValues: { scope: encodeScope(base.ownership) },
      submit: ({ scope }) =>
        api.post("/ai/knowledge/kb/{kbCode}/move", { kbCode, baseRevision: base.revision, ...decodeScope(scope) }),
      renderFields: (form) => <ScopeField {...form.bind("scope")} minimumRole="ADMIN" />,
    });
  async function deleteBase() {
    await api.delete("/ai/knowledge/kb/{kbCode}", { kbCode });
    navigateTo("/bases");
  }
  const actions = [
    base.status === "ACTIVE"
      ? {
          label: messages.turnOff,
          run: () => setStatus("DISABLED"),
          confirm: { title: messages.turnOff, message: messages.turnOffMessage({ name }) },
        }
      : { label: messages.turnOn, run: () => setStatus("ACTIVE") },
    canAdminister(base) && { label: messages.move, run: moveBase },
    canAdminister(base) && {
      label: messages.deleteBase,
      run: deleteBase,
      confirm: { title: messages.deleteBase, message: messages.deleteBaseMessage({ name }) },
    },
  ];
  const description = `${common.code}: ${kbCode} · ${useScopes().getLabel(base.ownership)}`;
  return <Section title={messages.lifecycle} description={description} actions={<ActionButtons actions={actions} />} />;
}

export function SettingsTab({ base }: { base: Base }) {
  const query = useApi("/ai/knowledge/kb/{kbCode}/settings-context", { kbCode: base.code });
  const reparseButton = (
    <Button onClick={() => confirmBulkAction(base, "REPARSE", { folder: "" })}>{messages.reparseAll}</Button>
  );
  return (
    <>
      {query.data?.awaitingRebuild.includes("segments") && (
        <Notice action={reparseButton}>{messages.oldSegments}</Notice>
      )}
      <QueryView query={query}>{(context) => <SettingsForm base={base} context={context} />}</QueryView>
      <IndexSection base={base} />
      <LifecycleSection base={base} />
    </>
  );
}
