// Reads the two ends of a period, as people write them.

import { tryDuration } from "../baseline/model/duration.ts";
import { InputError } from "../util/errors.ts";
import { msAfter, toSecond, tryTime } from "../util/time.ts";

const LATEST = Date.UTC(9999, 0);

export interface Period {
  readonly since?: string;
  readonly until?: string;
}

/** The first moment of `2031-06` or `2031-Q2`, and that of the month or quarter after. */
function tryMonths(text: string): readonly [number, number] | undefined {
  const [, year, month, quarter] = /^([12]\d{3})-(?:(0[1-9]|1[0-2])|Q([1-4]))$/i.exec(text.trim()) ?? [];
  if (!year) return undefined;
  const [first, length] = month ? [Number(month) - 1, 1] : [(Number(quarter) - 1) * 3, 3];
  return [Date.UTC(Number(year), first), Date.UTC(Number(year), first + length)];
}

/** A day, a month or a quarter is included whole, at either end. */
function parseEnd(flag: "since" | "until", text: string, now: Date): string {
  const length = tryDuration(text);
  if (length !== undefined) return msAfter(now, -length);
  const [start, end] = tryMonths(text) ?? [tryTime(text, "start"), tryTime(text, "end")];
  if (start === undefined || end === undefined) {
    const forms = "2031-06-01, 2031-06-01T09:00Z, 2031-06, 2031-Q2 or 90d";
    throw new InputError(`--${flag} "${text}" is not a day, time, month, quarter or length such as ${forms}`);
  }
  // Times are compared as text, which holds only for years of four digits.
  return new Date(Math.min(flag === "since" || start === end ? start : end - 1, LATEST)).toISOString();
}

export function parsePeriod(written: Period, now: Date): Period {
  const since = written.since === undefined ? undefined : parseEnd("since", written.since, now);
  const until = written.until === undefined ? undefined : parseEnd("until", written.until, now);
  if (since && until && since > until)
    throw new InputError(`--since (${toSecond(since)}) is later than --until (${toSecond(until)})`);
  return { since, until };
}
