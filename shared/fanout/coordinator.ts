// Tracks which scopes there are, which are awaited, and which are due to be announced. Does no input or output.

import { isAddressKey } from "../analysis/lookups.ts";
import { CLOUDS, isPlaceholder, parseScope, UNKNOWN } from "../model/cloud.ts";
import type { ReadError } from "../model/estate.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { msAfter, msBetween } from "../util/time.ts";
import { failedSummary } from "./check-scope.ts";
import { neighbourFinder } from "./neighbours.ts";
import {
  type CoordinatorState,
  NO_DEPENDENCIES,
  type RoundPlan,
  type ScopeDependencies,
  type ScopeProgress,
  type ScopeSummary,
  type StoredListing,
} from "./records.ts";
import type { Task } from "./tasks.ts";

/** How long a scope's alerts wait for those of other scopes, so that one cause is one message. */
const BATCH_WINDOW_MS = 60_000;
/** A first scan is announced without its stragglers once nothing has happened for this long. */
const STALLED_MS = 120_000;
/** Long enough for a worker that timed out to have been tried again. */
const OVERDUE_MS = 20 * 60_000;

export const TIMEOUT_ERRORS: readonly ReadError[] = [
  {
    call: "scan",
    code: "Timeout",
    message: "Its worker did not finish.",
    hint: "Look in the deployment's log and dead letters for the cause.",
  },
];

/** The listing that covers a scope: `aws:ACCOUNT`, or `azure`. */
function listingKey(scope: string): string {
  const { cloud, account } = parseScope(scope);
  return cloud && CLOUDS[cloud].regional ? `${cloud}:${account}` : (cloud ?? "");
}

/** A placeholder for each account whose regions are awaited, and of which no scope is known yet. */
export function unlistedPlaceholders({ members, listing }: CoordinatorState): string[] {
  const known = new Set(Object.keys(members).map((id) => parseScope(id).account));
  return listing.filter((account) => !known.has(account)).map((account) => `aws:${account}:${UNKNOWN}`);
}

export class Coordinator {
  readonly state: CoordinatorState;
  /** The caller must store `dependencies` and then send `tasks`, for the state to be true. */
  readonly dependencies = new Map<string, ScopeDependencies>();
  readonly tasks: Task[] = [];
  readonly #now: Date;
  readonly #revision: string;
  /** Some scope's offer is not known, so no check is known to have had all its neighbours. */
  #lacksOffers = false;

  constructor(state: CoordinatorState, revision: string, now: Date) {
    this.state = state;
    this.#revision = revision;
    this.#now = now;
  }

  scopesWhere(test: (progress: ScopeProgress, scope: string) => unknown): string[] {
    return Object.entries(this.state.members).flatMap(([scope, progress]) => (test(progress, scope) ? scope : []));
  }

  get idleMs(): number {
    return msBetween(this.state.activeAt ?? this.#now, this.#now);
  }

  get isBusy(): boolean {
    return this.state.listing.length > 0 || this.scopesWhere(({ awaited }) => awaited).length > 0;
  }

  /** A round that is still under way finishes first, so that a slow estate does not pile rounds up. */
  isReadyFor(plan: RoundPlan): boolean {
    const { round } = this.state;
    return !round || (plan.round > round.started && (round.completed || this.idleMs >= STALLED_MS));
  }

  beginRound({ round, accounts, subscriptions, baselineFailure }: RoundPlan): void {
    this.#markOverdue();
    this.state.round = { started: round, completed: false, baselineFailure };
    this.state.accounts = { ...accounts.accounts, ...subscriptions.accounts };
    this.state.activeAt = this.#time();
    const byListing = groupBy(Object.keys(this.state.members), listingKey);
    const known = [...byListing.keys()].flatMap((key) => /^aws:(\d+)$/.exec(key)?.[1] ?? []);
    // Where a listing fails, what was known is still read.
    const wanted = new Set([...accounts.ids, ...(accounts.failures.length > 0 ? known : [])]);
    const gone = [UNKNOWN, ...known.filter((account) => !wanted.has(account))];
    const goneScopes = gone.flatMap((account) => byListing.get(`aws:${account}`) ?? []);
    this.#replaceScopes({ ...accounts, ids: [] }, goneScopes);
    this.state.listing = [...wanted];
    for (const account of wanted) this.tasks.push({ kind: "list", account, round });

    const azure = byListing.get("azure") ?? [];
    const kept = subscriptions.failures.length > 0 ? azure.filter((scope) => !isPlaceholder(scope)) : [];
    const ids = unique([...subscriptions.ids, ...kept]);
    this.#replaceScopes({ ...subscriptions, ids }, azure);
    for (const scope of ids) this.tasks.push({ kind: "read", scope, round });
  }

  applyListings(listings: ReadonlyMap<string, StoredListing | undefined>): void {
    const byListing = groupBy(Object.keys(this.state.members), listingKey);
    this.state.listing = this.state.listing.filter((account) => {
      const listed = listings.get(account);
      if (!listed || listed.round !== this.state.round?.started) return true;
      this.#replaceScopes(listed, byListing.get(`aws:${account}`) ?? []);
      this.state.activeAt = this.#time();
      return false;
    });
  }

  /** An urgent result is announced without waiting for other scopes. */
  applySummary(scope: string, outline: ScopeSummary, urgent: boolean): void {
    const progress = this.state.members[scope];
    if (!progress) return;
    const wasRead = progress.awaited === "read" && outline.round >= (this.state.round?.started ?? "");
    if (urgent) progress.due = this.#time();
    if (!wasRead && outline.stamp === progress.outline?.stamp) return;
    if (wasRead || progress.awaited === "judge") {
      progress.awaited = undefined;
      this.state.activeAt = this.#time();
    }
    progress.outline = outline;
    progress.overdue = undefined;
    progress.due ??= this.#time(BATCH_WINDOW_MS);
  }

  /** Queues a recheck of the scopes whose neighbours or baseline have changed, or first of those that must offer anew. */
  scheduleRechecks(withoutOffer: readonly string[]): void {
    if (this.idleMs >= OVERDUE_MS) this.#markOverdue();
    const { members } = this.state;
    const awaited = withoutOffer.filter((scope) => !members[scope]?.overdue);
    this.#lacksOffers = awaited.length > 0;
    for (const scope of awaited) this.#recheck(scope);
    if (this.#lacksOffers) return;
    const dependenciesOf = neighbourFinder(this.state);
    for (const [scope, progress] of Object.entries(members)) {
      if (!progress.outline || isPlaceholder(scope)) continue;
      const dependencies = dependenciesOf(scope, progress.outline);
      const { basis } = dependencies;
      // After a crash, the stored dependencies may differ from this state. The basis that the worker echoes shows it.
      if (basis !== progress.basis || (basis !== progress.outline.basis && !progress.awaited)) {
        this.dependencies.set(scope, dependencies);
        progress.basis = basis;
      }
      if (!this.#isCurrent(progress, scope)) this.#recheck(scope);
    }
  }

  /** Whether every scope has been checked against the current baseline and neighbours, or is overdue. */
  get isUpToDate(): boolean {
    return this.scopesWhere((progress, scope) => !progress.overdue && !this.#isCurrent(progress, scope)).length === 0;
  }

  dueScopes(): string[] {
    const now = this.#time();
    const ready = this.scopesWhere((progress, scope) => progress.overdue || this.#isCurrent(progress, scope));
    const timesOf = (field: "due" | "retry"): string[] => present(ready.map((id) => this.state.members[id]?.[field]));
    const isTime = [...timesOf("due"), ...timesOf("retry")].some((time) => time <= now);
    const isAllIn = !this.isBusy && timesOf("due").length > 0;
    if (!isAllIn && !(this.state.introduced ? isTime : this.idleMs >= STALLED_MS && isTime)) return [];
    return ready.filter((id) => this.state.members[id]?.due ?? this.state.members[id]?.retry);
  }

  markAnnounced(scopes: readonly string[], retryMs: number | undefined): void {
    this.state.introduced = true;
    const retry = retryMs === undefined ? undefined : this.#time(retryMs);
    for (const progress of present(scopes.map((scope) => this.state.members[scope]))) {
      progress.due = undefined;
      progress.retry = retry;
    }
  }

  #recheck(scope: string): void {
    const progress = this.state.members[scope];
    if (!progress || progress.awaited || progress.overdue) return;
    progress.awaited = "judge";
    this.state.activeAt = this.#time();
    this.tasks.push({ kind: "judge", scope });
  }

  #time(laterMs = 0): string {
    return msAfter(this.#now, laterMs);
  }

  #isCurrent({ outline, basis }: ScopeProgress, scope: string): boolean {
    if (!outline || this.#lacksOffers) return false;
    return isPlaceholder(scope) || (outline.basis === basis && outline.revision === this.#revision);
  }

  /** Replaces the scopes of one listing, but keeps any that a listing failure could be hiding. */
  #replaceScopes({ round, ids, failures }: StoredListing, known: readonly string[]): void {
    const { members, retired } = this.state;
    const listed = new Set([...ids, ...failures.map(({ scope }) => scope)]);
    for (const scope of known.filter((id) => !listed.has(id) && (failures.length === 0 || isPlaceholder(id)))) {
      const addresses = members[scope]?.outline?.offers.filter(isAddressKey) ?? [];
      if (addresses.length > 0) retired[scope] = addresses;
      if (!isPlaceholder(scope)) this.dependencies.set(scope, { ...NO_DEPENDENCIES, retired: true });
      delete members[scope];
    }
    for (const scope of ids) {
      // "new" equals no real basis, so the scope's dependencies are rewritten, which also clears `retired`.
      members[scope] = { basis: "new", ...members[scope], awaited: "read" };
      delete retired[scope];
    }
    for (const { scope, errors } of failures) this.#fail(scope, errors, round);
  }

  #fail(scope: string, errors: readonly ReadError[], round: string): void {
    const outline = failedSummary(errors, { round, readAt: round });
    this.state.members[scope] = { outline, basis: "", due: this.#time(BATCH_WINDOW_MS) };
  }

  #markOverdue(): void {
    const round = this.state.round?.started ?? this.#time();
    for (const account of this.state.listing) this.#fail(`aws:${account}:${UNKNOWN}`, TIMEOUT_ERRORS, round);
    this.state.listing = [];
    for (const progress of Object.values(this.state.members).filter(({ awaited }) => awaited)) {
      progress.awaited = undefined;
      progress.overdue = true;
      progress.due ??= this.#time();
    }
  }
}
