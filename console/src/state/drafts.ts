import { useMemo, useState } from "react";
import { sessionStore } from "@/session/session";

const getStorageKey = (key: string) => `draft:${sessionStore.get()?.principal.subject}:${key}`;

function readDraft<Value>(key: string | null): Value | undefined {
  const json = key && sessionStorage.getItem(getStorageKey(key));
  return json ? JSON.parse(json) : undefined;
}

function writeDraft(key: string, value: unknown) {
  sessionStorage.removeItem(getStorageKey(key));
  try {
    if (value !== undefined) sessionStorage.setItem(getStorageKey(key), JSON.stringify(value));
  } catch {
    // A draft above the storage quota stays in memory only.
  }
}

/** Like `useState`, but stored for this user and browser tab under `key`. Setting `undefined` deletes it. */
export function useDraft<Value>(key: string | null) {
  const holder = useMemo(() => ({ value: readDraft<Value>(key) }), [key]);
  const [, setVersion] = useState(0);
  const setDraft = (update: (current: Value | undefined) => Value | undefined) => {
    holder.value = update(holder.value);
    if (key) writeDraft(key, holder.value);
    setVersion((version) => version + 1);
  };
  return [holder.value, setDraft] as const;
}
