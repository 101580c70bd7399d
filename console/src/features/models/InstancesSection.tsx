import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Detail, PagedTable, Section, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { hasRight } from "@/session/permissions";
import { AddButton, EnabledBadge } from "../shared/controls";
import { shared } from "../shared/messages";
import { buildBreakingAction } from "./dependents";
import { createInstance, editInstance, probeInstance } from "./instanceDialogs";
import { messages, modelTypeNames } from "./messages";
import { StateBadge } from "./StateBadge";

function listActions(instance: Schemas["InstanceView"]) {
  const { id, name, revision, enabled, accountId } = instance;
  // A local model has no account, and is managed on its own tab.
  if (!hasRight("MODEL_MANAGE") || !accountId) return [];
  const toggle = () => api.put("/api/models/instances/{id}", { id, revision, enabled: !enabled });
  return [
    enabled && { label: common.test, run: () => probeInstance(id) },
    { label: common.edit, run: () => editInstance(instance) },
    enabled
      ? buildBreakingAction(common.disable, shared.disableTitle({ name }), [id], toggle)
      : { label: common.enable, run: toggle },
    buildBreakingAction(common.delete, shared.deleteTitle({ name }), [id], () =>
      api.delete("/api/models/instances/{id}", { id }),
    ),
  ];
}

async function createAndProbeInstance() {
  const instance = await createInstance();
  if (instance) await probeInstance(instance.id);
}

export function InstancesSection() {
  const list = usePagedList("/api/models/instances", {});
  return (
    <Section
      title={messages.models}
      description={messages.instancesHint}
      actions={hasRight("MODEL_MANAGE") && <AddButton label={messages.addModel} onClick={createAndProbeInstance} />}
    >
      <PagedTable
        list={list}
        label={messages.models}
        empty={common.none}
        columns={[
          { header: common.name, render: ({ name, model }) => <Detail note={model}>{name}</Detail> },
          { header: common.type, render: ({ type }) => modelTypeNames[type] },
          { header: common.status, render: ({ enabled }) => <EnabledBadge isEnabled={enabled} /> },
          { header: common.test, render: ({ probe }) => <StateBadge state={probe.state} detail={probe.detail} /> },
        ]}
        getName={({ name }) => name}
        getActions={listActions}
      />
    </Section>
  );
}
