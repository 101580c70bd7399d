export const SECONDS_PER_DAY = 86_400;
export const MILLISECONDS_PER_DAY = 1000 * SECONDS_PER_DAY;

// A date field's value, `YYYY-MM-DD`, is a day in the browser's time zone.

export const getStartOfDay = (date: string) => (date ? new Date(`${date}T00:00:00`).toISOString() : undefined);
export const getEndOfDay = (date: string) => (date ? new Date(`${date}T23:59:59.999`).toISOString() : undefined);

export function toDateValue(time: string | number | null): string {
  if (time === null) return "";
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
