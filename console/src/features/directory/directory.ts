import { api } from "@/api/client";
import { useAllItems, useLoader } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { hasRight, hasRole } from "@/session/permissions";
import { messages } from "./messages";

export const PLATFORM_DOMAIN = "platform";
// Keeps a request's URL short enough for proxies.
const MAX_IDS_PER_REQUEST = 100;

export interface Audience {
  domain: string;
  subject?: string | null;
  group?: string | null;
}

export const canListApplicationUsers = () => hasRight("IDENTITY_MANAGE", "LEGAL_HOLD", "ERASURE", "USER_MAPPING");
export const canReadDirectory = () => hasRole("ADMIN") || hasRight("MODEL_MANAGE") || canListApplicationUsers();

export const formatEntry = ({ name, username }: Pick<Schemas["HolderView"], "name" | "username">) =>
  username && username !== name ? `${name} (${username})` : name;

export const useApplications = () =>
  useAllItems("/api/directory", { kind: "EMBED_APP" }, { enabled: canReadDirectory() }).data;

async function fetchNames(ids: string[]): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  for (let start = 0; start < ids.length; start += MAX_IDS_PER_REQUEST) {
    const request = { ids: ids.slice(start, start + MAX_IDS_PER_REQUEST), limit: MAX_IDS_PER_REQUEST };
    const pages = await Promise.all(
      (["USER", "GROUP", "EMBED_APP"] as const).map((kind) => api.get("/api/directory", { kind, ...request })),
    );
    for (const entry of pages.flatMap((page) => page.items)) names.set(entry.id, formatEntry(entry));
  }
  return names;
}

/** Loads the names of `audiences`, and returns a function that describes one. An unknown id describes itself. */
export function useAudienceNames(audiences: Audience[]): (audience: Audience) => string {
  const allIds = audiences.map(({ domain, subject, group }) =>
    domain === PLATFORM_DOMAIN ? (subject ?? group) : domain,
  );
  const ids = [...new Set(allIds.filter((id) => typeof id === "string"))].sort();
  const query = useLoader(["names", ids], () => fetchNames(ids), {
    enabled: canReadDirectory(),
    keepsPreviousData: true,
  });
  const getName = (id: string) => query.data?.get(id) ?? (query.isFetching ? "…" : id);
  return ({ domain, subject, group }) => {
    if (domain === PLATFORM_DOMAIN) {
      if (subject) return getName(subject);
      return group ? messages.groupName({ name: getName(group) }) : messages.platformUsers;
    }
    const member = subject ?? (group && messages.groupName({ name: group }));
    return member ? `${member} (${getName(domain)})` : messages.everyoneIn({ name: getName(domain) });
  };
}
