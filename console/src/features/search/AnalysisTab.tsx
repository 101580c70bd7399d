import { ChartColumn } from "lucide-react";
import { Link } from "react-router";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { formatLocator } from "@/chat/passages";
import {
  Detail,
  EmptyState,
  FilterSelect,
  PagedTable,
  QueryView,
  Section,
  Statistics,
  Table,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, formatNumber } from "@/i18n/format";
import { type Base, getFileRoute } from "../bases/base";
import { DailyChart } from "./DailyChart";
import { laneMessages, laneStateMessages, messages } from "./messages";

const PERIODS = [7, 30, 90];
const DEFAULT_PERIOD = 30;
const PAGE_SIZE = 20;

function Overview({ summary: { total, days, lanes }, dayCount }: { summary: Schemas["HitSummary"]; dayCount: number }) {
  if (total.searches === 0) return <EmptyState icon={ChartColumn} message={messages.noSearches} />;
  const laneFaults = lanes.filter(({ state }) => state !== "OK" && state !== "SKIPPED");
  return (
    <>
      <Statistics
        entries={[
          [messages.searches, formatNumber(total.searches)],
          [messages.noEvidence, formatNumber(total.noEvidence)],
          total.noGrant > 0 && [messages.noGrant, formatNumber(total.noGrant)],
          [messages.weak, formatNumber(total.weak)],
          [messages.ratings, `${total.helpful} / ${total.unhelpful}`],
          [messages.medianTime, `${Math.round(total.p50Milliseconds ?? 0)} ms`],
        ]}
      />
      <div className="columns">
        <DailyChart
          title={messages.searchesPerDay}
          {...{ days, dayCount }}
          series={[
            {
              label: messages.found,
              tone: "success",
              getValue: (day) => day.searches - day.weak - day.noEvidence - day.noGrant - day.failed,
            },
            { label: messages.weak, tone: "warning", getValue: (day) => day.weak },
            { label: messages.noEvidence, tone: "neutral", getValue: (day) => day.noEvidence },
            { label: messages.noGrant, tone: "info", getValue: (day) => day.noGrant },
            { label: messages.failed, tone: "danger", getValue: (day) => day.failed },
          ]}
        />
        <DailyChart
          title={messages.latency}
          {...{ days, dayCount }}
          series={[{ label: "ms", tone: "info", getValue: (day) => day.p95Milliseconds ?? 0 }]}
        />
      </div>
      {laneFaults.length > 0 && (
        <Section title={messages.laneFaults}>
          <Table
            label={messages.laneFaults}
            items={laneFaults}
            columns={[
              { header: messages.day, render: ({ day }) => day },
              { header: messages.lane, render: ({ lane }) => laneMessages[lane] },
              { header: common.status, render: ({ state }) => laneStateMessages[state] },
              { header: messages.searches, layout: "number", render: ({ searches }) => formatNumber(searches) },
            ]}
          />
        </Section>
      )}
    </>
  );
}

export function AnalysisTab({ base }: { base: Base }) {
  const [period, setPeriod] = useSearchParam("days");
  const [kindParam, setKind] = useSearchParam("kind");
  const kinds = [
    { value: "noEvidence", label: messages.noEvidence },
    { value: "weak", label: messages.weak },
    { value: "unhelpful", label: messages.ratedUnhelpful },
    { value: "all", label: common.all },
  ] as const;
  const kind = kinds.find(({ value }) => value === kindParam)?.value ?? "noEvidence";
  const days = PERIODS.find((count) => count === Number(period)) ?? DEFAULT_PERIOD;
  const request = { kbCode: base.code, days, limit: PAGE_SIZE };
  const summary = useApi("/ai/knowledge/kb/{kbCode}/hits/summary", { kbCode: base.code, days });
  const renderFileLink = ({ fileId, fileName }: Schemas["UnhitFile"]) => (
    <Link to={getFileRoute(base.code, fileId)}>{fileName}</Link>
  );
  return (
    <>
      <div className="row">
        <FilterSelect
          label={messages.period}
          value={String(days)}
          onChange={setPeriod}
          options={PERIODS.map((count) => ({ value: String(count), label: messages.lastDays({ count }) }))}
        />
      </div>
      <QueryView query={summary}>{(data) => <Overview summary={data} dayCount={days} />}</QueryView>
      <Section
        title={messages.unanswered}
        description={messages.unansweredHint}
        actions={<FilterSelect label={common.type} value={kind} onChange={setKind} options={[...kinds]} />}
      >
        <PagedTable
          list={usePagedList("/ai/knowledge/kb/{kbCode}/hits/questions", { ...request, kind })}
          label={messages.unanswered}
          empty={messages.noQuestions}
          columns={[
            {
              header: common.question,
              render: ({ question, comments }) => <Detail note={comments.join(" · ")}>{question}</Detail>,
            },
            { header: messages.times, layout: "number", render: ({ times }) => formatNumber(times) },
            { header: messages.lastAsked, layout: "narrow", render: ({ lastAskedAt }) => formatDateTime(lastAskedAt) },
          ]}
        />
      </Section>
      <Section title={messages.mostRetrieved}>
        <PagedTable
          list={usePagedList("/ai/knowledge/kb/{kbCode}/hits/segments", request)}
          label={messages.mostRetrieved}
          empty={messages.noHits}
          columns={[
            {
              header: messages.segment,
              render: (row) => (
                <Detail note={row.excerpt}>
                  {renderFileLink(row)} <span className="muted">{formatLocator(row.locator)}</span>
                </Detail>
              ),
            },
            { header: messages.hits, layout: "number", render: ({ hits }) => formatNumber(hits) },
          ]}
        />
      </Section>
      <Section title={messages.neverHit}>
        <PagedTable
          list={usePagedList("/ai/knowledge/kb/{kbCode}/hits/files", request)}
          label={messages.neverHit}
          empty={messages.allFilesHit}
          columns={[{ header: messages.file, render: renderFileLink }]}
        />
      </Section>
    </>
  );
}
