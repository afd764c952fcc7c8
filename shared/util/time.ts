import { compareText } from "./collections.ts";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** The end of what has not ended. As text, it sorts after the time of any event. */
export const NEVER = "9999";

/** Times are ISO 8601 text in UTC, which sorts as it should. */
export function msAfter(time: Date | string, ms: number): string {
  return new Date(new Date(time).getTime() + ms).toISOString();
}

export function daysAfter(time: string, days: number): string {
  return msAfter(time, days * DAY_MS);
}

export function msBetween(from: Date | string, to: Date | string): number {
  return new Date(to).getTime() - new Date(from).getTime();
}

export function earlierOf(a: string, b: string): string {
  return compareText(a, b) <= 0 ? a : b;
}

export function laterOf(a: string, b: string): string {
  return compareText(a, b) >= 0 ? a : b;
}

export function dayOf(time: string): string {
  return time.slice(0, 10);
}

const UNITS = [
  ["d", DAY_MS],
  ["h", HOUR_MS],
  ["min", 60_000],
  ["s", 1000],
] as const;

/** In its two largest units, such as "3 d 4 h" or "12 s". */
export function formatDuration(ms: number): string {
  const counts = UNITS.map(([unit, size], index) => ({
    unit,
    count: Math.floor((ms % (UNITS[index - 1]?.[1] ?? Infinity)) / size),
  }));
  const first = counts.findIndex(({ count }) => count > 0);
  if (first < 0) return "under 1 s";
  return counts
    .slice(first, first + 2)
    .flatMap(({ unit, count }) => (count > 0 ? `${count} ${unit}` : []))
    .join(" ");
}

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:\d\d)?)?$/;

/** A time, in UTC unless it says otherwise, or the start or end of a day. In milliseconds. */
export function tryTime(text: string, ofDay: "start" | "end"): number | undefined {
  const [, day, clock, zone = "Z"] = TIME.exec(text.trim().toUpperCase()) ?? [];
  // Date takes 30 February for a day in March.
  if (!day || new Date(day).toJSON()?.slice(0, 10) !== day) return undefined;
  const time = Date.parse(clock ? `${day}T${clock}${zone}` : daysAfter(day, ofDay === "end" ? 1 : 0));
  return Number.isNaN(time) ? undefined : time;
}

/** For people, to whom milliseconds say nothing. */
export function toSecond(time: string): string {
  return time.replace(/\.\d+/, "");
}
