import { buildUrl } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  Detail,
  DownloadLink,
  FilterSelect,
  Notice,
  openDialog,
  PagedTable,
  SearchInput,
  Section,
  usePagedList,
  useSearchParam,
} from "@/components";
import { describeError } from "@/errors/describeError";
import { findMessage } from "@/i18n/catalog";
import { common } from "@/i18n/common";
import { formatDateTime, formatList } from "@/i18n/format";
import { PLATFORM_DOMAIN } from "../directory/directory";
import { DateFilter, toOptions } from "../shared/controls";
import { getEndOfDay, getStartOfDay } from "../shared/dates";
import { resourceKindNames, roleNames, serviceNames, shared } from "../shared/messages";
import { actionNouns, actionVerbs, messages, outcomeNames } from "./messages";

type AuditEvent = Schemas["AuditEventView"];
type Entry = [label: string, value: unknown];

const MAX_VISIBLE_TARGETS = 5;
const TONES = { DONE: "success", REFUSED: "danger", SENT: "neutral", UNKNOWN: "warning" } as const;

function describeAction(action: string): string {
  const [noun = "", verb = ""] = action.split(".");
  return `${findMessage(actionNouns, noun) ?? noun} · ${findMessage(actionVerbs, verb) ?? verb}`;
}

/** Lists the named resources of an event, and the stored values that are readable without a name. */
function listTargets({ names, resource }: AuditEvent): Entry[] {
  const getUnnamedCode = (code: unknown) => !names.some(({ id }) => id === code) && code;
  const person = (resource.person ?? resource.customer ?? resource) as Record<string, unknown>;
  const entries: Entry[] = [
    ...names.map(({ kind, name }): Entry => [resourceKindNames[kind], name]),
    [resourceKindNames.BASE, getUnnamedCode(resource.kbCode)],
    [resourceKindNames.AGENT, getUnnamedCode(resource.agentCode)],
    [common.code, getUnnamedCode(resource.code)],
    [shared.person, getUnnamedCode(person.subject)],
    [messages.folder, resource.folder],
    [messages.role, findMessage(roleNames, String(resource.role))],
  ];
  return entries.filter(([, value]) => value && typeof value === "string");
}

function Targets({ event }: { event: AuditEvent }) {
  const targets = listTargets(event);
  return (
    <>
      {targets.slice(0, MAX_VISIBLE_TARGETS).map(([label, value], index) => (
        <div key={index}>
          <span className="muted small">{label}</span> {String(value)}
        </div>
      ))}
      {targets.length > MAX_VISIBLE_TARGETS && <div className="muted">+{targets.length - MAX_VISIBLE_TARGETS}</div>}
    </>
  );
}

function describeActor({ actorName, domain, subject }: AuditEvent): string {
  return actorName ?? (domain !== PLATFORM_DOMAIN && subject === "system" ? messages.system : subject);
}

function showDetails(event: AuditEvent) {
  return openDialog({
    title: describeAction(event.action),
    size: "wide",
    render: () => <pre lang="en">{JSON.stringify(event, null, 2)}</pre>,
  });
}

export function AuditSection() {
  const [query, setQuery] = useSearchParam("query");
  const [person, setPerson] = useSearchParam("person");
  const [file, setFile] = useSearchParam("file");
  const [outcome, setOutcome] = useSearchParam("outcome");
  const [since, setSince] = useSearchParam("since");
  const [until, setUntil] = useSearchParam("until");
  const filter = {
    query: query || undefined,
    person: person || undefined,
    file: file || undefined,
    outcome: (outcome || undefined) as Schemas["AuditOutcome"] | undefined,
    since: getStartOfDay(since),
    until: getEndOfDay(until),
  };
  const list = usePagedList("/api/audit", filter);
  const unreachable = list.query.data?.unreachable.map((service) => serviceNames[service]) ?? [];
  return (
    <Section
      title={messages.audit}
      description={messages.exportHint}
      actions={<DownloadLink href={buildUrl("/api/audit/export", filter)}>{messages.export}</DownloadLink>}
    >
      <div className="row">
        <SearchInput label={messages.searchAll} value={query} onChange={setQuery} />
        <SearchInput label={shared.person} value={person} onChange={setPerson} />
        <SearchInput label={messages.file} value={file} onChange={setFile} />
        <FilterSelect
          label={messages.outcome}
          options={[{ value: "", label: messages.anyOutcome }, ...toOptions(outcomeNames)]}
          value={outcome}
          onChange={setOutcome}
        />
        <DateFilter label={shared.fromDate} value={since} onChange={setSince} />
        <DateFilter label={shared.toDate} value={until} onChange={setUntil} />
      </div>
      {unreachable.length > 0 && (
        <Notice tone="warning">{messages.missingNames({ services: formatList(unreachable) })}</Notice>
      )}
      <PagedTable
        list={list}
        label={messages.audit}
        empty={messages.empty}
        isFiltered={Object.values(filter).some(Boolean)}
        columns={[
          { header: shared.time, layout: "nowrap", render: (event) => formatDateTime(event.at) },
          { header: messages.actor, render: describeActor },
          {
            header: messages.action,
            layout: "nowrap",
            render: ({ action }) => <Detail note={action}>{describeAction(action)}</Detail>,
          },
          { header: messages.target, render: (event) => <Targets event={event} /> },
          {
            header: messages.outcome,
            render: ({ outcome, errorCode }) => (
              <Detail note={errorCode && describeError({ code: errorCode })}>
                <Badge tone={TONES[outcome]}>{outcomeNames[outcome]}</Badge>
              </Detail>
            ),
          },
        ]}
        getActions={(event) => [{ label: common.details, run: () => showDetails(event) }]}
      />
    </Section>
  );
}
