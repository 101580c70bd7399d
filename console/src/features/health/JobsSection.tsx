import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  Detail,
  Disclosure,
  FilterSelect,
  Notice,
  PagedTable,
  Section,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, formatList } from "@/i18n/format";
import { hasRole, TENANT_SCOPE } from "@/session/permissions";
import { toOptions } from "../shared/controls";
import { serviceNames } from "../shared/messages";
import { jobStateNames, messages } from "./messages";
import { POLL_CONTINUOUSLY } from "./polling";

const TONES = { WAITING: "neutral", RUNNING: "info", RETRYING: "warning", DEAD: "danger" } as const;

export function LastError({ text }: { text: string }) {
  return (
    <Disclosure title={messages.lastError}>
      <pre lang="en">{text}</pre>
    </Disclosure>
  );
}

export function JobsSection() {
  const [state, setState] = useSearchParam("state");
  const request = { state: (state || undefined) as Schemas["JobView"]["state"] | undefined };
  const list = usePagedList("/api/jobs", request, POLL_CONTINUOUSLY);
  const services = formatList(list.query.data?.unreachable.map((service) => serviceNames[service]) ?? []);
  return (
    <Section
      title={messages.jobs}
      actions={
        <FilterSelect
          label={common.status}
          options={[{ value: "", label: messages.anyState }, ...toOptions(jobStateNames)]}
          value={state}
          onChange={setState}
        />
      }
    >
      {services && <Notice tone="danger">{messages.unknownJobs({ services })}</Notice>}
      <PagedTable
        list={list}
        label={messages.jobs}
        empty={services ? null : messages.noJobs}
        isFiltered={state !== "" && !services}
        columns={[
          { header: common.type, render: (job) => <Detail note={serviceNames[job.service]}>{job.kind}</Detail> },
          {
            header: common.status,
            render: (job) => (
              <Detail note={job.lastError && <LastError text={job.lastError} />}>
                <Badge tone={TONES[job.state]}>{jobStateNames[job.state]}</Badge>
              </Detail>
            ),
          },
          { header: messages.attempts, layout: "number", render: (job) => job.attempts },
          { header: common.created, layout: "nowrap", render: (job) => formatDateTime(job.createdAt) },
        ]}
        getActions={({ id, service, state }) => [
          hasRole("ADMIN", TENANT_SCOPE) &&
            (state === "DEAD" || state === "RETRYING") && {
              label: common.retry,
              run: () => api.post("/api/jobs/{service}/{id}/retry", { service, id }),
            },
        ]}
      />
    </Section>
  );
}
