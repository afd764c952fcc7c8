// A first scan is announced only when every scope is in. Until then a poll need not read the coordinator's state and every result:
// it is enough that workers are answering, and that one of a sample of tasks is unanswered.
import { msBetween } from "../util/time.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import type { Coordinator } from "./coordinator.ts";
import { readDocuments } from "./documents.ts";
import type { FanOutPorts } from "./io.ts";
import { LAST_ANSWER, listingDoc, PROBE, type Probe, resultDoc } from "./records.ts";
import type { GatherTask } from "./tasks.ts";

const SAMPLE_SIZE = 16;
/** After this long with no answer, polls are whole again, so that a stalled scan is noticed. */
const QUIET_MS = 60_000;
/** Workers note their answers no more often than this, so that they seldom contend. */
const NOTE_MS = 15_000;

export async function noteAnswer({ state, now }: FanOutPorts): Promise<void> {
  const time = now().toISOString();
  await updateDocument(state, LAST_ANSWER, (last) => (last && msBetween(last, time) < NOTE_MS ? last : time));
}

/** Evenly spread, and starting with the last, which a queue tends to deliver last. */
function sampleOf(ids: readonly string[]): string[] {
  const step = Math.ceil(ids.length / SAMPLE_SIZE);
  return ids.toReversed().filter((_, index) => index % step === 0);
}

/** Queues the coordinator's next poll: a probe, if this is a first scan that awaits more tasks than a sample. */
export async function sendPoll(ports: FanOutPorts, coordinator: Coordinator, seconds: number): Promise<void> {
  const { introduced, listing, members, poll, round, activeAt } = coordinator.state;
  const awaited = coordinator.scopesWhere((each) => each.awaited);
  if (introduced || !poll || !round || !activeAt || listing.length + awaited.length <= SAMPLE_SIZE)
    return ports.queue.send([{ kind: "gather", poll }], seconds);
  const scopes = sampleOf(awaited).map((id) => ({ id, stamp: members[id]?.outline?.stamp }));
  const probe = { poll, count: 0, seconds, activeAt, round: round.started, accounts: sampleOf(listing), scopes };
  await ports.queue.send([{ kind: "gather", poll, probe: 0 }], seconds);
  await updateDocument(ports.state, PROBE, () => probe);
}

async function fromFirstUnanswered<T>(tasks: readonly T[], isAnswered: (task: T) => Promise<boolean>): Promise<T[]> {
  for (const [index, task] of tasks.entries()) if (!(await isAnswered(task))) return tasks.slice(index);
  return [];
}

async function withoutAnswered(ports: FanOutPorts, probe: Probe): Promise<Probe> {
  const accounts = await fromFirstUnanswered(
    probe.accounts,
    async (id) => (await readDocuments(ports, [id], listingDoc)).get(id)?.round === probe.round,
  );
  const scopes = await fromFirstUnanswered(
    probe.scopes,
    async ({ id, stamp }) => (await readDocuments(ports, [id], resultDoc)).get(id)?.outline.stamp !== stamp,
  );
  return { ...probe, accounts, scopes };
}

/** Returns whether the probe is all that the task needs. If not, a whole poll must follow. The caller holds the lease. */
export async function runProbe(ports: FanOutPorts, { poll, probe: count }: GatherTask): Promise<boolean> {
  if (count === undefined) return false;
  const stored = await readDocument(ports.state, PROBE);
  if (!stored || stored.poll !== poll) return false;
  // A message that is delivered twice must not start a second series.
  if (count < stored.count) return true;
  const times = [stored.activeAt, await readDocument(ports.state, LAST_ANSWER)];
  if (!times.some((time) => time && msBetween(time, ports.now()) < QUIET_MS)) return false;
  const probe = await withoutAnswered(ports, stored);
  if (probe.accounts.length + probe.scopes.length === 0) return false;
  await ports.queue.send([{ kind: "gather", poll, probe: count + 1 }], probe.seconds);
  await updateDocument(ports.state, PROBE, () => ({ ...probe, count: count + 1 }));
  return true;
}
