import { randomUUID } from "node:crypto";
import { leaseSchema } from "../util/schemas.ts";
import { msAfter } from "../util/time.ts";
import { defineDocument, updateDocument } from "../util/versioned-document.ts";
import type { FanOutPorts } from "./io.ts";

/** A function's longest lifetime. A lease lasts as long, so that it expires only if its holder has died. */
export const TASK_MS = 5 * 60_000;
/** How long a task waits before it tries again for a scope that another is reading. */
export const BUSY_SECONDS = 15;

/** Runs `work` under the lease, or `ifHeld` when another run holds it. */
export async function withLease<T>(
  { state, now }: FanOutPorts,
  name: "gather" | "pulls" | `read_${string}`,
  work: () => Promise<T>,
  ifHeld: () => Promise<T>,
): Promise<T> {
  const doc = defineDocument(`fleet/leases/${name}.json`, leaseSchema.optional(), undefined);
  const own = { holder: randomUUID(), until: msAfter(now(), TASK_MS) };
  const lease = await updateDocument(state, doc, (held) => (held && held.until > now().toISOString() ? held : own));
  if (lease?.holder !== own.holder) return ifHeld();
  try {
    return await work();
  } finally {
    await updateDocument(state, doc, (held) => (held?.holder === own.holder ? undefined : held));
  }
}

/** Keeps a scope to one live read at a time: the provider's request limits are for the scope, not for each reader. */
export function withReadLease<T>(
  ports: FanOutPorts,
  scope: string,
  read: () => Promise<T>,
  ifHeld: () => Promise<T>,
): Promise<T> {
  return withLease(ports, `read_${scope.replaceAll(":", "_")}`, read, ifHeld);
}
