import { useSyncExternalStore } from "react";

export interface Store<State> {
  get: () => State;
  set: (state: State) => void;
  subscribe: (listener: () => void) => () => void;
}

/** Creates state that outlives components, and that code outside React can change. */
export function createStore<State>(initialState: State): Store<State> {
  let state = initialState;
  const listeners = new Set<() => void>();
  return {
    get: () => state,
    set(nextState) {
      state = nextState;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export const useStore = <State>(store: Store<State>) => useSyncExternalStore(store.subscribe, store.get);
