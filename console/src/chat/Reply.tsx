import { Info, ThumbsDown, ThumbsUp } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { ErrorNote } from "@/errors/ErrorNote";
import type { Turn } from "./conversation";
import { Markdown } from "./Markdown";
import { chatMessages } from "./messages";
import { formatLocator, getSourceName, HighlightedText, type Passage } from "./passages";

const RELATED_CONTEXT_LENGTH = 80;

interface ReplyProps {
  turn: Turn;
  onChange: (turn: Turn) => void;
  onOpenPassage: (passage: Passage) => void;
  actions?: ReactNode;
}

function listCaveats(turn: Turn): string[] {
  if (turn.withheld) return [chatMessages.withheld];
  const caveats = [
    turn.truncated && turn.answer && chatMessages.incomplete,
    turn.truncated && !turn.answer && !turn.error && chatMessages.stopped,
    turn.outcome === "UNGROUNDED" && chatMessages.ungrounded,
    turn.outcome === "NO_EVIDENCE" && turn.noGrant && chatMessages.noGrant,
    turn.partial && chatMessages.partial,
  ];
  return caveats.filter((caveat): caveat is string => !!caveat);
}

/** Marks the line breaks, so that headings and rows do not run together in a preview. */
const joinLines = (text: string) => text.trim().replace(/\s*\n\s*/g, " · ");

function PassageLabel({ passage }: { passage: Passage }) {
  return (
    <span className="passage-label">
      {passage.number !== undefined && <span className="marker">{passage.number}</span>}
      <span className="truncate">{getSourceName(passage)}</span>
      <span className="truncate muted">{formatLocator(passage.locator)}</span>
    </span>
  );
}

export function Reply({ turn, onChange, onOpenPassage, actions }: ReplyProps) {
  const [ratingError, setRatingError] = useState<unknown>();
  const { id, answer, citations } = turn;
  const relatedPassages = turn.outcome === "NO_EVIDENCE" ? (turn.related ?? []) : [];
  const error = turn.error ?? ratingError;

  function renderMarker(number: number) {
    const citation = citations.find((candidate) => candidate.number === number);
    return (
      citation && (
        <button
          type="button"
          className="marker"
          aria-label={chatMessages.source({ number, name: getSourceName(citation) })}
          onClick={() => onOpenPassage(citation)}
        >
          {number}
        </button>
      )
    );
  }

  function renderRatingButton(rating: Schemas["Rating"], label: string, Icon: typeof ThumbsUp) {
    const isPressed = turn.rating === rating;
    function saveRating() {
      setRatingError(undefined);
      api
        .put("/ai/answers/{id}/rating", { id: id ?? "", rating: isPressed ? null : rating })
        .then(onChange, setRatingError);
    }
    return (
      <button
        type="button"
        className="button quiet icon-only"
        aria-label={label}
        title={label}
        aria-pressed={isPressed}
        onClick={saveRating}
      >
        <Icon aria-hidden />
      </button>
    );
  }

  return (
    <div className="reply" data-streaming={turn.isStreaming || undefined}>
      {turn.isStreaming && !answer && (
        <p className="row muted">
          <span className="spinner" /> {chatMessages.searching}
        </p>
      )}
      {answer && <Markdown text={answer} renderMarker={renderMarker} />}
      {listCaveats(turn).map((caveat) => (
        <p key={caveat} className="caveat">
          <Info aria-hidden /> {caveat}
        </p>
      ))}
      {citations.length > 0 && (
        <div className="row">
          {citations.map((citation) => (
            <button key={citation.number} type="button" className="source" onClick={() => onOpenPassage(citation)}>
              <PassageLabel passage={citation} />
            </button>
          ))}
        </div>
      )}
      {relatedPassages.length > 0 && <p className="muted small">{chatMessages.closestPassages}</p>}
      {relatedPassages.map((passage) => (
        <button key={passage.sourceUri} type="button" className="source related" onClick={() => onOpenPassage(passage)}>
          <PassageLabel passage={passage} />
          <span>
            <HighlightedText
              text={joinLines(passage.text)}
              match={joinLines(passage.matchedText)}
              contextLength={RELATED_CONTEXT_LENGTH}
            />
          </span>
        </button>
      ))}
      {error != null && <ErrorNote error={error} />}
      {id && !turn.withheld && (
        <div className="reply-actions">
          {renderRatingButton("UP", chatMessages.helpful, ThumbsUp)}
          {renderRatingButton("DOWN", chatMessages.notHelpful, ThumbsDown)}
          {actions}
        </div>
      )}
    </div>
  );
}
