import { Play } from "lucide-react";
import { useEffect, useState } from "react";
import { useParams } from "react-router";
import { api } from "@/api/client";
import { refreshQueries, useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import {
  ActionButtons,
  ActionMenu,
  Button,
  CheckboxField,
  Detail,
  ErrorText,
  Notice,
  navigateTo,
  openDialog,
  openFormDialog,
  PagedTable,
  PageHeader,
  Properties,
  QueryView,
  Section,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, formatNumber } from "@/i18n/format";
import { type Base, getBaseRoute } from "../bases/base";
import { messages as fileMessages } from "../files/messages";
import { type Connector, describeInterval, openConnectorDialog, TestResult } from "./ConnectorForm";
import { describePermissions, getTypeLabel, isRunning, RunBadge, startRun } from "./ConnectorsTab";
import { IdentitiesSection } from "./IdentitiesSection";
import { messages } from "./messages";

type Run = Schemas["RunView"];

// A scheduled run can start at any time.
const IDLE_POLL_INTERVAL_MS = 5000;

function RunErrors({ request }: { request: { kbCode: string; id: string; runId: string } }) {
  return (
    <PagedTable
      list={usePagedList("/ai/knowledge/kb/{kbCode}/connectors/{id}/runs/{runId}/errors", request)}
      label={messages.itemErrors}
      empty={null}
      columns={[
        { header: messages.item, render: ({ name }) => name },
        { header: common.details, render: (error) => <ErrorText error={error} /> },
      ]}
    />
  );
}

function RunStatus({ run }: { run: Run }) {
  return (
    <Detail
      note={isRunning(run) && run.throttledUntil && messages.throttled({ time: formatDateTime(run.throttledUntil) })}
    >
      <RunBadge run={run} />
      {run.error && <ErrorText error={run.error} />}
    </Detail>
  );
}

/** A run that listed the whole source has read every file's permissions, at its start at the earliest. */
function PermissionStatus({ connector, runs }: { connector: Connector; runs: Run[] }) {
  const readTime = runs.find(({ state }) => state === "SUCCEEDED" || state === "NEEDS_CONFIRMATION")?.createdAt;
  const expiryMs = readTime ? Date.parse(readTime) + connector.permissionsTtlSeconds * 1000 : 0;
  if (expiryMs < Date.now()) return <Notice tone="warning">{messages.permissionsExpired}</Notice>;
  return (
    <Notice tone="success">
      {messages.permissionsCurrent({
        time: formatDateTime(readTime),
        expiry: formatDateTime(new Date(expiryMs).toISOString()),
      })}
    </Notice>
  );
}

function openDeleteDialog(base: Base, { id, name, permissions }: Connector) {
  return openFormDialog({
    title: common.remove,
    description: messages.deleteMessage({ name }),
    submitLabel: common.remove,
    isDestructive: true,
    draftKey: null,
    initialValues: { keepFiles: false },
    async submit({ keepFiles }) {
      await api.delete("/ai/knowledge/kb/{kbCode}/connectors/{id}", { kbCode: base.code, id, keepFiles });
      navigateTo(`${getBaseRoute(base.code)}/connectors`);
    },
    renderFields: (form) =>
      permissions === "BASE" && <CheckboxField {...form.bind("keepFiles")} label={messages.keepFiles} />,
  });
}

function ConnectorDetails({ base, connector }: { base: Base; connector: Connector }) {
  const { id, type, config, lastRun } = connector;
  const request = { kbCode: base.code, id };
  const runs = usePagedList("/ai/knowledge/kb/{kbCode}/connectors/{id}/runs", request, {
    pollWhile: ({ items }) => items.some(isRunning),
  });
  const [testResult, setTestResult] = useState<Schemas["ConnectionTestResult"]>();
  // The runs and the identities reload whenever a run starts or ends.
  const runKey = lastRun && `${lastRun.id} ${lastRun.state}`;
  useEffect(() => {
    if (runKey) refreshQueries();
  }, [runKey]);
  const testConnection = async () =>
    setTestResult(
      await api.post("/ai/knowledge/kb/{kbCode}/connector-tests", { kbCode: base.code, type, config, connectorId: id }),
    );
  const count = lastRun?.counts.missing ?? 0;
  const confirmDeletions = {
    label: messages.confirmDeletions({ count }),
    confirm: { title: messages.confirmDeletions({ count }), message: messages.confirmDeletionsMessage({ count }) },
    run: () => startRun(base, connector, count),
  };
  const actions = (
    <>
      <Button onClick={testConnection}>{messages.testConnection}</Button>
      <Button variant="primary" icon={Play} onClick={() => startRun(base, connector)}>
        {messages.runNow}
      </Button>
      <ActionMenu
        label={common.actions}
        actions={[
          { label: common.edit, run: () => openConnectorDialog(base, connector) },
          { label: common.remove, run: () => openDeleteDialog(base, connector) },
        ]}
      />
    </>
  );
  const parents = [
    { label: base.name, to: getBaseRoute(base.code) },
    { label: messages.connectors, to: `${getBaseRoute(base.code)}/connectors` },
  ];
  const source = [config.url, config.siteUrl, config.host, config.share, config.bucket, config.folderId, config.path]
    .filter(Boolean)
    .join(" / ");
  return (
    <>
      <PageHeader
        title={connector.name}
        parents={parents}
        description={[getTypeLabel(connector), source].filter(Boolean).join(" · ")}
        actions={actions}
      />
      {testResult && <TestResult result={testResult} />}
      {lastRun?.state === "NEEDS_CONFIRMATION" && (
        <Notice tone="warning" action={<ActionButtons actions={[confirmDeletions]} />}>
          {messages.confirmDeletionsMessage({ count })}
        </Notice>
      )}
      <div className="card stack">
        <Properties
          entries={[
            [messages.schedule, describeInterval(connector.intervalSeconds)],
            connector.nextRunAt !== null && [messages.nextRun, formatDateTime(connector.nextRunAt)],
            connector.folder !== "" && [fileMessages.folder, connector.folder],
            [messages.permissions, describePermissions(connector)],
          ]}
        />
        {connector.permissions === "SOURCE" && runs.query.data && (
          <PermissionStatus connector={connector} runs={runs.items} />
        )}
      </div>
      <Section title={messages.runs}>
        <PagedTable
          list={runs}
          label={messages.runs}
          empty={messages.noRuns}
          columns={[
            { header: messages.started, layout: "nowrap", render: ({ createdAt }) => formatDateTime(createdAt) },
            { header: common.status, render: (run) => <RunStatus run={run} /> },
            { header: messages.items, layout: "number", render: ({ counts }) => formatNumber(counts.listed) },
            { header: messages.changes, render: ({ counts }) => messages.changeCounts(counts) },
          ]}
          getActions={({ id: runId, counts }) => [
            counts.failed > 0 && {
              label: messages.errorCount({ count: counts.failed }),
              run: () =>
                openDialog({
                  title: messages.itemErrors,
                  size: "wide",
                  render: () => <RunErrors request={{ ...request, runId }} />,
                }),
            },
          ]}
        />
      </Section>
      {connector.permissions === "SOURCE" && <IdentitiesSection request={request} />}
    </>
  );
}

export function ConnectorPage({ base }: { base: Base }) {
  const { connectorId = "" } = useParams();
  const query = useApi(
    "/ai/knowledge/kb/{kbCode}/connectors/{id}",
    { kbCode: base.code, id: connectorId },
    { pollWhile: () => true, pollIntervalMs: IDLE_POLL_INTERVAL_MS },
  );
  return <QueryView query={query}>{(connector) => <ConnectorDetails base={base} connector={connector} />}</QueryView>;
}
