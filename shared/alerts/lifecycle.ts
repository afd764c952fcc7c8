// Decides what each destination has yet to hear, from the stored record alone.
import type { NotifySettings, Target } from "../baseline/model/notify.ts";
import { UNLISTED } from "../model/check-traits.ts";
import { atLeast, worst } from "../model/severity.ts";
import { goesBeyond } from "../report/parts.ts";
import { groupBy, unique } from "../util/collections.ts";
import type { Concern } from "./concern.ts";
import { exceptionExpired } from "./concern.ts";
import type { ScopeRecord, Snooze, Thread, Told, Tracked } from "./records.ts";
import { holdMsFor, targetsFor, targetsOf } from "./routing.ts";
import { isFlapping } from "./track.ts";

const CLOSINGS = ["resolved", "accepted", "retired", "downgraded", "rerouted", "missed", "unlisted"] as const;

export type News = "new" | "returned" | "expired" | "worse" | "wider" | "reminder" | (typeof CLOSINGS)[number];

export interface Notice {
  readonly target: Target;
  readonly news: News;
  readonly tracked: Tracked;
  readonly flapping: boolean;
  /** Where it goes as a reply. */
  readonly thread: Thread | undefined;
}

export interface Circumstances {
  readonly settings: NotifySettings;
  readonly snoozes: readonly Snooze[];
  readonly now: string;
}

export function isClosing({ news }: Pick<Notice, "news">): boolean {
  return CLOSINGS.some((closing) => closing === news);
}

function msBetween(from: string, to: string): number {
  return Date.parse(to) - Date.parse(from);
}

function closingNews(tracked: Tracked, target: Target, told: Told, { settings, now }: Circumstances): News | undefined {
  const { ended, concern } = tracked;
  // These two are somebody's decision, and will not undo themselves.
  if (ended?.how === "accepted" || ended?.how === "retired") return ended.how;
  // Of the two things to say wrongly while it flaps, "open" is the safe one.
  if (isFlapping(tracked, now)) return undefined;
  if (ended) return "resolved";
  const wouldHear = [told.severity, "critical" as const].some((severity) =>
    targetsFor({ ...concern, severity }, settings).includes(target),
  );
  return wouldHear && concern.severity !== "critical" && tracked.eased ? "downgraded" : "rerouted";
}

function openingNews(
  tracked: Tracked,
  told: Told | undefined,
  { settings, snoozes, now }: Circumstances,
): News | undefined {
  const { concern, since, seen, confirmed } = tracked;
  const snooze = snoozes.find(({ id }) => id === concern.id);
  if (!confirmed || (snooze && snooze.until > now)) return undefined;
  const hasExpired = exceptionExpired(concern) && !told?.exceptionExpired;
  if (!told?.open) {
    // A hold counts only the time for which scans have shown it.
    if (msBetween(since, seen) < holdMsFor(concern, settings)) return undefined;
    if (hasExpired) return "expired";
    return told ? "returned" : "new";
  }
  if (hasExpired) return "expired";
  if (!atLeast(told.severity, concern.severity)) return "worse";
  if (goesBeyond(concern.traffic, told.traffic)) return "wider";
  const hasWoken = snooze !== undefined && told.at < snooze.until;
  return hasWoken || msBetween(told.at, now) >= (settings.remindMs ?? Infinity) ? "reminder" : undefined;
}

export function noticesDue(record: ScopeRecord, circumstances: Circumstances): Notice[] {
  const { settings, now } = circumstances;
  return record.tracked.flatMap((tracked) => {
    const wanted = tracked.ended ? [] : targetsFor(tracked.concern, settings);
    const flapping = isFlapping(tracked, now);
    const { unsent } = tracked;
    return unique([...wanted, ...Object.keys(tracked.told), ...(unsent?.targets ?? [])]).flatMap((target): Notice[] => {
      const told = tracked.told[target];
      if (unsent?.targets.includes(target) && !wanted.includes(target)) {
        const news = unsent.concern.check === UNLISTED ? "unlisted" : "missed";
        return [{ target, news, tracked: { ...tracked, concern: unsent.concern }, flapping, thread: undefined }];
      }
      // Only those who heard of it hear of its end.
      const news = wanted.includes(target)
        ? openingNews(tracked, told, circumstances)
        : told?.open && closingNews(tracked, target, told, circumstances);
      return news ? [{ target, news, tracked, flapping, thread: told?.open ? told.thread : undefined }] : [];
    });
  });
}

function withUnsent(tracked: Tracked, concern: Concern | undefined, targets: readonly Target[]): Tracked {
  return { ...tracked, unsent: concern && targets.length > 0 ? { concern, targets } : undefined };
}

function stillUnsentTo(tracked: Tracked, test: (target: Target) => boolean): Tracked {
  return withUnsent(tracked, tracked.unsent?.concern, tracked.unsent?.targets.filter(test) ?? []);
}

/** A destination that has left the settings cannot be told anything more. */
export function withoutLostTargets(record: ScopeRecord, settings: NotifySettings): ScopeRecord {
  const targets = targetsOf(settings);
  const kept = (told: Tracked["told"]): Tracked["told"] =>
    Object.fromEntries(Object.entries(told).filter(([target]) => targets.includes(target)));
  return {
    ...record,
    tracked: record.tracked.map((each) => ({
      ...stillUnsentTo(each, (target) => targets.includes(target)),
      told: kept(each.told),
    })),
  };
}

/** Notes the first alerts that are about to be sent, so that neither a failure nor a crash loses them. */
export function beforeSending(record: ScopeRecord, notices: readonly Notice[]): ScopeRecord {
  const firsts = notices.filter((notice) => !isClosing(notice) && !notice.tracked.told[notice.target]?.open);
  const byConcern = groupBy(firsts, ({ tracked }) => tracked.concern.id);
  const note = (each: Tracked): Tracked => {
    const targets = byConcern.get(each.concern.id)?.map(({ target }) => target);
    return targets ? withUnsent(each, each.concern, unique([...(each.unsent?.targets ?? []), ...targets])) : each;
  };
  return { ...record, tracked: record.tracked.map(note) };
}

/** What a destination knows once it has had a notice. */
function toldBy(notice: Notice, now: string): Told {
  const { tracked, target, flapping, thread } = notice;
  const { severity, traffic } = tracked.concern;
  const open = !isClosing(notice);
  // What flaps between two shapes is news only where it goes beyond both.
  const earlier = flapping && tracked.told[target]?.open ? tracked.told[target] : undefined;
  return {
    at: now,
    open,
    severity: worst([severity, earlier?.severity ?? severity]),
    traffic: open ? [...(earlier?.traffic ?? []), ...traffic] : [],
    exceptionExpired: notice.news !== "accepted" && exceptionExpired(tracked.concern),
    thread,
  };
}

export function afterSending(record: ScopeRecord, delivered: readonly Notice[], now: string): ScopeRecord {
  const byConcern = groupBy(delivered, ({ tracked }) => tracked.concern.id);
  const note = (each: Tracked): Tracked => {
    const notices = byConcern.get(each.concern.id) ?? [];
    const heard = Object.fromEntries(notices.map((notice) => [notice.target, toldBy(notice, now)]));
    return { ...stillUnsentTo(each, (target) => !heard[target]), told: { ...each.told, ...heard } };
  };
  return { ...record, tracked: record.tracked.map(note) };
}
