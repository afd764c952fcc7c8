// Sends notices, and tells which of them arrived.
import type { Target } from "../baseline/model/notify.ts";

import { groupBy, present, unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { type Batch, batchesOf, threadKey } from "./batches.ts";
import { DeliveryError, type Destinations, type JsonDestination, type SlackDestination } from "./destination.ts";
import { jsonAlert, withinSize } from "./json.ts";
import { isClosing, type Notice } from "./lifecycle.ts";
import type { Tracked } from "./records.ts";

import { slackAlert, slackClosed } from "./slack.ts";
import type { References } from "./wording.ts";

// Slack allows about 50 updates a minute.
const MOST_UPDATES = 40;

interface Dispatch extends References {
  readonly destinations: Destinations;
  /** All that the scopes in hand track, for telling whether a message has anything left open. */
  readonly tracked: readonly Tracked[];
  readonly now: string;
}

interface Outcome {
  readonly sent: number;
  /** Each with the thread in which it is to be followed up. */
  readonly delivered: readonly Notice[];
  readonly failures: readonly Error[];
}

function isRefusal(error: unknown): boolean {
  return error instanceof DeliveryError && error.refused;
}

function countScopes(tracked: readonly Tracked[]): number {
  return unique(tracked.map(({ concern }) => concern.scope)).length;
}

/** Rewrites the first messages in which these notices leave nothing open. */
async function markClosed({ notices }: Batch, slack: SlackDestination, { tracked, now }: Dispatch): Promise<void> {
  const [{ target }] = notices;
  const closing = notices.filter(isClosing);
  const ending = new Set(closing.map((notice) => notice.tracked));
  const byThread = groupBy(tracked, ({ told }) => told[target]?.thread && threadKey(told[target].thread));
  const threads = groupBy(closing, ({ thread }) => thread && threadKey(thread));
  for (const [key, same] of [...threads].slice(0, MOST_UPDATES)) {
    const members = byThread.get(key) ?? [];
    // "Resolved" is said of a whole message only if it is true of all that ends here.
    const last = same.find(({ news }) => news !== "resolved") ?? same[0];
    if (!last?.thread || countScopes(members) < last.thread.scopes) continue;
    if (members.some((each) => each.told[target]?.open && !ending.has(each))) continue;
    const concerns = members.map(({ concern }) => concern);
    // A message that was deleted, or is too old to edit, must not hold up the news.
    await slack.update(last.thread, slackClosed(last, concerns, now)).catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
    });
  }
}

async function postToSlack(batch: Batch, slack: SlackDestination, dispatch: Dispatch): Promise<readonly Notice[]> {
  const { notices, thread } = batch;
  // This comes first because repeating it shows nothing twice.
  await markClosed(batch, slack, dispatch);
  if (thread) {
    try {
      await slack.post(slackAlert(batch, dispatch), { to: thread, broadcast: !isClosing(notices[0]) });
      return notices;
    } catch (error) {
      // The thread's channel may be gone, while the destination has a new one.
      if (!isRefusal(error)) throw error;
    }
  }
  const posted = await slack.post(slackAlert({ ...batch, thread: undefined }, dispatch));
  const moving = new Set(notices.filter((notice) => !isClosing(notice) && (thread ?? !notice.thread)));
  const begun = posted && { ...posted, scopes: countScopes([...moving].map(({ tracked }) => tracked)) };
  return notices.map((notice) => (moving.has(notice) ? { ...notice, thread: begun } : notice));
}

async function sendJson(batch: Batch, destination: JsonDestination, dispatch: Dispatch): Promise<readonly Notice[]> {
  await destination.send(jsonAlert(batch, dispatch, dispatch.now));
  return batch.notices;
}

async function deliverTo(target: Target, notices: readonly Notice[], dispatch: Dispatch): Promise<Outcome> {
  const destination = dispatch.destinations.get(target);
  if (!destination) return { sent: 0, delivered: [], failures: [new DeliveryError(`${target} is not set up`)] };
  const batches = batchesOf(notices).flatMap((batch) => ("send" in destination ? withinSize(batch, dispatch) : batch));
  const arrived: (readonly Notice[])[] = [];
  let failure: Error | undefined;
  for (const batch of batches) {
    try {
      arrived.push(
        await ("send" in destination
          ? sendJson(batch, destination, dispatch)
          : postToSlack(batch, destination, dispatch)),
      );
    } catch (error) {
      failure = new DeliveryError(`${target}: ${messageOf(error)}`);
      // One that is down would make each message wait out its retries.
      if (!isRefusal(error)) break;
    }
  }
  return { sent: arrived.length, delivered: arrived.flat(), failures: present([failure]) };
}

/** A destination that fails or is slow keeps nothing from the others. */
export async function deliver(notices: readonly Notice[], dispatch: Dispatch): Promise<Outcome> {
  const outcomes = await Promise.all(
    [...groupBy(notices, ({ target }) => target)].map(([target, own]) => deliverTo(target, own, dispatch)),
  );
  return {
    sent: outcomes.reduce((sum, { sent }) => sum + sent, 0),
    delivered: outcomes.flatMap(({ delivered }) => delivered),
    failures: outcomes.flatMap(({ failures }) => failures),
  };
}
