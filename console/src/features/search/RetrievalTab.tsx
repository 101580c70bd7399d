import { Search } from "lucide-react";
import { api } from "@/api/client";
import { useApi, useLoader } from "@/api/queries";
import type { RequestOf, Schemas } from "@/api/types";
import { Badge, Button, CheckboxField, EmptyState, Form, QueryView, TextAreaField, useForm } from "@/components";
import { common } from "@/i18n/common";
import { useDraft } from "@/state/drafts";
import type { Base } from "../bases/base";
import { laneMessages, messages } from "./messages";
import { RetrievalFields } from "./RetrievalFields";
import { SearchResults } from "./SearchResults";

type SearchRequest = RequestOf<"post", "/ai/knowledge/search">;

const LANE_DEPTH = 100;
const MAX_RECENT_SEARCHES = 8;

/** Searches with `request`, and with each lane alone, whose ranking shows where a fused hit came from. */
async function searchWithLanes(request: SearchRequest) {
  const result = await api.post("/ai/knowledge/search", request);
  const modes = (["keyword", "vector"] as const).filter(
    (mode) => result.hits.length > 0 && result.lanes[mode].state === "OK",
  );
  const searchLane = (mode: (typeof modes)[number]) =>
    api.post("/ai/knowledge/search", { ...request, mode, topK: LANE_DEPTH, minRelevance: 0, rerank: false });
  return {
    result,
    lanes: await Promise.all(modes.map(async (mode) => ({ mode, hits: (await searchLane(mode)).hits }))),
  };
}

function TestResults({ request, runNumber }: { request: SearchRequest; runNumber: number }) {
  return (
    <QueryView query={useLoader(["retrievalTest", request, runNumber], () => searchWithLanes(request))}>
      {({ result, lanes }) => (
        <SearchResults
          result={result}
          renderFooter={({ segmentId }) => (
            <div className="row">
              {lanes.map(({ mode, hits }) => {
                const index = hits.findIndex((hit) => hit.segmentId === segmentId);
                return (
                  <Badge
                    key={mode}
                  >{`${laneMessages[mode]} ${index < 0 ? "–" : `#${index + 1} · ${hits[index]?.score.toFixed(2)}`}`}</Badge>
                );
              })}
            </div>
          )}
        />
      )}
    </QueryView>
  );
}

function RetrievalTest({ base, settings }: { base: Base; settings: Schemas["BaseSettings"] }) {
  const [history = { requests: [], runCount: 0 }, setHistory] = useDraft<{
    requests: SearchRequest[];
    runCount: number;
  }>(`base:${base.id}:searches`);
  const { mode, fusion, topK, minRelevance } = settings;
  function runSearch(request: SearchRequest) {
    const otherRequests = history.requests.filter(({ query }) => query !== request.query);
    setHistory(() => ({
      requests: [request, ...otherRequests].slice(0, MAX_RECENT_SEARCHES),
      runCount: history.runCount + 1,
    }));
  }
  const form = useForm({
    draftKey: `base:${base.id}:retrieval`,
    isQuery: true,
    initialValues: { query: "", rerank: true, mode, fusion, topK, minRelevance },
    submit: async (values) => runSearch({ ...values, bases: [base.code], record: false }),
  });
  function repeatSearch(query: string) {
    form.setValues({ query });
    runSearch({ ...form.values, query, bases: [base.code], record: false });
  }
  const [currentRequest, ...earlierRequests] = history.requests;
  return (
    <div className="retrieval-test">
      <div className="card stack">
        <Form form={form} submitLabel={common.search}>
          <TextAreaField {...form.bind("query")} label={common.question} required />
          <RetrievalFields form={form} />
          {settings.rerankInstanceId && <CheckboxField {...form.bind("rerank")} label={laneMessages.rerank} />}
        </Form>
        {earlierRequests.length > 0 && (
          <div className="stack compact">
            <p className="muted small">{messages.recentQuestions}</p>
            {earlierRequests.map(({ query }) => (
              <Button key={query} variant="link" onClick={() => repeatSearch(query)}>
                {query}
              </Button>
            ))}
          </div>
        )}
      </div>
      <div>
        {currentRequest ? (
          <TestResults request={currentRequest} runNumber={history.runCount} />
        ) : (
          <EmptyState icon={Search} message={messages.notRun} />
        )}
      </div>
    </div>
  );
}

export function RetrievalTab({ base }: { base: Base }) {
  const query = useApi("/ai/knowledge/kb/{kbCode}/settings-context", { kbCode: base.code });
  return <QueryView query={query}>{({ settings }) => <RetrievalTest base={base} settings={settings} />}</QueryView>;
}
