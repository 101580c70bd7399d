import { api } from "@/api/client";
import { getCaller } from "@/session/session";
import { createStore, type Store } from "@/state/store";
import type { Base } from "../bases/base";
import { judgeAnswer, type Question, type Verdict } from "./scoring";

/** It holds no document text: the answer is read from the server, which checks access again. */
export interface Result extends Question {
  answerId: string;
  verdict: Verdict;
}

export interface Run {
  id: string;
  modelName: string | null;
  questionCount: number;
  results: Result[];
}

interface EvaluationState {
  runs: Run[];
  /** Set while a run is in progress. */
  abortController?: AbortController;
  error?: unknown;
}

const MAX_STORED_RUNS = 20;
const stores = new Map<string, Store<EvaluationState>>();

const getStorageKey = (base: Base) => `evaluation:${getCaller().principal.subject}:${base.id}`;

/** Returns the runs of `base`. They live outside components, so a run continues on other screens. */
export function getEvaluationStore(base: Base): Store<EvaluationState> {
  const store =
    stores.get(base.id) ??
    createStore<EvaluationState>({ runs: JSON.parse(localStorage.getItem(getStorageKey(base)) ?? "[]") });
  stores.set(base.id, store);
  return store;
}

function saveRuns(base: Base, update: (runs: Run[]) => Run[]) {
  const store = getEvaluationStore(base);
  store.set({ ...store.get(), runs: update(store.get().runs) });
  localStorage.setItem(getStorageKey(base), JSON.stringify(store.get().runs));
}

export const deleteRun = (base: Base, id: string) => saveRuns(base, (runs) => runs.filter((run) => run.id !== id));

/** Asks `questions` one by one. Without `model`, answers quote the sources. An error ends the run. */
export async function executeRun(base: Base, questions: Question[], model?: { value: string; label: string }) {
  const store = getEvaluationStore(base);
  const abortController = new AbortController();
  const id = new Date().toISOString();
  store.set({ runs: store.get().runs, abortController });
  try {
    saveRuns(base, (runs) =>
      [{ id, modelName: model?.label ?? null, questionCount: questions.length, results: [] }, ...runs].slice(
        0,
        MAX_STORED_RUNS,
      ),
    );
    for (const question of questions) {
      const request = {
        bases: [base.code],
        question: question.question,
        chatInstanceId: model?.value,
        extractive: !model,
        record: false,
      };
      const answer = await api.post("/ai/rag/query", request, { signal: abortController.signal });
      const result = { ...question, answerId: answer.id, verdict: judgeAnswer(question, answer) };
      saveRuns(base, (runs) =>
        runs.map((run) => (run.id === id ? { ...run, results: [...run.results, result] } : run)),
      );
    }
    store.set({ runs: store.get().runs });
  } catch (error) {
    store.set({ runs: store.get().runs, error: abortController.signal.aborted ? undefined : error });
  }
}
