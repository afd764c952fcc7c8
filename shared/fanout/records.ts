// The documents that the fan-out keeps in the state store. Workers write only those of their own scope.
import * as z from "zod";
import { LEDGER, type Ledger } from "../analysis/addresses/ledger.ts";
import type { ListingKind } from "../model/estate.ts";
import type { Accepted, Finding } from "../model/report.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { isRecord } from "../util/collections.ts";
import type { DocumentDefinition } from "../util/versioned-document.ts";
import { packedBaselineSchema } from "./packed-baseline.ts";

const time = z.iso.datetime();
const texts = z.array(z.string()).readonly();
const errors = z
  .array(z.object({ call: z.string(), code: z.string().optional(), message: z.string(), hint: z.string().optional() }))
  .readonly();
const changes = z
  .array(z.object({ scope: z.string(), time: z.string(), actor: z.string(), call: z.string(), resourceIds: texts }))
  .readonly();

function define<T>(key: string, schema: z.ZodType<T>, empty: NoInfer<T>): DocumentDefinition<T> {
  return { key, version: 1, schema, empty };
}

function fileName(scope: string): string {
  return `${scope.replaceAll(":", "_")}.json`;
}

export const BASELINE = define("fleet/baseline.json", packedBaselineSchema.optional(), undefined);
export const BASELINE_REVISION = define("fleet/baseline-revision.json", z.string(), "");

const snapshotSchema: z.ZodType<Snapshot> = z.object({
  scope: z.string(),
  time: time.optional(),
  replies: z.array(z.object({ file: z.string(), body: z.unknown() })),
  errors,
  skipped: z.boolean().optional(),
});

/** Snapshots have their own prefix, so that the store can expire them. */
export function snapshotDoc(scope: string): DocumentDefinition<Snapshot | undefined> {
  return define(`snapshots/${fileName(scope)}`, snapshotSchema.optional(), undefined);
}

export function ledgerDoc(scope: string): DocumentDefinition<Ledger> {
  return { ...LEDGER, key: `ledger/${fileName(scope)}` };
}

const summarySchema = z.object({
  /** Unique to each run of the checks. */
  stamp: z.string(),
  /** The last round that has read the scope. */
  round: z.string(),
  readAt: time,
  /** What the scope was checked against: the baseline's revision, and (`basis`) a hash of its neighbours' state. */
  revision: z.string(),
  basis: z.string(),
  status: z.enum(["complete", "partial", "failed", "skipped"]),
  errors,
  listed: z.array(z.custom<ListingKind>((value) => typeof value === "string")).readonly(),
  firewalls: z.int(),
  /** Whether a baseline entry matches one of its firewalls. */
  managed: z.boolean(),
  /** The keys of the entries that fit its firewalls. */
  matched: texts,
  /** The scopes that its findings, accepted ones too, lie in. */
  reports: texts,
  /** The ids of the estate-wide findings that the scope disproves, as by holding an otherwise missing firewall. */
  refutes: texts,
  /** Dependency keys: of what other scopes may look for in this one, and (`wants`) of what it looks for in them. */
  offers: texts,
  wants: texts,
  /** A hash of the scope's exported subset. */
  showing: z.string(),
});

/** The little that the coordinator holds for every scope at once. Stored as `outline`. */
export type ScopeSummary = z.output<typeof summarySchema>;

const resultSchema = z.object({
  outline: summarySchema,
  findings: z.array(z.custom<Finding>(isRecord)).readonly(),
  accepted: z.array(z.custom<Accepted>(isRecord)).readonly(),
  changes,
  /** Pull request URLs by finding id, and a hash of the findings that they were last synced to. */
  pulls: z.object({ links: z.record(z.string(), z.string()), syncedTo: z.string() }).optional(),
});

export type ScopeResult = z.output<typeof resultSchema>;

export function resultDoc(scope: string): DocumentDefinition<ScopeResult | undefined> {
  return define(`fleet/results/${fileName(scope)}`, resultSchema.optional(), undefined);
}

const dependenciesSchema = z.object({
  /** The scopes that hold something that this scope refers to. */
  neighbours: texts,
  /** Neighbours that are no longer read, and so are known only from the ledger. */
  remembered: texts,
  basis: z.string(),
  retired: z.boolean().optional(),
});

export type ScopeDependencies = z.output<typeof dependenciesSchema>;
export const NO_DEPENDENCIES: ScopeDependencies = { neighbours: [], remembered: [], basis: "" };

export function dependenciesDoc(scope: string): DocumentDefinition<ScopeDependencies> {
  return define(`fleet/briefs/${fileName(scope)}`, dependenciesSchema, NO_DEPENDENCIES);
}

const inboxSchema = z.object({
  changes,
  /** The events that no rescan has taken up: when the first came, and the token of the last. */
  burst: z.object({ since: time, last: z.string() }).optional(),
  /** The tokens of the latest rescans that went ahead, so that one which crashed does so again. */
  claims: texts,
});

export function inboxDoc(scope: string): DocumentDefinition<z.output<typeof inboxSchema>> {
  return define(`fleet/events/${fileName(scope)}`, inboxSchema, { changes: [], claims: [] });
}

const listingSchema = z.object({
  round: time,
  ids: texts,
  failures: z.array(z.object({ scope: z.string(), errors })).readonly(),
});

export type StoredListing = z.output<typeof listingSchema>;

export function listingDoc(account: string): DocumentDefinition<StoredListing | undefined> {
  return define(`fleet/accounts/${account}.json`, listingSchema.optional(), undefined);
}

const planSchema = z.object({
  round: time,
  accounts: listingSchema,
  subscriptions: listingSchema,
  baselineFailure: z.string().optional(),
});

export type RoundPlan = z.output<typeof planSchema>;
export const ROUND_PLAN = define("fleet/plan.json", planSchema.optional(), undefined);

/** The rescans whose result changed. Rounds do not use the mailbox. */
export const MAILBOX = define("fleet/mailbox.json", z.array(z.object({ scope: z.string(), stamp: z.string() })), []);

const leaseSchema = z.object({ holder: z.string(), until: time }).optional();

export function leaseDoc(work: "gather" | "pulls"): DocumentDefinition<z.output<typeof leaseSchema>> {
  return define(`fleet/leases/${work}.json`, leaseSchema, undefined);
}

const progressSchema = z.object({
  outline: summarySchema.optional(),
  /** The `basis` of the scope's stored dependencies. */
  basis: z.string(),
  /** The task that a worker has yet to finish. */
  awaited: z.enum(["read", "judge"]).optional(),
  /** The worker never answered. */
  overdue: z.boolean().optional(),
  /** The scope has a result to announce, which may wait for other scopes until this time. */
  due: time.optional(),
  /** When to retry notifications that could not all be delivered. */
  retry: time.optional(),
});

const stateSchema = z.object({
  round: z.object({ started: time, completed: z.boolean(), baselineFailure: z.string().optional() }).optional(),
  /** The accounts whose regions are awaited. */
  listing: z.array(z.string()),
  members: z.record(z.string(), progressSchema),
  /** The address keys of scopes that are no longer read. */
  retired: z.record(z.string(), texts),
  /** Whether the first scan has been announced. */
  introduced: z.boolean(),
  /** When a worker was last asked for something, or answered. */
  activeAt: time.optional(),
  polledAt: time.optional(),
  /** The token of the one poll that is still wanted. */
  poll: z.string().optional(),
  /** When the report's content last changed. */
  edition: time.optional(),
});

export type ScopeProgress = z.output<typeof progressSchema>;
export type CoordinatorState = z.output<typeof stateSchema>;

/** Written only by the holder of the lease. */
export const COORDINATOR_STATE = define("fleet/roster.json", stateSchema, {
  listing: [],
  members: {},
  retired: {},
  introduced: false,
});
