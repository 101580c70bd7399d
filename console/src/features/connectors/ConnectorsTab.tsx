import { Plug } from "lucide-react";
import { Link } from "react-router";
import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Badge, buildRoute, Detail, EmptyState, navigateTo, PagedTable, Section, usePagedList } from "@/components";
import { findMessage } from "@/i18n/catalog";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import type { Base } from "../bases/base";
import { AddButton } from "../shared/controls";
import { type Connector, describeInterval, openConnectorDialog } from "./ConnectorForm";
import { messages, runMessages, typeMessages } from "./messages";

const RUN_TONES = { RUNNING: "info", SUCCEEDED: "success", FAILED: "danger", NEEDS_CONFIRMATION: "warning" } as const;

export const isRunning = (run: Schemas["RunView"] | null) => run?.state === "RUNNING";
export const getTypeLabel = ({ type }: Connector) => findMessage(typeMessages, type) ?? type;
export const describePermissions = ({ permissions }: Connector) =>
  permissions === "SOURCE" ? messages.sourcePermissions : messages.basePermissions;

export function startRun(base: Base, { id }: Connector, confirmedDeletions?: number) {
  return api.post("/ai/knowledge/kb/{kbCode}/connectors/{id}/runs", { kbCode: base.code, id, confirmedDeletions });
}

export function RunBadge({ run: { state, phase } }: { run: Schemas["RunView"] }) {
  return <Badge tone={RUN_TONES[state]}>{runMessages[state === "RUNNING" ? phase : state]}</Badge>;
}

function LastRun({ run }: { run: Schemas["RunView"] | null }) {
  if (!run) return messages.noRuns;
  return (
    <Detail note={formatDateTime(run.createdAt)}>
      <RunBadge run={run} />{" "}
      {run.counts.failed > 0 && <Badge tone="warning">{messages.errorCount({ count: run.counts.failed })}</Badge>}
    </Detail>
  );
}

export function ConnectorsTab({ base }: { base: Base }) {
  const list = usePagedList(
    "/ai/knowledge/kb/{kbCode}/connectors",
    { kbCode: base.code },
    { pollWhile: ({ items }) => items.some(({ lastRun }) => isRunning(lastRun)) },
  );
  const getRoute = ({ id }: Connector) => buildRoute`/bases/${base.code}/connectors/${id}`;
  async function addConnector() {
    const connector = await openConnectorDialog(base);
    if (connector) navigateTo(getRoute(connector));
  }
  const addButton = <AddButton label={messages.addConnector} onClick={addConnector} />;
  return (
    <Section title={messages.connectors} description={messages.description} actions={addButton}>
      <PagedTable
        list={list}
        label={messages.connectors}
        empty={<EmptyState icon={Plug} message={messages.noConnectors} />}
        columns={[
          {
            header: common.name,
            render: (connector) => (
              <Detail note={getTypeLabel(connector)}>
                <Link to={getRoute(connector)}>{connector.name}</Link>
              </Detail>
            ),
          },
          { header: messages.lastRun, render: ({ lastRun }) => <LastRun run={lastRun} /> },
          { header: messages.schedule, render: ({ intervalSeconds }) => describeInterval(intervalSeconds) },
          { header: messages.permissions, render: describePermissions },
        ]}
        getActions={(connector) => [
          !isRunning(connector.lastRun) && { label: messages.runNow, run: () => startRun(base, connector) },
        ]}
      />
    </Section>
  );
}
