// The documents that hold the history. A store cannot list its keys, so the index names the scopes, and each scope's
// catalog names its partitions.

import * as z from "zod";
import { scopeFolder } from "../alerts/records.ts";
import { texts, time } from "../util/schemas.ts";
import { type DocumentDefinition, defineDocument } from "../util/versioned-document.ts";
import { eventSchema } from "./event.ts";

export const SCOPES_AT_ONCE = 32;

/** The partition that holds what was still open when its own month expired. */
export const CARRIED = "carried";

export function monthOf(time: string): string {
  return time.slice(0, 7);
}

/** A month's first partition is `2031-06`. When that is full, `2031-06_0002` follows, so that names sort by age. */
export function partitionName(month: string, page: number): string {
  return page === 1 ? month : `${month}_${String(page).padStart(4, "0")}`;
}

export function pageOf(name: string): number {
  return Number(name.split("_")[1] ?? 1);
}

const entrySchema = z.object({
  scope: z.string(),
  /** The last scan of it, whether or not that could read it. Left out, no scan is expected. */
  readAt: time.optional(),
  /** When its last round began, and the milliseconds between the rounds before. */
  round: time.optional(),
  intervals: z.array(z.number()).optional(),
  /** A hash of the last report about it, set only while all that the report shows is recorded. */
  recorded: z.string().optional(),
  /** Which reports must look at it though they do not list it: see the alerts' index. */
  kind: z.enum(["quiet", "open", "indirect"]).optional(),
  /** What the alerts knew of it has been taken over. */
  adopted: z.literal(true).optional(),
  /** One of its events may yet get an actor from a late change event. */
  waits: z.literal(true).optional(),
  /** What a report says of each of its open findings, so that no report needs a document for every scope. */
  open: z.array(z.object({ id: z.string(), firstSeen: time, actor: z.string().optional() })).optional(),
  /** No month before this one is left to expire. */
  expiredTo: z.string().optional(),
});

const indexSchema = z.object({ days: z.int().positive().optional(), scopes: z.array(entrySchema) });

export type IndexEntry = z.output<typeof entrySchema>;
export type HistoryIndex = z.output<typeof indexSchema>;

export const HISTORY_INDEX = defineDocument("history/latest/scopes.json", indexSchema, { scopes: [] });

const catalogSchema = z.object({
  /** The months before this one have expired. */
  keptFrom: z.string().optional(),
  /** Each resource that has events: every name that it has had, and the partitions that hold them. */
  resources: z.array(z.object({ id: z.string(), names: texts, partitions: texts })),
});

export type Catalog = z.output<typeof catalogSchema>;

export function catalogDoc(scope: string): DocumentDefinition<Catalog> {
  return defineDocument(`history/events/${scopeFolder(scope)}/catalog.json`, catalogSchema, { resources: [] });
}

const partitionSchema = z.object({
  /** For `CARRIED`: the last month that it has taken in. */
  through: z.string().optional(),
  events: z.array(eventSchema),
});

export type Partition = z.output<typeof partitionSchema>;

/** `name` is from `partitionName`, or is `CARRIED`. */
export function partitionDoc(scope: string, name: string): DocumentDefinition<Partition> {
  return defineDocument(`history/events/${scopeFolder(scope)}/${name}.json`, partitionSchema, { events: [] });
}
