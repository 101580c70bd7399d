import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { Detail, QueryView, Section, Table } from "@/components";
import { findMessage } from "@/i18n/catalog";
import { common } from "@/i18n/common";
import { formatBytes } from "@/i18n/format";
import { hasRight } from "@/session/permissions";
import { buildBreakingAction } from "./dependents";
import { localMessages, messages, modelTypeNames, stateNames } from "./messages";
import { isModelBusy, StateBadge } from "./StateBadge";

type LocalModel = Schemas["LocalModelView"];

function listActions(model: LocalModel) {
  if (!hasRight("INSTALLATION_MANAGE")) return [];
  const { id, name, state, startAtBoot, downloadedBytes, totalBytes } = model;
  const bindCommand = (command: "download" | "cancel" | "start" | "stop") => () =>
    api.post(`/api/models/local/{id}/${command}`, { id });
  const hasFailed = state === "FAILED";
  return [
    (state === "NOT_DOWNLOADED" || hasFailed) && { label: common.download, run: bindCommand("download") },
    state === "DOWNLOADING" && { label: common.cancel, run: bindCommand("cancel") },
    (state === "DOWNLOADED" || (hasFailed && downloadedBytes >= totalBytes)) && {
      label: localMessages.start,
      run: bindCommand("start"),
    },
    state === "READY" &&
      buildBreakingAction(localMessages.stop, localMessages.stopTitle({ name }), [id], bindCommand("stop")),
    {
      label: startAtBoot ? localMessages.skipAtBoot : localMessages.startAtBoot,
      run: () => api.patch("/api/models/local/{id}", { id, startAtBoot: !startAtBoot }),
    },
    downloadedBytes > 0 &&
      !isModelBusy(model) &&
      buildBreakingAction(localMessages.deleteFiles, localMessages.deleteFilesTitle({ name }), [id], () =>
        api.delete("/api/models/local/{id}", { id }),
      ),
  ];
}

function ModelState({ state, error, startAtBoot, downloadedBytes, totalBytes }: LocalModel) {
  return (
    <Detail note={startAtBoot && localMessages.startsAtBoot}>
      <StateBadge state={state} detail={error?.detail} />
      {state === "DOWNLOADING" && (
        <progress aria-label={stateNames.DOWNLOADING} max={totalBytes} value={downloadedBytes} />
      )}
    </Detail>
  );
}

export function LocalModelsSection() {
  const query = useApi("/api/models/local", {}, { pollWhile: ({ items }) => items.some(isModelBusy) });
  return (
    <Section title={messages.local} description={localMessages.description}>
      <QueryView query={query}>
        {({ items }) => (
          <Table
            label={messages.local}
            items={items}
            columns={[
              { header: common.name, render: ({ name, repository }) => <Detail note={repository}>{name}</Detail> },
              { header: common.type, render: ({ type }) => findMessage(modelTypeNames, type) },
              { header: localMessages.size, layout: "nowrap", render: ({ totalBytes }) => formatBytes(totalBytes) },
              { header: common.status, render: (model) => <ModelState {...model} /> },
            ]}
            getName={({ name }) => name}
            getActions={listActions}
          />
        )}
      </QueryView>
    </Section>
  );
}
