// What the fan-out keeps in the state store. Workers write only the documents of their own scope.
import * as z from "zod";
import { LEDGER, type Ledger } from "../analysis/addresses/ledger.ts";
import type { Listing } from "../model/estate.ts";
import type { Accepted, Finding } from "../model/report.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { isRecord } from "../util/collections.ts";
import type { DocumentDefinition } from "../util/versioned-document.ts";
import { packedBaselineSchema } from "./baseline.ts";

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

function nameOf(scope: string): string {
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

/** Under a prefix of their own, so that the store can expire them. */
export function snapshotOf(scope: string): DocumentDefinition<Snapshot | undefined> {
  return define(`snapshots/${nameOf(scope)}`, snapshotSchema.optional(), undefined);
}

export function ledgerOf(scope: string): DocumentDefinition<Ledger> {
  return { ...LEDGER, key: `ledger/${nameOf(scope)}` };
}

const outlineSchema = z.object({
  /** Differs for each judgement. */
  stamp: z.string(),
  /** The last round that has read the scope. */
  round: z.string(),
  readAt: time,
  /** What it was judged by: the baseline, and the state of its neighbours. */
  revision: z.string(),
  basis: z.string(),
  status: z.enum(["complete", "partial", "failed", "skipped"]),
  errors,
  listed: z.array(z.custom<Listing>((value) => typeof value === "string")).readonly(),
  firewalls: z.int(),
  /** Whether a baseline entry matches one of its firewalls. */
  managed: z.boolean(),
  /** The keys of the entries that fit its firewalls. */
  matched: texts,
  /** The scopes that its findings, accepted ones too, lie in. */
  reports: texts,
  /** The ids of the estate's findings that it disproves, as by holding a firewall that would else be missing. */
  refutes: texts,
  /** The keys of what other scopes may look for in it, and of what it looks for in them. */
  offers: texts,
  wants: texts,
  /** A fingerprint of what it offers. */
  showing: z.string(),
});

/** The little that must be known of every scope at once. */
export type Outline = z.output<typeof outlineSchema>;

const resultSchema = z.object({
  outline: outlineSchema,
  findings: z.array(z.custom<Finding>(isRecord)).readonly(),
  accepted: z.array(z.custom<Accepted>(isRecord)).readonly(),
  changes,
  /** The pull requests by finding, and what they were last brought into line with. */
  pulls: z.object({ links: z.record(z.string(), z.string()), syncedTo: z.string() }).optional(),
});

export type Result = z.output<typeof resultSchema>;

export function resultOf(scope: string): DocumentDefinition<Result | undefined> {
  return define(`fleet/results/${nameOf(scope)}`, resultSchema.optional(), undefined);
}

const briefSchema = z.object({
  /** The scopes that hold something that it names. */
  neighbours: texts,
  /** Such scopes as are no longer read, and so are known only from the ledger. */
  remembered: texts,
  basis: z.string(),
  retired: z.boolean().optional(),
});

/** What a scope's worker must know of the rest of the estate. */
export type Brief = z.output<typeof briefSchema>;
export const ALONE: Brief = { neighbours: [], remembered: [], basis: "" };

export function briefOf(scope: string): DocumentDefinition<Brief> {
  return define(`fleet/briefs/${nameOf(scope)}`, briefSchema, ALONE);
}

const inboxSchema = z.object({
  changes,
  /** The events that no rescan has taken up: when the first came, and the token of the last. */
  burst: z.object({ since: time, last: z.string() }).optional(),
  /** The tokens of the latest rescans that went ahead, so that one which crashed does so again. */
  claims: texts,
});

export function inboxOf(scope: string): DocumentDefinition<z.output<typeof inboxSchema>> {
  return define(`fleet/events/${nameOf(scope)}`, inboxSchema, { changes: [], claims: [] });
}

const listingSchema = z.object({
  round: time,
  ids: texts,
  failures: z.array(z.object({ scope: z.string(), errors })).readonly(),
});

export type Listed = z.output<typeof listingSchema>;

export function listingOf(account: string): DocumentDefinition<Listed | undefined> {
  return define(`fleet/accounts/${account}.json`, listingSchema.optional(), undefined);
}

const planSchema = z.object({
  round: time,
  accounts: listingSchema,
  subscriptions: listingSchema,
  baselineFailure: z.string().optional(),
});

export type Plan = z.output<typeof planSchema>;
export const PLAN = define("fleet/plan.json", planSchema.optional(), undefined);

/** The rescans that found something new. Rounds do not use it. */
export const MAILBOX = define("fleet/mailbox.json", z.array(z.object({ scope: z.string(), stamp: z.string() })), []);

const leaseSchema = z.object({ holder: z.string(), until: time }).optional();

export function leaseOn(work: "gather" | "pulls"): DocumentDefinition<z.output<typeof leaseSchema>> {
  return define(`fleet/leases/${work}.json`, leaseSchema, undefined);
}

const memberSchema = z.object({
  outline: outlineSchema.optional(),
  /** That of its stored brief. */
  basis: z.string(),
  /** What a worker has been asked for. */
  awaited: z.enum(["read", "judge"]).optional(),
  /** Its worker never answered. */
  overdue: z.boolean().optional(),
  /** It has news, which may wait for that of others until then. */
  due: time.optional(),
  /** Its news could not all be delivered, and is tried again then. */
  retry: time.optional(),
});

const rosterSchema = z.object({
  round: z.object({ started: time, completed: z.boolean(), baselineFailure: z.string().optional() }).optional(),
  /** The accounts whose regions are awaited. */
  listing: z.array(z.string()),
  members: z.record(z.string(), memberSchema),
  /** The address keys of scopes that are no longer read. */
  retired: z.record(z.string(), texts),
  /** Whether the first scan has been announced. */
  introduced: z.boolean(),
  /** When a worker was last asked for something, or answered. */
  activeAt: time.optional(),
  polledAt: time.optional(),
  /** The token of the one poll that is still wanted. */
  poll: z.string().optional(),
  /** When there was last news for the report. */
  edition: time.optional(),
});

export type Member = z.output<typeof memberSchema>;
export type Roster = z.output<typeof rosterSchema>;

/** Written only by the holder of the lease. */
export const ROSTER = define("fleet/roster.json", rosterSchema, {
  listing: [],
  members: {},
  retired: {},
  introduced: false,
});
