import { hasErrorCode } from "@/api/problem";
import type { Schemas } from "@/api/types";
import { createStore } from "@/state/store";

/** A stored answer, or one that is still streaming or was interrupted. */
export interface Turn extends Partial<Schemas["Answer"]> {
  question: string;
  answer: string;
  citations: Schemas["Citation"][];
  isStreaming?: boolean;
  error?: unknown;
}

export interface ConversationBackend {
  /** Creates the conversation on the server, and returns its id. */
  create: (title: string) => Promise<string>;
  streamAnswer: (question: string, id: string, signal: AbortSignal) => AsyncIterable<Schemas["AnswerEvent"]>;
  /** Runs before each question. It may call `reset`. */
  prepare?: () => Promise<void>;
}

const MAX_TITLE_LENGTH = 80;

function applyEvent(turn: Turn, { citation, text, answer }: Schemas["AnswerEvent"]): Turn {
  if (answer) return { ...answer, isStreaming: true };
  if (citation) return { ...turn, citations: [...turn.citations, citation] };
  return { ...turn, answer: turn.answer + (text ?? "") };
}

/** The turns of one conversation. It lives outside components, so an answer keeps streaming while none shows it. */
export class Conversation {
  readonly turns = createStore<Turn[]>([]);
  private abortController?: AbortController;

  constructor(public id?: string) {}

  get isStreaming(): boolean {
    return this.abortController !== undefined;
  }

  /** Streams the answer to `question` into a new turn, and returns that turn. An error is stored in the turn. */
  async askQuestion(question: string, backend: ConversationBackend): Promise<Turn> {
    this.abortController = new AbortController();
    const { signal } = this.abortController;
    let turn: Turn = { question, answer: "", citations: [], isStreaming: true };
    const updateTurn = (newTurn: Turn) => {
      this.replaceTurn(turn, newTurn);
      turn = newTurn;
    };
    // A question that got no text is not part of the stored conversation.
    this.turns.set([...this.turns.get().filter(({ id, answer }) => id || answer), turn]);
    try {
      await backend.prepare?.();
      this.id ??= await backend.create([...question].slice(0, MAX_TITLE_LENGTH).join(""));
      for await (const event of backend.streamAnswer(question, this.id, signal)) updateTurn(applyEvent(turn, event));
    } catch (error) {
      if (hasErrorCode(error, "CONVERSATION_NOT_FOUND")) this.id = undefined;
      // With these errors, the text so far is no longer readable, or was the model's reasoning.
      const isDiscarded = hasErrorCode(error, "ACCESS_CHANGED", "MODEL_GAVE_NO_ANSWER");
      const keptTurn = isDiscarded ? { question, answer: "", citations: [] } : turn;
      if (!turn.id) updateTurn({ ...keptTurn, truncated: true, error: signal.aborted ? undefined : error });
    }
    this.abortController = undefined;
    updateTurn({ ...turn, isStreaming: false });
    return turn;
  }

  replaceTurn(oldTurn: Turn, newTurn: Turn) {
    this.turns.set(this.turns.get().map((turn) => (turn === oldTurn ? newTurn : turn)));
  }

  stopAnswer() {
    this.abortController?.abort();
  }

  /** Drops the finished turns. The next question starts a new conversation. */
  reset() {
    this.id = undefined;
    this.turns.set(this.turns.get().filter((turn) => turn.isStreaming));
  }
}
