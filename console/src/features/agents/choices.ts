import { fetchAllItems } from "@/api/client";
import { useLoader } from "@/api/queries";
import type { Option } from "@/components";
import { includesRole } from "@/session/permissions";
import { toNamedOptions } from "../shared/controls";
import type { AgentValues } from "./definition";
import { messages } from "./messages";

export type Choices = Record<"bases" | "indexes" | "models", Option[]>;

async function fetchChoices(): Promise<Choices> {
  const [bases, indexes, models] = await Promise.all([
    fetchAllItems("/ai/knowledge/kb", {}),
    fetchAllItems("/api/business-indexes", {}),
    fetchAllItems("/api/models/instances", { type: "CHAT" }),
  ]);
  return {
    bases: bases
      .filter(({ role }) => includesRole(role, "EDITOR"))
      .map(({ code, name }) => ({ value: code, label: name })),
    indexes: toNamedOptions(indexes.filter(({ role }) => includesRole(role, "EDITOR"))),
    models: toNamedOptions(models.filter(({ enabled }) => enabled)),
  };
}

/** Loads the knowledge bases, indexes and chat models that the caller may put into an agent. */
export const useChoices = () => useLoader(["agent-choices"], fetchChoices);

const findUnavailable = (options: Option[], values: string[]) =>
  values.filter((value) => !options.some((option) => option.value === value));

/** Returns the first field that refers to something which the caller cannot put into an agent. */
export function findUnavailableField({ bases, indexes, model }: AgentValues, choices: Choices) {
  if (findUnavailable(choices.bases, bases).length > 0) return "bases";
  if (findUnavailable(choices.indexes, indexes).length > 0) return "indexes";
  return model && findUnavailable(choices.models, [model]).length > 0 ? "model" : undefined;
}

/** Adds the `values` that were deleted or are out of the caller's reach, so that they can be deselected. */
export function addUnavailable(options: Option[], values: string[]): Option[] {
  return [
    ...options,
    ...findUnavailable(options, values).map((value) => ({ value, label: messages.unavailable({ name: value }) })),
  ];
}
