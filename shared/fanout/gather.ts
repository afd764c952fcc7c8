// The one step that looks at the estate as a whole, by its outlines. A lease keeps it to one run at a time.
import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { isStandIn } from "../alerts/coverage.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import { DOCUMENTS_AT_ONCE, readEach } from "./documents.ts";
import { alone } from "./lease.ts";
import { Muster } from "./muster.ts";
import type { FleetPorts } from "./ports.ts";
import { briefOf, listingOf, MAILBOX, PLAN, type Result, ROSTER, resultOf } from "./records.ts";
import type { Job } from "./standard.ts";
import { tell } from "./tell.ts";

const RETRY_MS = 2 * 60_000;
const SOONEST_POLL_SECONDS = 5;
const LATEST_POLL_SECONDS = 60;
/** A poll reads a document for each scope that is awaited, so many scopes are polled less often. */
const SCOPES_A_SECOND = 20;
const REGIONS_AN_ACCOUNT = 17;

export async function gather(job: Job, poll: string | undefined): Promise<void> {
  await alone(
    job.ports,
    "gather",
    () => gatherAlone(job, poll),
    () => job.ports.queue.send([{ kind: "gather", poll }], SOONEST_POLL_SECONDS),
  );
}

function pollSeconds(muster: Muster): number {
  const awaited = muster.roster.listing.length * REGIONS_AN_ACCOUNT + muster.idsOf((each) => each.awaited).length;
  const seconds = muster.isBusy ? Math.max(awaited / SCOPES_A_SECOND, muster.idleMs / 4000) : LATEST_POLL_SECONDS;
  return Math.round(Math.min(Math.max(seconds, SOONEST_POLL_SECONDS), LATEST_POLL_SECONDS));
}

async function takeIn(
  ports: FleetPorts,
  muster: Muster,
  urgent: ReadonlySet<string>,
  isPoll: boolean,
): Promise<Map<string, Result>> {
  if (isPoll) {
    muster.roster.polledAt = ports.now().toISOString();
    muster.takeListings(await readEach(ports, muster.roster.listing, listingOf));
  }
  const scopes = muster.idsOf(
    ({ awaited, due, retry }, scope) =>
      urgent.has(scope) || (isPoll && awaited) || ((due ?? retry) && !isStandIn(scope)),
  );
  const results = await readEach(ports, scopes, resultOf);
  for (const [scope, { outline }] of results) muster.takeOutline(scope, outline, urgent.has(scope));
  return results;
}

function completeRound({ log, now }: FleetPorts, muster: Muster): void {
  const { round, members } = muster.roster;
  if (!round || round.completed || muster.isBusy) return;
  round.completed = true;
  const unread = muster.idsOf(({ outline, overdue }) => overdue || (outline?.errors.length ?? 0) > 0).length;
  const ms = now().getTime() - Date.parse(round.started);
  log({ level: "info", event: "round-completed", scopes: Object.keys(members).length, unread, ms });
}

async function gatherAlone(job: Job, poll: string | undefined): Promise<void> {
  const { ports } = job;
  const { state, queue } = ports;
  const roster = await readDocument(state, ROSTER);
  // A later run has taken the polling over.
  if (poll !== undefined && poll !== roster.poll) return;
  const [plan, mail] = await Promise.all([readDocument(state, PLAN), readDocument(state, MAILBOX)]);
  const muster = new Muster(roster, job.revision, ports.now());

  const sincePoll = ports.now().getTime() - Date.parse(roster.polledAt ?? "");
  const isPoll = poll !== undefined || sincePoll >= pollSeconds(muster) * 1000;
  const results = await takeIn(ports, muster, new Set(mail.map(({ scope }) => scope)), isPoll);
  muster.settle();
  completeRound(ports, muster);
  await instruct(ports, muster);

  const scopes = muster.toAnnounce();
  if (scopes.length > 0) {
    muster.announced(scopes, (await tell(job, muster, scopes, results)) ? undefined : RETRY_MS);
    roster.edition = ports.now().toISOString();
    await queue.send([{ kind: "publish", edition: roster.edition }], 0);
  }
  if (plan && muster.isReadyFor(plan)) muster.begin(plan);
  await instruct(ports, muster);

  // Mail whose result could not be fetched stays for the next run.
  const seen = new Set(
    mail.filter(({ scope }) => results.has(scope) || !roster.members[scope]).map(({ stamp }) => stamp),
  );
  // Sent before the roster is stored: after a crash between the two, this task comes again and does it all anew.
  const isWaiting =
    muster.isBusy || seen.size < mail.length || muster.idsOf(({ due, retry }) => due ?? retry).length > 0;
  roster.poll = isWaiting ? randomUUID() : undefined;
  if (isWaiting) await queue.send([{ kind: "gather", poll: roster.poll }], pollSeconds(muster));
  await updateDocument(state, ROSTER, () => roster);
  if (seen.size > 0) await updateDocument(state, MAILBOX, (all) => all.filter(({ stamp }) => !seen.has(stamp)));
}

async function instruct({ state, queue }: FleetPorts, { briefs, tasks }: Muster): Promise<void> {
  await pLimit(DOCUMENTS_AT_ONCE).map(briefs, ([scope, brief]) => updateDocument(state, briefOf(scope), () => brief));
  briefs.clear();
  if (tasks.length > 0) await queue.send(tasks.splice(0), 0);
}
