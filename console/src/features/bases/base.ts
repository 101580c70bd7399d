import { useAllItems } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { buildRoute, type Option } from "@/components";
import { includesRole } from "@/session/permissions";

export type Base = Schemas["BaseView"];

export const getBaseRoute = (code: string) => buildRoute`/bases/${code}`;
export const getFileRoute = (code: string, fileId: string) => buildRoute`/bases/${code}/file/${fileId}`;
export const canEdit = (base: Base) => includesRole(base.role, "EDITOR");
export const canAdminister = (base: Base) => base.role === "ADMIN";

/** Lists the enabled models of `type` that the caller may use. */
export function useModelOptions(type: Schemas["ModelType"]): Option[] {
  const instances = useAllItems("/api/models/instances", { type }).data ?? [];
  return instances.filter(({ enabled }) => enabled).map(({ id, name }) => ({ value: id, label: name }));
}
