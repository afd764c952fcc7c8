// Tells a scope that was removed from one that this command was never asked to read.
import { createHash } from "node:crypto";
import * as z from "zod";
import type { Report } from "../model/report.ts";
import { unique } from "../util/collections.ts";
import type { DocumentDefinition } from "../util/versioned-document.ts";
import { type Extent, isStandIn } from "./coverage.ts";

/** The scopes that the last scan with these arguments found. */
export function rosterOf(selection: unknown): DocumentDefinition<string[]> {
  const name = createHash("sha256").update(JSON.stringify(selection)).digest("hex").slice(0, 16);
  return { key: `alerts/rosters/${name}.json`, version: 1, schema: z.array(z.string()), empty: [] };
}

/** Saved replies may not name their region, and are a scope all the same. */
function realScopes({ scopes }: Report): string[] {
  return scopes.filter(({ id, status }) => !isStandIn(id) || status === "complete").map(({ id }) => id);
}

/** The same arguments with other credentials show another estate, not one from which everything was removed. */
function isSameEstate(roster: readonly string[], report: Report): boolean {
  const known = new Set(roster);
  return realScopes(report).some((id) => known.has(id));
}

export function extentOf(roster: readonly string[], report: Report): Extent {
  const known = new Set(isSameEstate(roster, report) ? roster : []);
  return { estate: report.scopes.map(({ id }) => id), purview: (scope) => known.has(scope) };
}

/** A scope leaves the roster only once it is known to be gone and everyone has been told. */
export function nextRoster(roster: readonly string[], report: Report, allTold: boolean): string[] {
  const found = realScopes(report);
  const allListed = !report.scopes.some(({ id }) => isStandIn(id));
  const keep = found.length === 0 || (isSameEstate(roster, report) && !(allTold && allListed));
  return unique([...(keep ? roster : []), ...found]).sort();
}
