import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { chatMessages } from "@/chat/messages";
import { formatLocator } from "@/chat/passages";
import { Badge, Button, Detail, Notice, openDialog, QueryView, Table } from "@/components";
import { common } from "@/i18n/common";
import { formatList, formatPercent } from "@/i18n/format";
import { openSource } from "../search/SourceSheet";
import { traceMessages } from "./messages";

function TracedSearch({ search, ranks }: { search: Schemas["TracedSearch"]; ranks: Schemas["RankedCandidate"][] }) {
  const title = traceMessages.search(search);
  const renderCandidate = (hit: Schemas["Hit"]) => (
    <Detail note={hit.matchedText || chatMessages.replaced}>
      <Button variant="link" onClick={() => openSource(hit)}>
        {hit.fileName}
      </Button>{" "}
      <span className="muted small">{formatLocator(hit.locator)}</span>
    </Detail>
  );
  const renderRank = ({ sourceUri }: Schemas["Hit"]) => {
    const rank = ranks.find((candidate) => candidate.sourceUri === sourceUri);
    return (
      rank && (
        <>
          {rank.selected && <Badge tone="success">{traceMessages.quoted}</Badge>} {formatPercent(rank.probability)}
        </>
      )
    );
  };
  return (
    <>
      <h3>{title}</h3>
      {search.candidates.length === 0 ? (
        <p className="muted">{traceMessages.noCandidates}</p>
      ) : (
        <Table
          label={title}
          items={search.candidates}
          columns={[
            { header: traceMessages.candidate, render: renderCandidate },
            { header: common.relevance, layout: "number", render: ({ score }) => score.toFixed(2) },
            ranks.length > 0 && { header: traceMessages.probability, layout: "number", render: renderRank },
          ]}
        />
      )}
    </>
  );
}

function Trace({ trace }: { trace: Schemas["AnswerTrace"] }) {
  if (trace.withheld) return <Notice tone="warning">{chatMessages.withheld}</Notice>;
  return (
    <>
      {trace.selections.map(({ query, confidence, threshold }, index) => (
        <Notice key={index} tone={confidence >= threshold ? "success" : "warning"}>
          {trace.selections.length > 1 && <b>{query} </b>}
          {traceMessages.confidence({ confidence: formatPercent(confidence), threshold: formatPercent(threshold) })}
        </Notice>
      ))}
      {trace.unsupportedValues.length > 0 && (
        <Notice tone="warning">{traceMessages.unsupported({ values: formatList(trace.unsupportedValues) })}</Notice>
      )}
      {trace.searches.map((search, index) => (
        <TracedSearch key={index} search={search} ranks={trace.selections.flatMap(({ candidates }) => candidates)} />
      ))}
      {trace.prompt.length > 0 && <h3>{traceMessages.prompt}</h3>}
      {trace.prompt.length > 0 && trace.contextTokens && (
        <p className="muted small">{traceMessages.contextWindow({ count: trace.contextTokens })}</p>
      )}
      {trace.prompt.map(({ role, content }, index) => (
        <div key={index} className="stack compact">
          <div>
            <Badge>{role}</Badge>
          </div>
          {content === null ? <p className="muted">{traceMessages.earlierTurn}</p> : <pre>{content}</pre>}
        </div>
      ))}
    </>
  );
}

function TraceLoader({ id }: { id: string }) {
  return <QueryView query={useApi("/ai/answers/{id}/trace", { id })}>{(trace) => <Trace trace={trace} />}</QueryView>;
}

export function openTrace(answerId: string) {
  openDialog({ title: traceMessages.open, size: "wide", render: () => <TraceLoader id={answerId} /> });
}
