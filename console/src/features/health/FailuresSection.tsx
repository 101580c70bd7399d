import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { buildRoute, Detail, Notice, navigateTo, QueryView, Section, Table } from "@/components";
import { formatList } from "@/i18n/format";
import { hasRight } from "@/session/permissions";
import { serviceNames } from "../shared/messages";
import { failureMessages, messages } from "./messages";
import { POLL_CONTINUOUSLY } from "./polling";

type Failure = Schemas["ReportedFailure"];

const BASE_TABS: Partial<Record<Failure["kind"], string>> = {
  FILES: "files?status=FAILED",
  VECTORS: "settings",
  CONNECTOR: "connectors",
};

function describeFailure({ kind, count, name }: Failure): string {
  return kind === "VECTORS" ? failureMessages.VECTORS : failureMessages[kind]({ count, name: name ?? "" });
}

function getRoute({ kind, kbCode }: Failure): string | false {
  if (kbCode) return `${buildRoute`/bases/${kbCode}`}/${BASE_TABS[kind]}`;
  return kind === "CATALOG_SYNC" && hasRight("MODEL_MANAGE") && "/models/catalog";
}

export function FailuresSection() {
  const query = useApi("/api/status/failures", {}, POLL_CONTINUOUSLY);
  return (
    <Section title={messages.failures}>
      <QueryView query={query}>
        {({ items, unreachable }) => (
          <>
            {unreachable.length > 0 && (
              <Notice tone="danger">
                {messages.unknownFailures({
                  services: formatList(unreachable.map((service) => serviceNames[service])),
                })}
              </Notice>
            )}
            {items.length + unreachable.length === 0 && <Notice tone="success">{messages.noFailures}</Notice>}
            {items.length > 0 && (
              <Table
                label={messages.failures}
                items={items}
                columns={[
                  {
                    header: messages.problem,
                    render: (failure) => (
                      <Detail note={failure.kind in BASE_TABS && (failure.baseName ?? messages.hiddenBase)}>
                        {describeFailure(failure)}
                      </Detail>
                    ),
                  },
                ]}
                getActions={(failure) => {
                  const route = getRoute(failure);
                  return [route !== false && { label: messages.open, run: () => navigateTo(route) }];
                }}
              />
            )}
          </>
        )}
      </QueryView>
    </Section>
  );
}
