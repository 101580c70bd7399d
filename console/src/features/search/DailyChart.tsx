import type { Schemas } from "@/api/types";
import { Badge, Section, type Tone } from "@/components";
import { MILLISECONDS_PER_DAY } from "../shared/dates";
import { messages } from "./messages";

interface Series {
  label: string;
  tone: Tone;
  getValue: (day: Schemas["HitDay"]) => number;
}

/** Stacked bars, one for each of the last `dayCount` days in UTC. */
export function DailyChart({
  title,
  days,
  dayCount,
  series,
}: {
  title: string;
  days: Schemas["HitDay"][];
  dayCount: number;
  series: Series[];
}) {
  const bars = Array.from({ length: dayCount }, (_, index) => {
    const date = new Date(Date.now() - (dayCount - 1 - index) * MILLISECONDS_PER_DAY).toISOString().slice(0, 10);
    const counts = days.find(({ day }) => day === date);
    return { date, parts: series.map((item) => ({ ...item, value: counts ? Math.round(item.getValue(counts)) : 0 })) };
  });
  const maximum = Math.max(1, ...bars.map(({ parts }) => parts.reduce((sum, { value }) => sum + value, 0)));
  return (
    <Section title={title} description={messages.highest({ value: maximum })}>
      <div className="stack compact">
        <div className="chart">
          {bars.map(({ date, parts }) => {
            const label = `${date}: ${parts.map((part) => `${part.label} ${part.value}`).join(", ")}`;
            return (
              <div key={date} role="img" aria-label={label} title={label}>
                {parts.map(
                  ({ tone, value }, index) =>
                    value > 0 && <div key={index} className={tone} style={{ height: `${(100 * value) / maximum}%` }} />,
                )}
              </div>
            );
          })}
        </div>
        <div className="spread muted small">
          <span>{bars[0]?.date}</span>
          <span>{bars.at(-1)?.date}</span>
        </div>
        <div className="row">
          {series.map(({ label, tone }) => (
            <Badge key={label} tone={tone}>
              {label}
            </Badge>
          ))}
        </div>
      </div>
    </Section>
  );
}
