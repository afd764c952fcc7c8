// The only step that sees the whole estate, through its scope summaries. A lease keeps it to one run at a time.
import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { isPlaceholder } from "../alerts/coverage.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import { Coordinator } from "./coordinator.ts";
import { DOCUMENTS_AT_ONCE, readDocuments } from "./documents.ts";
import { withLease } from "./lease.ts";
import type { FanOutPorts } from "./ports.ts";
import {
  COORDINATOR_STATE,
  dependenciesDoc,
  listingDoc,
  MAILBOX,
  ROUND_PLAN,
  resultDoc,
  type ScopeResult,
} from "./records.ts";
import { sendAlerts } from "./send-alerts.ts";
import type { Job } from "./stored-baseline.ts";

const RETRY_MS = 2 * 60_000;
const MIN_POLL_SECONDS = 5;
const MAX_POLL_SECONDS = 60;
/** A poll reads a document for each scope that is awaited, so many scopes are polled less often. */
const SCOPES_PER_SECOND = 20;
const REGIONS_PER_ACCOUNT = 17;

export async function gather(job: Job, poll: string | undefined): Promise<void> {
  await withLease(
    job.ports,
    "gather",
    () => gatherUnderLease(job, poll),
    () => job.ports.queue.send([{ kind: "gather", poll }], MIN_POLL_SECONDS),
  );
}

function pollSeconds(coordinator: Coordinator): number {
  const awaited =
    coordinator.state.listing.length * REGIONS_PER_ACCOUNT + coordinator.scopesWhere((each) => each.awaited).length;
  const seconds = coordinator.isBusy
    ? Math.max(awaited / SCOPES_PER_SECOND, coordinator.idleMs / 4000)
    : MAX_POLL_SECONDS;
  return Math.round(Math.min(Math.max(seconds, MIN_POLL_SECONDS), MAX_POLL_SECONDS));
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
  const ms = now().getTime() - Date.parse(round.started);
  log({ level: "info", event: "round-completed", scopes: Object.keys(members).length, unread, ms });
}

async function gatherUnderLease(job: Job, poll: string | undefined): Promise<void> {
  const { ports } = job;
  const { state, queue } = ports;
  const coordinatorState = await readDocument(state, COORDINATOR_STATE);
  // A later run has taken the polling over.
  if (poll !== undefined && poll !== coordinatorState.poll) return;
  const [plan, mail] = await Promise.all([readDocument(state, ROUND_PLAN), readDocument(state, MAILBOX)]);
  const coordinator = new Coordinator(coordinatorState, job.revision, ports.now());

  const sincePoll = ports.now().getTime() - Date.parse(coordinatorState.polledAt ?? "");
  const isPoll = poll !== undefined || sincePoll >= pollSeconds(coordinator) * 1000;
  const results = await collectResults(ports, coordinator, new Set(mail.map(({ scope }) => scope)), isPoll);
  coordinator.scheduleRechecks();
  completeRound(ports, coordinator);
  await flush(ports, coordinator);

  const scopes = coordinator.dueScopes();
  if (scopes.length > 0) {
    coordinator.markAnnounced(scopes, (await sendAlerts(job, coordinator, scopes, results)) ? undefined : RETRY_MS);
    coordinatorState.edition = ports.now().toISOString();
    await queue.send([{ kind: "publish", edition: coordinatorState.edition }], 0);
  }
  if (plan && coordinator.isReadyFor(plan)) coordinator.beginRound(plan);
  await flush(ports, coordinator);

  // Mail whose result could not be fetched stays for the next run.
  const seen = new Set(
    mail.filter(({ scope }) => results.has(scope) || !coordinatorState.members[scope]).map(({ stamp }) => stamp),
  );
  // Sent before the state is stored: after a crash between the two, this task is redelivered and starts over.
  const isWaiting =
    coordinator.isBusy ||
    seen.size < mail.length ||
    coordinator.scopesWhere(({ due, retry }) => due ?? retry).length > 0;
  coordinatorState.poll = isWaiting ? randomUUID() : undefined;
  if (isWaiting) await queue.send([{ kind: "gather", poll: coordinatorState.poll }], pollSeconds(coordinator));
  await updateDocument(state, COORDINATOR_STATE, () => coordinatorState);
  if (seen.size > 0) await updateDocument(state, MAILBOX, (all) => all.filter(({ stamp }) => !seen.has(stamp)));
}

async function flush({ state, queue }: FanOutPorts, { dependencies, tasks }: Coordinator): Promise<void> {
  await pLimit(DOCUMENTS_AT_ONCE).map(dependencies, ([scope, value]) =>
    updateDocument(state, dependenciesDoc(scope), () => value),
  );
  dependencies.clear();
  if (tasks.length > 0) await queue.send(tasks.splice(0), 0);
}
