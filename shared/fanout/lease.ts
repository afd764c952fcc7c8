import { randomUUID } from "node:crypto";
import { updateDocument } from "../util/versioned-document.ts";
import type { FleetPorts } from "./ports.ts";
import { leaseOn } from "./records.ts";

/** As long as a function can live, so that only the lease of one that died runs out. */
const LEASE_MS = 5 * 60_000;

/** Does the work unless another run is doing it, in which case it does the other thing. */
export async function alone<T>(
  { state, now }: FleetPorts,
  name: Parameters<typeof leaseOn>[0],
  work: () => Promise<T>,
  otherwise: () => Promise<T>,
): Promise<T> {
  const document = leaseOn(name);
  const own = { holder: randomUUID(), until: new Date(now().getTime() + LEASE_MS).toISOString() };
  const lease = await updateDocument(state, document, (held) =>
    held && held.until > now().toISOString() ? held : own,
  );
  if (lease?.holder !== own.holder) return otherwise();
  try {
    return await work();
  } finally {
    await updateDocument(state, document, (held) => (held?.holder === own.holder ? undefined : held));
  }
}
