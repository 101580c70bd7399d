import { MessageCircle, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { api, streamEvents } from "@/api/client";
import { hasErrorCode, LocalizedError } from "@/api/problem";
import type { Schemas } from "@/api/types";
import { Chat } from "@/chat/Chat";
import { Conversation, type ConversationBackend } from "@/chat/conversation";
import { getSourceName, type Passage, PassageQuote } from "@/chat/passages";
import { ErrorNote } from "@/errors/ErrorNote";
import { messages } from "./messages";
import { fetchToken, getVisitorKey } from "./visitor";

function PassagePanel({ passage, onClose }: { passage: Passage; onClose: () => void }) {
  const closeRef = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const opener = (closeRef.current?.getRootNode() as ShadowRoot | undefined)?.activeElement as HTMLElement | null;
    closeRef.current?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <aside className="passage stack compact">
      <div className="spread">
        <b>{getSourceName(passage)}</b>
        <button
          ref={closeRef}
          type="button"
          className="button quiet icon-only"
          aria-label={messages.close}
          onClick={onClose}
        >
          <X aria-hidden />
        </button>
      </div>
      <PassageQuote passage={passage} />
    </aside>
  );
}

export function Widget({ options }: { options: DOMStringMap }) {
  const agentCode = options.agent ?? "";
  const [conversation] = useState(() => new Conversation());
  const [isOpen, setIsOpen] = useState(false);
  const [agent, setAgent] = useState<Schemas["AgentView"]>();
  const [error, setError] = useState<unknown>();
  const [draft, setDraft] = useState("");
  const [passage, setPassage] = useState<Passage>();
  const visitorKeyRef = useRef("");
  const panelRef = useRef<HTMLElement>(null);
  const launcherRef = useRef<HTMLButtonElement>(null);

  function setVisitor(visitorKey: string) {
    if (visitorKey === visitorKeyRef.current) return;
    visitorKeyRef.current = visitorKey;
    conversation.reset();
    setPassage(undefined);
  }

  /** Starts a new conversation if the site's user has changed or signed out. */
  async function checkVisitor() {
    const token = await fetchToken(options).catch((tokenError) => {
      if (tokenError instanceof LocalizedError) setVisitor("");
      throw tokenError;
    });
    setVisitor(getVisitorKey(token));
  }

  async function openPanel() {
    setError(undefined);
    try {
      if (!conversation.isStreaming) await checkVisitor();
      setAgent(await api.get("/ai/agents/{agentCode}", { agentCode }));
    } catch (loadError) {
      // A browser hides a refusal of the page's origin, which therefore looks like an outage.
      setError(hasErrorCode(loadError, "UNREACHABLE") ? new LocalizedError(messages.notAllowed) : loadError);
    }
    setIsOpen(true);
  }

  useEffect(() => {
    if (isOpen) panelRef.current?.querySelector("textarea")?.focus();
  }, [isOpen]);

  function handleKeyDown(event: React.KeyboardEvent) {
    if (event.key !== "Escape" || event.nativeEvent.isComposing) return;
    if (passage) return setPassage(undefined);
    setIsOpen(false);
    launcherRef.current?.focus();
  }

  const backend: ConversationBackend = {
    prepare: checkVisitor,
    create: async (title) => (await api.post("/ai/conversations", { agentCode, title })).id,
    streamAnswer: (question, conversationId, signal) =>
      streamEvents("/ai/agents/{agentCode}/stream", { agentCode, question, conversationId }, signal),
  };

  return (
    <>
      {isOpen && (
        <section ref={panelRef} className="panel" aria-label={messages.chat} onKeyDown={handleKeyDown}>
          <h2>{agent?.name ?? messages.chat}</h2>
          {error != null ? (
            <ErrorNote error={error} />
          ) : (
            <Chat
              conversation={conversation}
              greeting={agent?.greeting}
              draft={draft}
              updateDraft={setDraft}
              onAsk={(question) => conversation.askQuestion(question, backend)}
              onOpenPassage={setPassage}
            />
          )}
          {passage && <PassagePanel passage={passage} onClose={() => setPassage(undefined)} />}
        </section>
      )}
      <button
        ref={launcherRef}
        type="button"
        className="button primary launcher"
        aria-expanded={isOpen}
        onClick={() => (isOpen ? setIsOpen(false) : openPanel())}
      >
        <MessageCircle aria-hidden />
        {isOpen ? messages.hideChat : messages.openChat}
      </button>
    </>
  );
}
