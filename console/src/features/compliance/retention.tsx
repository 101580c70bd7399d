import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { Notice } from "@/components";
import { findMessage } from "@/i18n/catalog";
import { formatNumber } from "@/i18n/format";
import { SECONDS_PER_DAY } from "../shared/dates";
import { dataNames, holdMessages as messages } from "./messages";

const MAX_VISIBLE_NAMES = 20;

export const getDataName = (data: string) => findMessage(dataNames, data) ?? data;

export function describePeriods(minSeconds?: number | null, maxSeconds?: number | null): string {
  const sentences = [
    minSeconds && messages.keepsFor({ days: minSeconds / SECONDS_PER_DAY }),
    maxSeconds && messages.destroysAfter({ days: maxSeconds / SECONDS_PER_DAY }),
  ];
  return sentences.filter(Boolean).join(" ");
}

export function DestructionPreview({ entries }: { entries: Schemas["ExpiryPreview"][] }) {
  if (entries.length === 0) return <p>{messages.destroysNothing}</p>;
  return (
    <>
      <p>{messages.destroysNow}</p>
      <ul className="item-list">
        {entries.map(({ data, count, items }) => {
          const names = items.flatMap(({ name }) => name ?? []).slice(0, MAX_VISIBLE_NAMES);
          const remainder = count > names.length ? ` ${messages.moreItems({ count: count - names.length })}` : "";
          return (
            <li key={data}>
              <b>
                {getDataName(data)}: {formatNumber(count)}
              </b>
              {names.length > 0 && <div className="muted small">{names.join(", ") + remainder}</div>}
            </li>
          );
        })}
      </ul>
    </>
  );
}

/** Tells the viewers of a knowledge base how long its files are kept. */
export function BaseRetentionNotice({ kbCode }: { kbCode: string }) {
  const policies = useApi("/ai/knowledge/kb/{kbCode}/retention-policies", { kbCode }).data?.items ?? [];
  if (policies.length === 0) return null;
  // The longest minimum applies, and it takes precedence over the shortest maximum.
  const minSeconds = Math.max(...policies.map((policy) => policy.minSeconds));
  const maxSeconds = Math.max(minSeconds, Math.min(...policies.map((policy) => policy.maxSeconds ?? Infinity)));
  const expires = Number.isFinite(maxSeconds);
  return (
    <Notice tone={expires ? "warning" : "info"}>
      <b>{messages.policyPrefix}</b> {describePeriods(minSeconds, expires ? maxSeconds : null)}
    </Notice>
  );
}
