import { Route } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { Chat } from "@/chat/Chat";
import { ActionMenu, ErrorNote, FilterSelect, IconButton, navigateTo } from "@/components";
import { common } from "@/i18n/common";
import { useDraft } from "@/state/drafts";
import { useModelOptions } from "../bases/base";
import { openSource } from "../search/SourceSheet";
import { openNameDialog } from "../shared/controls";
import { askTarget, loadTurns, openConversation } from "./conversations";
import { messages, summaryMessages, traceMessages } from "./messages";
import { openSummaries } from "./SummariesDialog";
import { openTrace } from "./TraceDialog";
import { getTargetRoute, type Target } from "./targets";

function ConversationMenu({
  target,
  view: { id: conversationId, title },
}: {
  target: Target;
  view: Schemas["ConversationView"];
}) {
  const renameConversation = () =>
    openNameDialog(common.rename, `conversation:${conversationId}:title`, title, (name) =>
      api.patch("/ai/conversations/{conversationId}", { conversationId, title: name }),
    );
  async function deleteConversation() {
    await api.delete("/ai/conversations/{conversationId}", { conversationId });
    navigateTo(getTargetRoute(target), { replace: true });
  }
  return (
    <ActionMenu
      label={common.actions}
      actions={[
        { label: common.rename, run: renameConversation },
        target.kind === "agent" && { label: summaryMessages.title, run: () => openSummaries(conversationId) },
        {
          label: common.delete,
          run: deleteConversation,
          confirm: { title: messages.deleteConversation, message: messages.deleteConversationMessage({ title }) },
        },
      ]}
    />
  );
}

function ModelSelect({ target, ...props }: { target: Target; value: string; onChange: (modelId: string) => void }) {
  const options = [{ value: "", label: messages.quoteSources }, ...useModelOptions("CHAT")];
  const defaultId = target.chatInstanceId;
  if (defaultId && !options.some(({ value }) => value === defaultId))
    options.push({ value: defaultId, label: messages.defaultModel });
  return options.length > 1 && <FilterSelect label={messages.answerWith} options={options} {...props} />;
}

export function ConversationPane({ target, conversationId }: { target: Target; conversationId?: string }) {
  const route = getTargetRoute(target);
  const conversation = useMemo(() => openConversation(conversationId), [conversationId]);
  const [draft = "", updateDraft] = useDraft<string>(`${route}:question`);
  const [modelId = target.chatInstanceId ?? "", updateModelId] = useDraft<string>(`${route}:model`);
  const [loadState, setLoadState] = useState<{ conversation: unknown; error?: unknown }>();
  const { data: view } = useApi(
    "/ai/conversations/{conversationId}",
    { conversationId: conversationId ?? "" },
    { enabled: conversationId !== undefined },
  );

  const restoreQuestion = useEffectEvent(
    (question?: string) => question && updateDraft((current) => current || question),
  );
  useEffect(() => {
    if (!conversation.id || conversation.isStreaming) return setLoadState({ conversation });
    loadTurns(conversation, conversation.id).then(
      (question) => {
        restoreQuestion(question);
        setLoadState({ conversation });
      },
      (error) => setLoadState({ conversation, error }),
    );
  }, [conversation]);

  const greeting =
    target.greeting || (target.kind === "agent" ? messages.agentGreeting(target) : messages.baseGreeting(target));
  return (
    <div className="card" aria-busy={loadState === undefined}>
      <div className="conversation-header row">
        <h2 className="truncate">{view ? view.title || messages.untitled : messages.newConversation}</h2>
        {target.kind === "base" && (
          <ModelSelect target={target} value={modelId} onChange={(id) => updateModelId(() => id)} />
        )}
        {view && <ConversationMenu target={target} view={view} />}
      </div>
      {loadState?.conversation === conversation && loadState.error != null && <ErrorNote error={loadState.error} />}
      <Chat
        conversation={conversation}
        greeting={conversationId ? undefined : greeting}
        draft={draft}
        updateDraft={updateDraft}
        onAsk={(question) => askTarget(conversation, target, question, modelId)}
        onOpenPassage={openSource}
        renderActions={({ id = "" }) => (
          <IconButton icon={Route} label={traceMessages.open} onClick={() => openTrace(id)} />
        )}
      />
    </div>
  );
}
