// The only step that sees the whole estate, through its scope summaries. A lease keeps it to one run at a time.
import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { isPlaceholder } from "../model/cloud.ts";
import { msBetween } from "../util/time.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import { Coordinator } from "./coordinator.ts";
import { DOCUMENTS_AT_ONCE, readDocuments } from "./documents.ts";
import type { FanOutPorts, Job } from "./io.ts";
import { withLease } from "./lease.ts";
import { answerSearches } from "./neighbours.ts";
import { runProbe, sendPoll } from "./probe.ts";
import {
  addressListDoc,
  COORDINATOR_STATE,
  dependenciesDoc,
  listingDoc,
  MAILBOX,
  ROUND_PLAN,
  resultDoc,
  type ScopeResult,
} from "./records.ts";
import { sendAlerts } from "./send-alerts.ts";
import type { GatherTask } from "./tasks.ts";

const RETRY_MS = 2 * 60_000;
const MIN_POLL_SECONDS = 5;
const MAX_POLL_SECONDS = 60;
/** A poll reads a document for each scope that is awaited, so many scopes are polled less often. */
const SCOPES_PER_SECOND = 20;
const REGIONS_PER_ACCOUNT = 17;

export async function gather(job: Job, task: GatherTask): Promise<void> {
  const run = async (): Promise<void> => {
    if (!(await runProbe(job.ports, task))) await gatherUnderLease(job, task.poll);
  };
  await withLease(job.ports, "gather", run, () => job.ports.queue.send([task], MIN_POLL_SECONDS));
}

function pollSeconds(coordinator: Coordinator): number {
  if (!coordinator.isBusy) return MAX_POLL_SECONDS;
  const unlisted = coordinator.state.listing.length * REGIONS_PER_ACCOUNT;
  const awaited = unlisted + coordinator.scopesWhere((each) => each.awaited).length;
  const seconds = Math.max(awaited / SCOPES_PER_SECOND, coordinator.idleMs / 4000, MIN_POLL_SECONDS);
  return Math.round(Math.min(seconds, MAX_POLL_SECONDS));
}

async function collectResults(
  ports: FanOutPorts,
  coordinator: Coordinator,
  urgent: ReadonlySet<string>,
  isPoll: boolean,
): Promise<Map<string, ScopeResult>> {
  if (isPoll) {
    coordinator.state.polledAt = ports.now().toISOString();
    coordinator.applyListings(await readDocuments(ports, coordinator.state.listing, listingDoc));
  }
  const scopes = coordinator.scopesWhere(
    ({ awaited, due, retry }, scope) =>
      urgent.has(scope) || (isPoll && awaited) || ((due ?? retry) && !isPlaceholder(scope)),
  );
  const results = await readDocuments(ports, scopes, resultDoc);
  for (const [scope, { outline }] of results) coordinator.applySummary(scope, outline, urgent.has(scope));
  return results;
}

function completeRound({ log, now }: FanOutPorts, coordinator: Coordinator): void {
  const { round, members } = coordinator.state;
  if (!round || round.completed || coordinator.isBusy) return;
  round.completed = true;
  const unread = coordinator.scopesWhere(({ outline, overdue }) => overdue || (outline?.errors.length ?? 0) > 0).length;
  const ms = msBetween(round.started, now());
  log({ level: "info", event: "round-completed", scopes: Object.keys(members).length, unread, ms });
}

async function gatherUnderLease(job: Job, poll: string | undefined): Promise<void> {
  const { ports } = job;
  const state = await readDocument(ports.state, COORDINATOR_STATE);
  // A later run has taken the polling over.
  if (poll !== undefined && poll !== state.poll) return;
  const [plan, mail] = await Promise.all([readDocument(ports.state, ROUND_PLAN), readDocument(ports.state, MAILBOX)]);
  const coordinator = new Coordinator(state, job.revision, ports.now());

  const isPoll = poll !== undefined || msBetween(state.polledAt ?? "", ports.now()) >= pollSeconds(coordinator) * 1000;
  const results = await collectResults(ports, coordinator, new Set(mail.map(({ scope }) => scope)), isPoll);
  const withResults = async (ids: string[]): Promise<Map<string, ScopeResult>> =>
    new Map([
      ...results,
      ...(await readDocuments(
        ports,
        ids.filter((id) => !results.has(id)),
        resultDoc,
      )),
    ]);
  coordinator.scheduleRechecks(
    await answerSearches(state, withResults, (keys) => readDocuments(ports, keys, addressListDoc)),
  );
  completeRound(ports, coordinator);
  await flush(ports, coordinator);

  const scopes = coordinator.dueScopes();
  if (scopes.length > 0) {
    // A retry has nothing new for the report.
    const isRetry = !scopes.some((scope) => state.members[scope]?.due);
    const isDone = await sendAlerts(job, coordinator, scopes, results, isRetry);
    coordinator.markAnnounced(scopes, isDone ? undefined : RETRY_MS);
    if (!isRetry) {
      state.edition = ports.now().toISOString();
      await ports.queue.send([{ kind: "publish", edition: state.edition }], 0);
    }
  }
  if (plan && coordinator.isReadyFor(plan)) coordinator.beginRound(plan);
  await flush(ports, coordinator);

  // Mail whose result could not be fetched stays for the next run.
  const handled = mail.filter(({ scope }) => results.has(scope) || !state.members[scope]);
  const seen = new Set(handled.map(({ stamp }) => stamp));
  const hasDue = coordinator.scopesWhere(({ due, retry }) => due ?? retry).length > 0;
  const isWaiting = coordinator.isBusy || seen.size < mail.length || hasDue;
  state.poll = isWaiting ? randomUUID() : undefined;
  // Sent before the state is stored: after a crash between the two, this task is redelivered and starts over.
  if (isWaiting) await sendPoll(ports, coordinator, pollSeconds(coordinator));
  await updateDocument(ports.state, COORDINATOR_STATE, () => state);
  if (seen.size > 0) await updateDocument(ports.state, MAILBOX, (all) => all.filter(({ stamp }) => !seen.has(stamp)));
}

async function flush({ state, queue }: FanOutPorts, { dependencies, tasks }: Coordinator): Promise<void> {
  await pLimit(DOCUMENTS_AT_ONCE).map(dependencies, ([scope, value]) =>
    updateDocument(state, dependenciesDoc(scope), () => value),
  );
  dependencies.clear();
  if (tasks.length > 0) await queue.send(tasks.splice(0), 0);
}
