import { InputError } from "../../util/errors.ts";

const MINUTE_MS = 60_000;
const UNIT_MS: Readonly<Record<string, number>> = {
  s: 1000,
  m: MINUTE_MS,
  h: 60 * MINUTE_MS,
  d: 24 * 60 * MINUTE_MS,
  w: 7 * 24 * 60 * MINUTE_MS,
};

/** `30m`, `12h` or `7d`, in milliseconds. */
export function tryDuration(text: string): number | undefined {
  const [, count, unit = ""] = /^(\d{1,5}) ?([a-z])$/.exec(text.trim().toLowerCase()) ?? [];
  const unitMs = UNIT_MS[unit];
  return unitMs && Number(count) * unitMs;
}

export function parseDuration(text: string): number {
  const ms = tryDuration(text);
  if (ms === undefined) throw new InputError(`"${text}" is not a length of time such as 30m, 12h or 7d`);
  return ms;
}
