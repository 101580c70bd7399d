// The server authorizes every request. These functions only hide what it would refuse.
import type { Schemas } from "@/api/types";
import { getCaller } from "./session";

export type Role = Schemas["Role"];

/** A tenant (no ids), a workspace, or a project (both ids). */
export interface ScopeIds {
  workspaceId?: string | null;
  projectId?: string | null;
}

export const ROLES: Role[] = ["VIEWER", "EDITOR", "ADMIN"];
export const TENANT_SCOPE: ScopeIds = {};

export const includesRole = (heldRole: Role, role: Role) => ROLES.indexOf(heldRole) >= ROLES.indexOf(role);

export function enclosesScope(outer: ScopeIds, inner: ScopeIds): boolean {
  return (["workspaceId", "projectId"] as const).every((id) => !outer[id] || outer[id] === inner[id]);
}

/** Returns whether the caller has `role` on `scope`, or on any scope if `scope` is omitted. */
export function hasRole(role: Role, scope?: ScopeIds): boolean {
  return getCaller().roles.some(
    (binding) => includesRole(binding.role, role) && (!scope || enclosesScope(binding, scope)),
  );
}

/** Returns whether the caller has at least one of `rights`. */
export const hasRight = (...rights: Schemas["Right"][]) => rights.some((right) => getCaller().rights.includes(right));
