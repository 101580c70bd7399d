import { Activity } from "lucide-react";
import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { ActionButtons, Badge, PageHeader, QueryView, Section, Table } from "@/components";
import { findMessage } from "@/i18n/catalog";
import { common } from "@/i18n/common";
import { formatNumber } from "@/i18n/format";
import { hasRight, hasRole, TENANT_SCOPE } from "@/session/permissions";
import type { Feature } from "@/shell/feature";
import { serviceNames } from "../shared/messages";
import { FailuresSection } from "./FailuresSection";
import { JobsSection, LastError } from "./JobsSection";
import { checkNames, jobStateNames, messages, serviceStateNames } from "./messages";
import { POLL_CONTINUOUSLY } from "./polling";

const TONES = { OK: "success", DEGRADED: "warning", DOWN: "danger" } as const;

function Checks({ checks }: Schemas["ServiceStatus"]) {
  return (
    <div className="row">
      {Object.entries(checks).map(([name, state]) => (
        <Badge key={name} tone={state === "OK" ? "neutral" : "danger"}>
          {findMessage(checkNames, name) ?? name}: {findMessage(serviceStateNames, state) ?? state}
        </Badge>
      ))}
    </div>
  );
}

function describeJobs({ jobs }: Schemas["ServiceStatus"]): string {
  const counts = Object.entries(jobs).map(
    ([state, count]) => `${findMessage(jobStateNames, state)} ${formatNumber(count)}`,
  );
  return counts.join(" · ") || "–";
}

function ServicesSection() {
  const query = useApi("/api/status", {}, POLL_CONTINUOUSLY);
  return (
    <Section title={messages.services}>
      <QueryView query={query}>
        {({ services }) => (
          <Table
            label={messages.services}
            items={services}
            columns={[
              { header: messages.service, render: ({ service }) => serviceNames[service] },
              {
                header: common.status,
                render: ({ state }) => <Badge tone={TONES[state]}>{serviceStateNames[state]}</Badge>,
              },
              { header: messages.dependencies, render: (status) => <Checks {...status} /> },
              { header: messages.jobs, render: describeJobs },
            ]}
          />
        )}
      </QueryView>
    </Section>
  );
}

function MemoryIndexSection() {
  const query = useApi("/api/memory-outbox", {}, POLL_CONTINUOUSLY);
  const deadEvent = query.data?.dead[0];
  const actions = [
    deadEvent && { label: common.retry, run: () => api.post("/api/memory-outbox/retry", {}) },
    {
      label: messages.rebuild,
      confirm: { title: messages.rebuildTitle, message: messages.rebuildMessage },
      run: () => api.post("/api/memory-outbox/rebuild", {}),
    },
  ];
  return (
    <Section title={messages.memoryIndex} actions={<ActionButtons actions={actions} />}>
      <QueryView query={query}>
        {({ undelivered, rebuilding }) => (
          <div className="row">
            {rebuilding && <Badge tone="info">{messages.rebuilding}</Badge>}
            {undelivered > 0 ? messages.undelivered({ count: undelivered }) : messages.allIndexed}
          </div>
        )}
      </QueryView>
      {deadEvent?.lastError && <LastError text={deadEvent.lastError} />}
    </Section>
  );
}

function HealthPage() {
  return (
    <>
      <PageHeader title={messages.health} description={messages.description} />
      <ServicesSection />
      <FailuresSection />
      <JobsSection />
      {hasRole("ADMIN", TENANT_SCOPE) && <MemoryIndexSection />}
    </>
  );
}

export const healthFeature: Feature = {
  path: "health",
  Component: HealthPage,
  getLabel: () => messages.health,
  icon: Activity,
  section: "manage",
  isAllowed: () => hasRight("KNOWLEDGE_READ"),
};
