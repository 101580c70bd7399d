// Converts between an agent's definition and the editor's flat values.
import type { Schemas } from "@/api/types";
import type { Audience } from "../directory/directory";

export type Definition = Schemas["AgentDefinition"];
type StoredNode = Definition["workflow"][number];
type NodeInput = NonNullable<Schemas["AgentDefinitionInput"]["workflow"]>[number];

export const NEW_AGENT = {
  name: "",
  code: "",
  scope: "",
  description: "",
  instructions: "",
  greeting: "",
  noEvidenceReply: "",
  bases: [] as string[],
  indexes: [] as string[],
  model: "",
  recallsMemories: false,
  extractMemories: false,
  isToolLoop: false,
  allowsNoEvidence: false,
  openToViewers: true,
  enabled: true,
  callers: [] as Audience[],
};

export type AgentValues = typeof NEW_AGENT;

const DEFAULT_TOOLS = ["search_local_memory", "read_local_source", "query_table"] as const;

function filterNodes<Type extends StoredNode["type"]>(workflow: StoredNode[], type: Type) {
  return workflow.filter((node): node is Extract<StoredNode, { type: Type }> => node.type === type);
}

export function toValues({ workflow, evidencePolicy, ...fields }: Definition): AgentValues {
  const [toolLoop] = filterNodes(workflow, "tool_loop");
  return {
    ...NEW_AGENT,
    ...fields,
    indexes: [...new Set(filterNodes(workflow, "resolve_records").flatMap((node) => node.indexes))],
    model: (toolLoop ?? filterNodes(workflow, "answer")[0])?.chatInstanceId ?? "",
    recallsMemories: toolLoop
      ? toolLoop.tools.includes("recall_memory")
      : filterNodes(workflow, "recall_memory").length > 0,
    isToolLoop: toolLoop !== undefined,
    allowsNoEvidence: evidencePolicy === "OPTIONAL",
  };
}

/** Removes the deselected indexes from their nodes, and adds the new ones to the first node. */
function buildRecordNodes(indexes: string[], workflow: StoredNode[]): NodeInput[] {
  const nodes = filterNodes(workflow, "resolve_records");
  const addedIndexes = indexes.filter((id) => !nodes.some((node) => node.indexes.includes(id)));
  return (nodes.length > 0 ? nodes : [{ type: "resolve_records" as const, indexes: [] }])
    .map((node, position) => ({
      ...node,
      indexes: [...node.indexes.filter((id) => indexes.includes(id)), ...(position === 0 ? addedIndexes : [])],
    }))
    .filter((node) => node.indexes.length > 0);
}

/** Builds the workflow. The nodes of `workflow` keep the options that the editor does not show. */
function buildWorkflow(
  { model, isToolLoop, recallsMemories, bases, indexes }: AgentValues,
  workflow: StoredNode[],
): NodeInput[] {
  if (model && isToolLoop) {
    const [node] = filterNodes(workflow, "tool_loop");
    const tools = new Set(node?.tools ?? DEFAULT_TOOLS);
    if (recallsMemories) tools.add("recall_memory");
    else tools.delete("recall_memory");
    return [{ ...node, type: "tool_loop", chatInstanceId: model, tools: [...tools] }];
  }
  function keepOrCreateNodes(type: "retrieve" | "recall_memory"): NodeInput[] {
    const nodes = filterNodes(workflow, type);
    return nodes.length > 0 ? nodes : [{ type }];
  }
  const getStoredPosition = ({ type }: NodeInput) => {
    const position = workflow.findIndex((node) => node.type === type);
    return position < 0 ? workflow.length : position;
  };
  const evidenceNodes = [
    ...(bases.length > 0 ? keepOrCreateNodes("retrieve") : []),
    ...buildRecordNodes(indexes, workflow),
    ...(recallsMemories ? keepOrCreateNodes("recall_memory") : []),
  ].sort((first, second) => getStoredPosition(first) - getStoredPosition(second));
  return [...evidenceNodes, { ...filterNodes(workflow, "answer")[0], type: "answer", chatInstanceId: model || null }];
}

/** The options that need a chat model are hidden without one, and are then off. */
export function toDefinition(values: AgentValues, stored?: Definition): Schemas["AgentDefinitionInput"] {
  const { name, description, instructions, greeting, noEvidenceReply, bases, openToViewers, enabled, callers } = values;
  const hasModel = values.model !== "";
  return {
    ...stored,
    ...{ name, description, instructions, greeting, noEvidenceReply, bases, openToViewers, enabled, callers },
    evidencePolicy: hasModel && values.allowsNoEvidence ? "OPTIONAL" : "REQUIRED",
    extractMemories: hasModel && values.extractMemories,
    workflow: buildWorkflow(values, stored?.workflow ?? []),
  };
}
