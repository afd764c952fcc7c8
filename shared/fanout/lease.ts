import { randomUUID } from "node:crypto";
import { updateDocument } from "../util/versioned-document.ts";
import type { FanOutPorts } from "./ports.ts";
import { leaseDoc } from "./records.ts";

/** A function's longest lifetime, so that a lease expires only if its holder has died. */
const LEASE_MS = 5 * 60_000;

/** Runs `work` under the lease, or `ifHeld` when another run holds it. */
export async function withLease<T>(
  { state, now }: FanOutPorts,
  name: Parameters<typeof leaseDoc>[0],
  work: () => Promise<T>,
  ifHeld: () => Promise<T>,
): Promise<T> {
  const document = leaseDoc(name);
  const own = { holder: randomUUID(), until: new Date(now().getTime() + LEASE_MS).toISOString() };
  const lease = await updateDocument(state, document, (held) =>
    held && held.until > now().toISOString() ? held : own,
  );
  if (lease?.holder !== own.holder) return ifHeld();
  try {
    return await work();
  } finally {
    await updateDocument(state, document, (held) => (held?.holder === own.holder ? undefined : held));
  }
}
