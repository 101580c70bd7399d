import { KeyRound, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/types";
import { chatMessages } from "@/chat/messages";
import { formatLocator, HighlightedText } from "@/chat/passages";
import { Badge, Button, EmptyState, type Tone } from "@/components";
import { common } from "@/i18n/common";
import { laneMessages, laneStateMessages, messages } from "./messages";
import { openSource } from "./SourceSheet";

const LANE_TONES: Record<Schemas["LaneState"], Tone> = {
  OK: "success",
  SKIPPED: "neutral",
  STALE: "warning",
  DOWN: "danger",
  TIMEOUT: "danger",
};

export function SearchResults({
  result,
  renderFooter,
}: {
  result: Schemas["SearchResult"];
  renderFooter?: (hit: Schemas["Hit"]) => ReactNode;
}) {
  return (
    <div className="stack">
      <div className="row">
        {(["keyword", "vector", "rerank"] as const).map((name) => {
          const { state, milliseconds } = result.lanes[name];
          return (
            <Badge key={name} tone={LANE_TONES[state]}>
              {laneMessages[name]}: {laneStateMessages[state]}
              {milliseconds !== null && ` · ${milliseconds.toFixed(1)} ms`}
            </Badge>
          );
        })}
      </div>
      {result.hits.length === 0 &&
        (result.noGrant ? (
          <EmptyState icon={KeyRound} message={chatMessages.noGrant} />
        ) : (
          <EmptyState icon={SearchX} message={messages.noEvidenceHint} />
        ))}
      {result.hits.map((hit, index) => (
        <article key={hit.segmentId} className="card stack compact">
          <div className="spread">
            <div className="row">
              <span className="marker">{index + 1}</span>
              <Button variant="link" onClick={() => openSource(hit)}>
                {hit.fileName}
              </Button>
              <span className="muted small">{formatLocator(hit.locator)}</span>
            </div>
            <div className="row">
              <meter value={hit.score} aria-label={common.relevance} />
              <b>{hit.score.toFixed(2)}</b>
            </div>
          </div>
          <p className="plain-text">
            <HighlightedText text={hit.text} match={hit.matchedText} />
          </p>
          {renderFooter?.(hit)}
        </article>
      ))}
    </div>
  );
}
