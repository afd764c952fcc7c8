// Gathers one destination's notices into as few messages as tell them well.
import { rankOf } from "../model/severity.ts";
import { groupBy, unique } from "../util/collections.ts";
import { isClosing, type Notice } from "./lifecycle.ts";
import type { Thread } from "./records.ts";

const MOST_MESSAGES = 5;

/** The notices of one message: open ones before closed ones, and the worst first. */
export interface Batch {
  readonly notices: readonly [Notice, ...Notice[]];
  readonly digest: boolean;
  readonly thread: Thread | undefined;
}

export function threadKey({ channel, ts }: Thread): string {
  return `${channel} ${ts}`;
}

export function resourceKey({ tracked: { concern } }: Notice): string {
  return `${concern.scope} ${concern.resource.id}`;
}

/** That a scope has gone matters more than what ends with it. */
function standing(notice: Notice): number {
  if (!isClosing(notice)) return 0;
  return notice.news === "unlisted" ? 1 : 2;
}

function byUrgency(a: Notice, b: Notice): number {
  const severity = ({ tracked }: Notice): number => rankOf(tracked.concern.severity);
  return standing(a) - standing(b) || severity(b) - severity(a);
}

/** Those of one thread go together, then those of one cause, and then those of one firewall. */
function stories(notices: readonly Notice[]): Notice[][] {
  const spread = [...groupBy(notices, ({ tracked }) => tracked.concern.cause)]
    .filter(([cause, same]) => cause !== undefined && unique(same.map(resourceKey)).length > 1)
    .map(([cause]) => cause);
  const sharedCauses = new Set(spread);
  const subjectOf = (notice: Notice): string | undefined => {
    const { cause } = notice.tracked.concern;
    if (notice.thread) return threadKey(notice.thread);
    if (notice.news === "unlisted" || notice.news === "retired") return "retired";
    return sharedCauses.has(cause) ? cause : resourceKey(notice);
  };
  return [...groupBy(notices, (notice) => `${isClosing(notice)} ${subjectOf(notice)}`).values()];
}

function batchOf([first, ...rest]: readonly Notice[], digest: boolean): Batch[] {
  return first ? [{ notices: [first, ...rest], digest, thread: digest ? undefined : first.thread }] : [];
}

export function batchesOf(notices: readonly Notice[]): Batch[] {
  const sorted = notices.toSorted(byUrgency);
  const each = stories(sorted);
  const isFirstScan = notices.some(({ target, tracked }) => tracked.initial && !tracked.told[target]);
  if (each.length > (isFirstScan ? 1 : MOST_MESSAGES)) return batchOf(sorted, true);
  return each.flatMap((story) => batchOf(story, false));
}
