import { useEffect } from "react";
import { api } from "@/api/client";
import { refreshQueries, useApi } from "@/api/queries";
import { Button, ErrorText, Form, LinkButton, SelectField, showToast, useForm } from "@/components";
import { common } from "@/i18n/common";
import { formatBytes } from "@/i18n/format";
import { hasRight } from "@/session/permissions";
import { type Base, useModelOptions } from "../bases/base";
import { messages as baseMessages } from "../bases/messages";
import { isModelBusy } from "../models/StateBadge";
import { messages } from "./messages";

const LOCAL_MODEL = { id: "local-chat" };

function LocalModelButton() {
  const { data: model } = useApi("/api/models/local/{id}", LOCAL_MODEL, { pollWhile: isModelBusy });
  const isReady = model?.state === "READY";
  useEffect(() => {
    if (isReady) refreshQueries();
  }, [isReady]);
  if (!model || isReady) return null;
  const { name, state, downloadedBytes, totalBytes, error } = model;
  if (isModelBusy(model)) {
    return (
      <label className="row">
        {messages.localBusy({ name })}{" "}
        <progress max={totalBytes} value={state === "DOWNLOADING" ? downloadedBytes : undefined} />
      </label>
    );
  }
  return (
    <>
      {state === "NOT_DOWNLOADED" || downloadedBytes < totalBytes ? (
        <Button onClick={() => api.post("/api/models/local/{id}/download", LOCAL_MODEL)}>
          {messages.downloadLocal({ name, size: formatBytes(totalBytes) })}
        </Button>
      ) : (
        <Button onClick={() => api.post("/api/models/local/{id}/start", LOCAL_MODEL)}>
          {messages.startLocal({ name })}
        </Button>
      )}
      {error && <ErrorText error={error} />}
    </>
  );
}

export function ChatModelStep({ base }: { base: Base }) {
  const models = useModelOptions("CHAT");
  const form = useForm({
    draftKey: null,
    initialValues: { chatInstanceId: base.chatInstanceId ?? "" },
    async submit(changes) {
      const kbCode = base.code;
      const { revision } = await api.get("/ai/knowledge/kb/{kbCode}/settings-context", { kbCode });
      await api.put("/ai/knowledge/kb/{kbCode}/settings-if-unchanged", { kbCode, baseRevision: revision, changes });
      showToast(common.saved);
    },
  });
  return (
    <>
      {models.length > 0 && (
        <Form form={form} submitLabel={messages.useModel}>
          <SelectField {...form.bind("chatInstanceId")} label={baseMessages.chatModel} options={models} required />
        </Form>
      )}
      <div className="row">
        {hasRight("MODEL_MANAGE") && <LinkButton to="/models">{messages.connectProvider}</LinkButton>}
        {hasRight("INSTALLATION_MANAGE") && <LocalModelButton />}
        {models.length === 0 && !hasRight("MODEL_MANAGE", "INSTALLATION_MANAGE") && (
          <p className="muted">{messages.askAdministrator}</p>
        )}
      </div>
    </>
  );
}
