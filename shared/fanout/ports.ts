// What the fan-out needs from the cloud that it runs on.
import type { Destinations } from "../alerts/destination.ts";
import type { NotifySettings } from "../baseline/model/notify.ts";
import type { RemoteReader } from "../baseline/sources.ts";
import type { PullResults } from "../fix/pull-requests/proposal.ts";
import type { Estate } from "../fix/workspace.ts";
import type { ScopeSelection } from "../model/scope-selection.ts";
import type { Listing, Snapshot } from "../snapshot/snapshot.ts";
import type { StateStore } from "../util/ports.ts";
import type { PackedBaseline } from "./baseline.ts";
import type { Task } from "./tasks.ts";

export interface Queue {
  /** Resolves once all are accepted. Each is then delivered at least once, in any order. */
  send(tasks: readonly Task[], delaySeconds: number): Promise<void>;
}

/** What cannot be read is an error in a snapshot, never an exception. */
export interface ScopeSource {
  listAccounts(): Promise<Listing>;
  listAccountScopes(account: string): Promise<Listing>;
  listSubscriptionScopes(): Promise<Listing>;
  collectScope(scope: string): Promise<Snapshot>;
}

export interface LogEntry {
  /** An `error` needs a person, and should raise an alarm. */
  readonly level: "info" | "warn" | "error";
  readonly event: string;
  readonly [field: string]: unknown;
}

export interface FleetPorts {
  readonly queue: Queue;
  readonly state: StateStore;
  /** Where the baseline comes from. It is asked once for each round and rescan; workers use the stored copy. */
  baseline(): Promise<PackedBaseline>;
  /** Reads the Terraform state that the baseline names by URL. */
  readonly remote?: RemoteReader;
  clouds(selection: ScopeSelection): ScopeSource;
  destinations(settings: NotifySettings | undefined): Promise<Destinations>;
  /** Opens, updates and closes the pull requests of the scopes that are complete. Only a repository's baseline has it. */
  readonly openPulls?: (estate: Estate & { readonly now: Date }) => Promise<PullResults>;
  readonly log: (entry: LogEntry) => void;
  readonly now: () => Date;
  /** Where alerts say that the full report is. */
  readonly reportLocation?: string;
}
