import { getLocale } from "./language";

// `toLocaleString` would construct a formatter for each table cell.
function cacheByLocale<Formatter>(create: (locale: string) => Formatter) {
  const formatters: Record<string, Formatter> = {};
  return () => (formatters[getLocale()] ??= create(getLocale()));
}

const getNumberFormat = cacheByLocale((locale) => new Intl.NumberFormat(locale));
const getDateFormat = cacheByLocale((locale) => new Intl.DateTimeFormat(locale, { dateStyle: "medium" }));
const getDateTimeFormat = cacheByLocale(
  (locale) => new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" }),
);
const getListFormat = cacheByLocale((locale) => new Intl.ListFormat(locale));

export const formatNumber = (value: number) => getNumberFormat().format(value);
export const formatPercent = (ratio: number) => `${Math.round(ratio * 100)}%`;
export const formatList = (items: string[]) => getListFormat().format(items);
/** Like `formatList`, but without a conjunction, for a table cell. */
export const joinItems = (items: string[]) => items.join(getLocale() === "en" ? ", " : "、");
export const formatDate = (time?: string | null) => (time ? getDateFormat().format(new Date(time)) : "–");
export const formatDateTime = (time?: string | null) => (time ? getDateTimeFormat().format(new Date(time)) : "–");

export function formatBytes(byteCount: number): string {
  const exponent = Math.min(Math.floor(Math.log10(byteCount || 1) / 3), 4);
  return `${(byteCount / 1000 ** exponent).toFixed(exponent ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][exponent]}`;
}
