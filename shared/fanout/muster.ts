// Keeps the roster: which scopes there are, which are awaited, and which have news. It does no input or output.
import { isStandIn } from "../alerts/coverage.ts";
import { parseScope, UNKNOWN } from "../model/resource.ts";
import { append, groupBy, present, unique } from "../util/collections.ts";
import { digestOf } from "./digest.ts";
import { failedOutline } from "./judgement.ts";
import { ALONE, type Brief, type Listed, type Member, type Outline, type Plan, type Roster } from "./records.ts";
import type { Task } from "./tasks.ts";
import { ADDRESS_KEY, SAMPLE_KEY } from "./ties.ts";

/** How long news waits for that of other scopes, so that one cause is one message. */
const COMPANY_MS = 60_000;
/** A first scan is announced without its stragglers once nothing has happened for this long. */
const STALLED_MS = 120_000;
/** Long enough for a worker that timed out to have been tried again. */
const OVERDUE_MS = 20 * 60_000;

const SAMPLE = 5;

export const NO_ANSWER: Outline["errors"] = [
  {
    call: "scan",
    code: "Timeout",
    message: "Its worker did not finish.",
    hint: "Look in the deployment's log and dead letters for the cause.",
  },
];

/** `aws:ACCOUNT`, or `azure`: what one listing covers. */
function familyOf(scope: string): string {
  const { cloud, account } = parseScope(scope);
  return cloud === "aws" ? `aws:${account}` : "azure";
}

export class Muster {
  readonly roster: Roster;
  /** What must be stored and sent, in that order, for the roster to be true. */
  readonly briefs = new Map<string, Brief>();
  readonly tasks: Task[] = [];
  readonly #now: Date;
  readonly #revision: string;

  constructor(roster: Roster, revision: string, now: Date) {
    this.roster = roster;
    this.#revision = revision;
    this.#now = now;
  }

  idsOf(test: (member: Member, scope: string) => unknown): string[] {
    return Object.entries(this.roster.members).flatMap(([scope, member]) => (test(member, scope) ? scope : []));
  }

  get idleMs(): number {
    return this.#now.getTime() - Date.parse(this.roster.activeAt ?? this.#time());
  }

  get isBusy(): boolean {
    return this.roster.listing.length > 0 || this.idsOf(({ awaited }) => awaited).length > 0;
  }

  /** A round that is still under way finishes first, so that a slow estate does not pile rounds up. */
  isReadyFor(plan: Plan): boolean {
    const { round } = this.roster;
    return !round || (plan.round > round.started && (round.completed || this.idleMs >= STALLED_MS));
  }

  begin({ round, accounts, subscriptions, baselineFailure }: Plan): void {
    this.#giveUp();
    this.roster.round = { started: round, completed: false, baselineFailure };
    this.roster.activeAt = this.#time();
    const families = groupBy(Object.keys(this.roster.members), familyOf);
    const known = [...families.keys()].flatMap((family) => /^aws:(\d+)$/.exec(family)?.[1] ?? []);
    // Where a listing fails, what was known is still read.
    const wanted = new Set([...accounts.ids, ...(accounts.failures.length > 0 ? known : [])]);
    const gone = [UNKNOWN, ...known.filter((account) => !wanted.has(account))];
    this.#enlist(
      { ...accounts, ids: [] },
      gone.flatMap((account) => families.get(`aws:${account}`) ?? []),
    );
    this.roster.listing = [...wanted];
    for (const account of wanted) this.tasks.push({ kind: "list", account, round });

    const azure = families.get("azure") ?? [];
    const kept = subscriptions.failures.length > 0 ? azure.filter((scope) => !isStandIn(scope)) : [];
    const ids = unique([...subscriptions.ids, ...kept]);
    this.#enlist({ ...subscriptions, ids }, azure);
    for (const scope of ids) this.tasks.push({ kind: "read", scope, round });
  }

  takeListings(listings: ReadonlyMap<string, Listed | undefined>): void {
    const families = groupBy(Object.keys(this.roster.members), familyOf);
    this.roster.listing = this.roster.listing.filter((account) => {
      const listed = listings.get(account);
      if (!listed || listed.round !== this.roster.round?.started) return true;
      this.#enlist(listed, families.get(`aws:${account}`) ?? []);
      this.roster.activeAt = this.#time();
      return false;
    });
  }

  /** Urgent news does not wait for that of other scopes. */
  takeOutline(scope: string, outline: Outline, urgent: boolean): void {
    const member = this.roster.members[scope];
    if (!member) return;
    const wasRead = member.awaited === "read" && outline.round >= (this.roster.round?.started ?? "");
    if (urgent) member.due = this.#time();
    if (!wasRead && outline.stamp === member.outline?.stamp) return;
    if (wasRead || member.awaited === "judge") {
      member.awaited = undefined;
      this.roster.activeAt = this.#time();
    }
    member.outline = outline;
    member.overdue = undefined;
    member.due ??= this.#time(COMPANY_MS);
  }

  /** Works out each scope's neighbours, and has those judged again whose neighbours or baseline have changed. */
  settle(): void {
    if (this.idleMs >= OVERDUE_MS) this.#giveUp();
    const { members, retired } = this.roster;
    const offeredBy = new Map<string, string[]>();
    for (const [scope, keys] of Object.entries(retired)) for (const key of keys) append(offeredBy, key, scope);
    for (const [scope, { outline }] of Object.entries(members)) {
      for (const key of outline?.offers ?? []) append(offeredBy, key, scope);
    }
    for (const scopes of offeredBy.values()) scopes.sort();
    const offering = (key: string): readonly string[] =>
      key.startsWith(SAMPLE_KEY) ? (offeredBy.get(key.slice(1)) ?? []).slice(0, SAMPLE) : (offeredBy.get(key) ?? []);
    for (const [scope, member] of Object.entries(members)) {
      if (!member.outline || isStandIn(scope)) continue;
      const others = unique(member.outline.wants.flatMap(offering))
        .filter((other) => other !== scope)
        .sort();
      const basis = others.length > 0 ? digestOf(others.map((id) => [id, members[id]?.outline?.showing])) : "";
      // After a crash, the stored brief may be another than the roster says, which shows in what the worker echoes.
      if (basis !== member.basis || (basis !== member.outline.basis && !member.awaited)) {
        const [neighbours, remembered] = [others.filter((id) => members[id]), others.filter((id) => !members[id])];
        this.briefs.set(scope, { neighbours, remembered, basis });
        member.basis = basis;
      }
      if (member.awaited || member.overdue || this.#isCurrent(member, scope)) continue;
      member.awaited = "judge";
      this.roster.activeAt = this.#time();
      this.tasks.push({ kind: "judge", scope });
    }
  }

  /** Whether every scope has been judged by today's baseline and neighbours, or given up on. */
  get isSettled(): boolean {
    return this.idsOf((member, scope) => !member.overdue && !this.#isCurrent(member, scope)).length === 0;
  }

  /** The scopes whose news goes out now. */
  toAnnounce(): string[] {
    const now = this.#time();
    const ready = this.idsOf((member, scope) => member.overdue || this.#isCurrent(member, scope));
    const timesOf = (field: "due" | "retry"): string[] => present(ready.map((id) => this.roster.members[id]?.[field]));
    const isTime = [...timesOf("due"), ...timesOf("retry")].some((time) => time <= now);
    const isAllIn = !this.isBusy && timesOf("due").length > 0;
    if (!isAllIn && !(this.roster.introduced ? isTime : this.idleMs >= STALLED_MS && isTime)) return [];
    return ready.filter((id) => this.roster.members[id]?.due ?? this.roster.members[id]?.retry);
  }

  announced(scopes: readonly string[], retryMs: number | undefined): void {
    this.roster.introduced = true;
    const retry = retryMs === undefined ? undefined : this.#time(retryMs);
    for (const member of present(scopes.map((scope) => this.roster.members[scope]))) {
      member.due = undefined;
      member.retry = retry;
    }
  }

  #time(laterMs = 0): string {
    return new Date(this.#now.getTime() + laterMs).toISOString();
  }

  #isCurrent({ outline, basis }: Member, scope: string): boolean {
    return (
      outline !== undefined && (isStandIn(scope) || (outline.basis === basis && outline.revision === this.#revision))
    );
  }

  /** Replaces the scopes of one listing. Those that a failure could be hiding stay. */
  #enlist({ round, ids, failures }: Listed, known: readonly string[]): void {
    const { members, retired } = this.roster;
    const listed = new Set([...ids, ...failures.map(({ scope }) => scope)]);
    for (const scope of known.filter((id) => !listed.has(id) && (failures.length === 0 || isStandIn(id)))) {
      const addresses = members[scope]?.outline?.offers.filter((key) => key.startsWith(ADDRESS_KEY)) ?? [];
      if (addresses.length > 0) retired[scope] = addresses;
      if (!isStandIn(scope)) this.briefs.set(scope, { ...ALONE, retired: true });
      delete members[scope];
    }
    for (const scope of ids) {
      // No basis is this one, so its brief is written afresh, which also ends its retirement.
      members[scope] = { basis: "new", ...members[scope], awaited: "read" };
      delete retired[scope];
    }
    for (const { scope, errors } of failures) this.#fail(scope, errors, round);
  }

  #fail(scope: string, errors: Outline["errors"], round: string): void {
    const outline = failedOutline(errors, { round, readAt: round });
    this.roster.members[scope] = { outline, basis: "", due: this.#time(COMPANY_MS) };
  }

  #giveUp(): void {
    const round = this.roster.round?.started ?? this.#time();
    for (const account of this.roster.listing) this.#fail(`aws:${account}:${UNKNOWN}`, NO_ANSWER, round);
    this.roster.listing = [];
    for (const member of Object.values(this.roster.members).filter(({ awaited }) => awaited)) {
      member.awaited = undefined;
      member.overdue = true;
      member.due ??= this.#time();
    }
  }
}
