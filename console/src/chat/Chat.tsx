// The chat of the console and the widget. The widget bundles it with Preact, so it uses no other UI library.
import { ArrowUp, Square } from "lucide-react";
import { Fragment, type KeyboardEvent, type ReactNode, useLayoutEffect, useRef } from "react";
import { useStore } from "@/state/store";
import type { Conversation, Turn } from "./conversation";
import { chatMessages } from "./messages";
import type { Passage } from "./passages";
import { Reply } from "./Reply";

const BOTTOM_TOLERANCE_PX = 24;
const MAX_QUESTION_LENGTH = 8000;

interface ChatProps {
  conversation: Conversation;
  greeting?: string;
  draft: string;
  updateDraft: (update: (draft?: string) => string) => void;
  onAsk: (question: string) => Promise<Turn>;
  onOpenPassage: (passage: Passage) => void;
  renderActions?: (turn: Turn) => ReactNode;
}

export function Chat({ conversation, greeting, draft, updateDraft, onAsk, onOpenPassage, renderActions }: ChatProps) {
  const turns = useStore(conversation.turns);
  const logRef = useRef<HTMLDivElement>(null);
  const inputRef = useRef<HTMLTextAreaElement>(null);
  const lastHeightRef = useRef(0);
  const isStreaming = turns.at(-1)?.isStreaming ?? false;

  // New text scrolls the log only if the user was at its end.
  useLayoutEffect(() => {
    const log = logRef.current;
    if (!log) return;
    const wasAtEnd = log.scrollTop + log.clientHeight >= lastHeightRef.current - BOTTOM_TOLERANCE_PX;
    lastHeightRef.current = log.scrollHeight;
    if (wasAtEnd) log.scrollTop = log.scrollHeight;
  });

  async function sendQuestion() {
    const question = draft.trim();
    if (!question || conversation.isStreaming) return;
    updateDraft(() => "");
    lastHeightRef.current = 0;
    const turn = await onAsk(question);
    if (!turn.answer) updateDraft((current) => current || question);
  }

  function handleKeyDown(event: KeyboardEvent) {
    // While an input method is composing, Enter picks a candidate.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    sendQuestion();
  }

  function stopAnswer() {
    conversation.stopAnswer();
    inputRef.current?.focus();
  }

  return (
    <div className="chat">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must be focusable. */}
      <div ref={logRef} className="chat-log" role="log" aria-label={chatMessages.conversation} tabIndex={0}>
        {greeting && <p className="greeting plain-text">{greeting}</p>}
        {turns.map((turn, index) => (
          <Fragment key={index}>
            <p className="question plain-text">{turn.question}</p>
            <Reply
              turn={turn}
              onChange={(newTurn) => conversation.replaceTurn(turn, newTurn)}
              onOpenPassage={onOpenPassage}
              actions={renderActions?.(turn)}
            />
          </Fragment>
        ))}
      </div>
      <div className="composer">
        <textarea
          ref={inputRef}
          rows={1}
          maxLength={MAX_QUESTION_LENGTH}
          aria-label={chatMessages.askQuestion}
          placeholder={chatMessages.askQuestion}
          value={draft}
          onChange={({ currentTarget: { value } }) => updateDraft(() => value)}
          onKeyDown={handleKeyDown}
        />
        {/* Stop is a button of its own, so the second click of a double click on Send cannot hit it. */}
        {isStreaming && (
          <button type="button" className="button" onClick={stopAnswer}>
            <Square aria-hidden /> {chatMessages.stop}
          </button>
        )}
        <button
          type="button"
          className="button primary send"
          aria-label={chatMessages.send}
          aria-disabled={isStreaming}
          onClick={sendQuestion}
        >
          <ArrowUp aria-hidden />
        </button>
      </div>
    </div>
  );
}
