import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { type Action, confirmAction } from "@/components";
import { resourceKindNames } from "../shared/messages";
import { dependentMessages as messages } from "./messages";

function DependentList({ reports }: { reports: Schemas["ModelDependents"][] }) {
  const items = new Map(reports.flatMap((report) => report.items).map((item) => [`${item.kind} ${item.id}`, item]));
  const hiddenCount = reports.reduce((sum, report) => sum + report.hiddenCount, 0);
  const isUsedByMemories = reports.some((report) => report.usedByMemories);
  if (items.size + hiddenCount === 0 && !isUsedByMemories) return <p>{messages.unused}</p>;
  return (
    <>
      <p>{messages.usedBy}</p>
      <ul className="item-list">
        {[...items].map(([key, { kind, name }]) => (
          <li key={key}>
            <span className="muted">{resourceKindNames[kind]}</span> {name}
          </li>
        ))}
        {isUsedByMemories && <li>{messages.memories}</li>}
        {hiddenCount > 0 && <li>{messages.hidden({ count: hiddenCount })}</li>}
      </ul>
    </>
  );
}

/** Builds an action that first names what uses `instanceIds`, and calls `run` once the user confirms. */
export function buildBreakingAction(label: string, title: string, instanceIds: string[], run: () => unknown): Action {
  async function confirmWithDependents() {
    const reports = await Promise.all(
      instanceIds.map((id) => api.get("/api/models/instances/{id}/dependents", { id })),
    );
    return confirmAction({ title, message: <DependentList reports={reports} />, confirmLabel: label, run });
  }
  return { label, run: confirmWithDependents };
}
