const DAY_MS = 24 * 60 * 60 * 1000;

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

export function dayOf(time: string): string {
  return time.slice(0, 10);
}
