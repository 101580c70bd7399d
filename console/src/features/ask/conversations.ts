import { api, fetchAllItems, streamEvents } from "@/api/client";
import { refreshQueries } from "@/api/queries";
import { Conversation, type Turn } from "@/chat/conversation";
import { navigateTo } from "@/components";
import { getTargetRoute, type Target } from "./targets";

/** A question whose complete answer this browser tab has not received. */
interface PendingQuestion {
  question: string;
  storedTurnCount: number;
}

const PENDING_POLL_COUNT = 10;
const PENDING_POLL_INTERVAL_MS = 400;

// A screen that opens during an answer joins its stream.
const streamingConversations = new Map<string, Conversation>();

const getPendingKey = (id: string) => `pendingQuestion:${id}`;

export const openConversation = (id?: string) => streamingConversations.get(id ?? "") ?? new Conversation(id);

/**
 * Loads the stored turns. The server stores an interrupted answer just after the disconnect, so this waits for it.
 * Returns the interrupted question if it got no text.
 */
export async function loadTurns(conversation: Conversation, conversationId: string): Promise<string | undefined> {
  const pending: PendingQuestion | null = JSON.parse(sessionStorage.getItem(getPendingKey(conversationId)) ?? "null");
  let shownTurns = conversation.turns.get();
  for (let attempt = 0; attempt < PENDING_POLL_COUNT; attempt++) {
    const turns = await fetchAllItems("/ai/conversations/{conversationId}/turns", { conversationId });
    if (conversation.turns.get() !== shownTurns) {
      // The user has asked or rated in the meantime.
      if (attempt === 0) conversation.turns.set([...turns, ...conversation.turns.get()]);
      return undefined;
    }
    conversation.turns.set(turns);
    shownTurns = turns;
    if (!pending || turns.length > pending.storedTurnCount) {
      sessionStorage.removeItem(getPendingKey(conversationId));
      return undefined;
    }
    await new Promise((resolve) => setTimeout(resolve, PENDING_POLL_INTERVAL_MS));
  }
  sessionStorage.removeItem(getPendingKey(conversationId));
  return pending?.question;
}

/** Asks `target` in `conversation`. For a base, `modelId` selects a chat model, and "" quotes the sources. */
export async function askTarget(
  conversation: Conversation,
  target: Target,
  question: string,
  modelId: string,
): Promise<Turn> {
  const { kind, code } = target;
  const startHash = location.hash;
  const storedTurnCount = conversation.turns.get().filter(({ id, answer }) => id || answer).length;
  const turn = await conversation.askQuestion(question, {
    async create(title) {
      return (
        await api.post("/ai/conversations", { title, ...(kind === "agent" ? { agentCode: code } : { bases: [code] }) })
      ).id;
    },
    streamAnswer(_, conversationId, signal) {
      streamingConversations.set(conversationId, conversation);
      sessionStorage.setItem(getPendingKey(conversationId), JSON.stringify({ question, storedTurnCount }));
      if (location.hash === startHash) navigateTo(`${getTargetRoute(target)}/${conversationId}`, { replace: true });
      if (kind === "agent")
        return streamEvents("/ai/agents/{agentCode}/stream", { agentCode: code, question, conversationId }, signal);
      // A viewer may use the base's default model without the right to name it.
      const chatInstanceId = modelId && modelId !== target.chatInstanceId ? modelId : undefined;
      return streamEvents(
        "/ai/rag/stream",
        { bases: [code], question, conversationId, chatInstanceId, extractive: !modelId },
        signal,
      );
    },
  });
  streamingConversations.delete(conversation.id ?? "");
  if (turn.id) sessionStorage.removeItem(getPendingKey(conversation.id ?? ""));
  refreshQueries();
  return turn;
}
