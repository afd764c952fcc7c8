// The estate as a deployed detector last read it. Nothing here writes to the store or lists it.

import pLimit from "p-limit";
import { LEDGER, type Ledger } from "../analysis/addresses/ledger.ts";
import { UNKNOWN } from "../model/cloud.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { messageOf } from "../util/errors.ts";
import type { StateStore } from "../util/io.ts";
import { DAY_MS } from "../util/time.ts";
import { readDocument } from "../util/versioned-document.ts";
import { unlistedPlaceholders } from "./coordinator.ts";
import { DOCUMENTS_AT_ONCE, joinLedgers } from "./documents.ts";
import { COORDINATOR_STATE, ledgerDoc, type ScopeProgress, snapshotDoc } from "./records.ts";

/** The stores expire snapshots at this age, though not on the dot. */
const MAX_AGE_DAYS = 7;

/** The placeholder of a listing of scopes that failed. */
const ANY_SCOPE = `aws:${UNKNOWN}:${UNKNOWN}`;

interface StoredScope {
  readonly snapshot: Snapshot;
  readonly ledger?: Ledger;
}

function unread(scope: string, message: string): StoredScope {
  const hint = "Check that the deployment is running, or read the cloud itself with --aws or --azure.";
  return { snapshot: { scope, replies: [], errors: [{ call: snapshotDoc(scope).key, message, hint }] } };
}

async function readScope(store: StateStore, scope: string, progress: ScopeProgress, now: Date): Promise<StoredScope> {
  const { outline, overdue } = progress;
  if (outline?.status === "skipped") return { snapshot: { scope, replies: [], errors: [], skipped: true } };
  if (outline?.status === "failed" && outline.errors.length > 0)
    return { snapshot: { scope, replies: [], errors: outline.errors } };
  if (overdue) return unread(scope, "the detector's last read of this scope did not finish");
  try {
    const snapshot = await readDocument(store, snapshotDoc(scope));
    if (!snapshot) return unread(scope, "the store has no snapshot of this scope: it has expired, or is not made yet");
    if (snapshot.time && now.getTime() - Date.parse(snapshot.time) > MAX_AGE_DAYS * DAY_MS)
      return unread(scope, `the stored snapshot has expired: it was made at ${snapshot.time}`);
    return { snapshot, ledger: await readDocument(store, ledgerDoc(scope)) };
  } catch (error) {
    return unread(scope, messageOf(error));
  }
}

/** A scope with no usable snapshot is a failed one, and so is a store with no scope. */
export async function readStoredEstate(
  store: StateStore,
  now: Date,
): Promise<{ snapshots: Snapshot[]; ledger: Ledger }> {
  const state = await readDocument(store, COORDINATOR_STATE);
  const read = await pLimit(DOCUMENTS_AT_ONCE).map(Object.entries(state.members), ([scope, progress]) =>
    readScope(store, scope, progress, now),
  );
  const all = [...read, ...unlistedPlaceholders(state).map((id) => unread(id, "its regions are not listed yet"))];
  if (all.length === 0) all.push(unread(ANY_SCOPE, `no deployment has stored a snapshot in ${store.location}`));
  const parts = [await readDocument(store, LEDGER), ...all.map(({ ledger = {} }) => ledger)];
  return {
    snapshots: all.map(({ snapshot }) => snapshot),
    ledger: joinLedgers(parts),
  };
}
