import { useAllItems } from "@/api/queries";
import { messages } from "./messages";
import { hasRole, includesRole, type Role, type ScopeIds } from "./permissions";
import { getCaller } from "./session";

/** Encodes a scope as the value of a select field. */
export const encodeScope = ({ workspaceId, projectId }: ScopeIds) => `${workspaceId ?? ""}/${projectId ?? ""}`;

export function decodeScope(value: string): { workspaceId?: string; projectId?: string } {
  const [workspaceId, projectId] = value.split("/");
  return { workspaceId: workspaceId || undefined, projectId: projectId || undefined };
}

/** Returns the encoded scope of the caller's widest binding with `role`, as a form's initial value. */
export function getDefaultScope(role: Role): string {
  const scopes = getCaller()
    .roles.filter((binding) => includesRole(binding.role, role))
    .map(encodeScope);
  return scopes.sort((first, second) => first.length - second.length)[0] ?? "";
}

export function useScopes() {
  const options = { enabled: hasRole("VIEWER") };
  const workspaces = useAllItems("/api/workspaces", {}, options).data ?? [];
  const projects = useAllItems("/api/projects", {}, options).data ?? [];
  const workspaceNames = new Map(workspaces.map(({ id, name }) => [id, name]));
  const scopes: (ScopeIds & { label: string })[] = [
    { label: messages.wholeTenant },
    ...workspaces.map(({ id, name }) => ({ label: name, workspaceId: id })),
    ...projects.map(({ id, name, workspaceId }) => ({
      label: `${workspaceNames.get(workspaceId) ?? "…"} › ${name}`,
      workspaceId,
      projectId: id,
    })),
  ];
  return {
    getLabel: (ids: ScopeIds) => scopes.find((scope) => encodeScope(scope) === encodeScope(ids))?.label ?? "…",
    /** Lists the scopes on which the caller has `role`, as select options. */
    listOptions: (role: Role) =>
      scopes
        .filter((scope) => hasRole(role, scope))
        .map((scope) => ({ value: encodeScope(scope), label: scope.label })),
  };
}
