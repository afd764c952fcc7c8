// Records the rules that a scope's events opened and closed with no read in between. Every step is safe to repeat.

import type { EndedExposure } from "../alerts/ended-exposures.ts";
import { Simulator } from "../changes/simulate.ts";
import { appendEvents } from "../history/append.ts";
import { CLOCK_SLACK_MS, type Episode, findEpisodes, wasRead } from "../history/between-reads.ts";
import { describeEpisode } from "../history/episode-events.ts";
import { readHistory } from "../history/read.ts";
import type { Scope } from "../model/estate.ts";
import { unique, uniqueBy } from "../util/collections.ts";
import type { StateStore } from "../util/io.ts";
import { daysAfter, msAfter } from "../util/time.ts";
import { updateDocument } from "../util/versioned-document.ts";
import type { CheckedScope } from "./check-scope.ts";
import type { FanOutPorts } from "./io.ts";
import { logFailure } from "./record-history.ts";
import { type Inbox, inboxDoc } from "./records.ts";

/** How long an exposure is offered to the coordinator, and how many are. */
const DAYS_OFFERED = 1;
const MAX_OFFERED = 100;

async function unreadEpisodes(state: StateStore, scope: string, episodes: readonly Episode[]): Promise<Episode[]> {
  const [first] = episodes.map(({ opened }) => opened.time).sort();
  if (!first) return [];
  const events = await readHistory(state, { scope: [scope], since: msAfter(first, -CLOCK_SLACK_MS) });
  const changes = events.filter((event) => "gained" in event);
  return episodes.filter((episode) => !wasRead(episode, changes));
}

function recentlyEnded({ ended = [] }: Inbox, now: string): NonNullable<Inbox["ended"]> {
  return ended.filter(({ foundAt }) => daysAfter(foundAt, DAYS_OFFERED) > now);
}

/** Records each opening that no read saw, and gives the updated inbox. */
async function recordEpisodes(
  state: StateStore,
  scope: Scope,
  { context, results, inbox }: CheckedScope,
  time: string,
): Promise<Inbox> {
  const firewalls = context.firewallContexts.filter((fw) => fw.scope.id === scope.id);
  const { episodes, spans, shown } = findEpisodes(scope, firewalls, inbox.changes, new Set(inbox.settled));
  if (episodes.length + shown.length === 0) return inbox;

  const simulator = new Simulator(context, results);
  const unread = await unreadEpisodes(state, scope.id, episodes);
  const described = unread.map((episode) => describeEpisode(episode, scope.id, simulator));
  await appendEvents(
    state,
    described.flatMap(({ events }) => events),
  );
  const found = described.flatMap(({ exposures }) => exposures.map((exposure) => ({ ...exposure, foundAt: time })));
  const current = new Set(spans);
  return updateDocument(state, inboxDoc(scope.id), (old) => ({
    ...old,
    settled: unique([
      ...(old.settled ?? []).filter((id) => current.has(id)),
      ...shown,
      ...episodes.flatMap((each) => each.spans),
    ]),
    ended: uniqueBy([...recentlyEnded(old, time), ...found], ({ alert }) => alert.id).slice(-MAX_OFFERED),
  }));
}

/** Gives the recent exposures to announce. `isRecorded` says whether this read's own changes are in the history. */
export async function recordBetweenReads(
  ports: FanOutPorts,
  scope: Scope,
  checked: CheckedScope,
  isRecorded: boolean,
): Promise<EndedExposure[]> {
  const now = ports.now().toISOString();
  // A firewall that was not read must not pass for deleted.
  const canRecord = isRecorded && scope.listed.has("firewalls") && checked.inbox.changes.some(({ rules }) => rules);
  try {
    return recentlyEnded(canRecord ? await recordEpisodes(ports.state, scope, checked, now) : checked.inbox, now);
  } catch (error) {
    // This must not hold up the read's own alerts. The next read tries again.
    logFailure(ports, error);
    return recentlyEnded(checked.inbox, now);
  }
}
