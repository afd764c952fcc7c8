import { randomUUID } from "node:crypto";
import { leaseSchema } from "../util/schemas.ts";
import { msAfter } from "../util/time.ts";
import { defineDocument, updateDocument } from "../util/versioned-document.ts";
import type { FanOutPorts } from "./io.ts";

/** A function's longest lifetime, so that a lease expires only if its holder has died. */
const LEASE_MS = 5 * 60_000;

/** Runs `work` under the lease, or `ifHeld` when another run holds it. */
export async function withLease<T>(
  { state, now }: FanOutPorts,
  name: "gather" | "pulls",
  work: () => Promise<T>,
  ifHeld: () => Promise<T>,
): Promise<T> {
  const doc = defineDocument(`fleet/leases/${name}.json`, leaseSchema.optional(), undefined);
  const own = { holder: randomUUID(), until: msAfter(now(), LEASE_MS) };
  const lease = await updateDocument(state, doc, (held) => (held && held.until > now().toISOString() ? held : own));
  if (lease?.holder !== own.holder) return ifHeld();
  try {
    return await work();
  } finally {
    await updateDocument(state, doc, (held) => (held?.holder === own.holder ? undefined : held));
  }
}
