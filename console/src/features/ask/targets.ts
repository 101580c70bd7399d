import { fetchAllItems } from "@/api/client";
import { buildRoute } from "@/components";
import { hasRole } from "@/session/permissions";

/** An agent or a knowledge base that the caller can ask. */
export interface Target {
  kind: "agent" | "base";
  code: string;
  name: string;
  greeting?: string;
  /** A base's default chat model. */
  chatInstanceId?: string | null;
}

export const getTargetRoute = ({ kind, code }: Target) => buildRoute`/ask/${kind}/${code}`;

export async function fetchTargets(): Promise<Target[]> {
  const [agents, bases] = await Promise.all([
    fetchAllItems("/ai/agents", {}),
    hasRole("VIEWER") ? fetchAllItems("/ai/knowledge/kb", {}) : [],
  ]);
  return [
    ...agents.filter(({ mayCall }) => mayCall).map((agent): Target => ({ ...agent, kind: "agent" })),
    ...bases.filter(({ status }) => status === "ACTIVE").map((base): Target => ({ ...base, kind: "base" })),
  ];
}
