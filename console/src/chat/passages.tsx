import type { Schemas } from "@/api/types";
import { chatMessages, locatorMessages } from "./messages";

/** A search hit, or a citation. */
export type Passage = Schemas["Hit"] & Partial<Schemas["Citation"]>;

export const getSourceName = (passage: Passage) => (passage.kind === "MEMORY" ? chatMessages.memory : passage.fileName);

export function formatLocator(locator: Partial<Schemas["Locator"]>): string {
  const formatRange = (unit: keyof typeof locatorMessages) => {
    const range = locator[unit];
    return range && locatorMessages[unit]({ range: [...new Set(range)].join("–") });
  };
  const parts = [
    locator.sheet,
    formatRange("pages"),
    formatRange("slides"),
    locator.headings?.join(" › "),
    formatRange("rows"),
    formatRange("lines") ?? formatRange("paragraphs"),
    formatRange("turns"),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Highlights `match` in `text`. With `contextLength`, the text around it is cut to that many characters. */
export function HighlightedText({
  text,
  match,
  contextLength = Infinity,
}: {
  text: string;
  match: string;
  contextLength?: number;
}) {
  const start = match ? text.indexOf(match) : -1;
  if (start < 0) return <>{text}</>;
  const before = [...text.slice(0, start)];
  const after = [...text.slice(start + match.length)];
  return (
    <>
      {before.length > contextLength && "…"}
      {before.slice(-contextLength).join("")}
      <mark>{match}</mark>
      {after.slice(0, contextLength).join("")}
      {after.length > contextLength && "…"}
    </>
  );
}

export function PassageQuote({ passage }: { passage: Passage }) {
  const notes = [formatLocator(passage.locator), passage.newerThanIndex && chatMessages.changedSinceSync];
  return (
    <>
      <p className="muted small">{notes.filter(Boolean).join(" · ")}</p>
      <blockquote className="passage-quote plain-text">
        {passage.text ? <HighlightedText text={passage.text} match={passage.matchedText} /> : chatMessages.replaced}
      </blockquote>
      {passage.sql && <pre>{passage.sql}</pre>}
    </>
  );
}
