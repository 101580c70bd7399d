import { api, connection } from "@/api/client";
import type { Schemas } from "@/api/types";
import { createStore } from "@/state/store";

export const sessionStore = createStore<Schemas["Me"] | null>(null);
export const isExpiredStore = createStore(false);

let waitingRequests: (() => void)[] = [];

/** Returns the signed-in caller. Screens are only rendered while there is one. */
export function getCaller(): Schemas["Me"] {
  const caller = sessionStore.get();
  if (!caller) throw new Error("getCaller() was called before sign-in.");
  return caller;
}

function waitForSignIn(): Promise<void> {
  isExpiredStore.set(true);
  return new Promise((resolve) => waitingRequests.push(resolve));
}

/** Loads the caller's identity, roles and rights. Call it again after a change to them. */
export async function loadSession(): Promise<void> {
  const caller = await api.get("/api/me", {}, { isSignIn: true });
  const previousSubject = sessionStore.get()?.principal.subject;
  // Another user must neither see the previous user's screen nor complete that user's requests.
  if (previousSubject && previousSubject !== caller.principal.subject) return location.replace("/");
  connection.reauthenticate = waitForSignIn;
  sessionStore.set(caller);
  isExpiredStore.set(false);
  for (const resume of waitingRequests) resume();
  waitingRequests = [];
}

export async function signOut(): Promise<void> {
  await api.post("/api/sign-out", {});
  sessionStorage.clear();
  location.replace("/");
}
