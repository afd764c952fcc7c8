// What a finding asks of the code, before any file is looked at.

import type { Subject } from "../analysis/subjects.ts";
import type { SpelledRule } from "../baseline/formats/yaml/write.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import type { ServicePromise } from "../baseline/model/service-allowlist.ts";
import type { Judgement } from "../checks/run.ts";
import type { NatGateway } from "../model/estate.ts";
import type { Direction, Party, Rule } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";

/** Other sources in the place of one that a declared rule names, or beside it. */
export interface Swap {
  readonly kind: "swap";
  readonly subject: Subject;
  /** The baseline path that declares the rule. */
  readonly source: string;
  readonly rule: Rule;
  readonly party: Party;
  /** Addresses, blocks or a service tag. Unknown where only a scan could tell a gateway's addresses. */
  readonly sources: readonly string[] | undefined;
  /** Set where the sources are a gateway's, and a reference is better than its addresses. */
  readonly nat?: { readonly gateways: readonly NatGateway[]; readonly text?: string };
  /** The party stays. */
  readonly keeps?: boolean;
  /** The rule is left with no source, and has to go. */
  readonly empties?: boolean;
  /** The value is wrong whatever uses it, as a stale address is. `0.0.0.0/0` may be right for a route. */
  readonly everywhere?: boolean;
}

export interface Adoption {
  readonly kind: "adopt";
  readonly entry: DesiredFirewall;
  readonly direction: Direction;
  readonly rules: readonly SpelledRule[];
}

export interface Preservation {
  readonly kind: "preserve";
  readonly service: ServicePromise;
}

export type Change = Swap | Adoption | Preservation;

export interface Wish {
  readonly judgement: Judgement;
  /** Findings with one cause share a pull request. It names the branch, so it must never change. */
  readonly cause: string;
  readonly title: string;
  readonly changes: readonly Change[];
  /** The part of the finding that must be gone. */
  readonly resolves: PacketSet;
  /** All that the firewall may stop admitting, all that it may start to admit, and what it must admit afterwards. */
  readonly loses: PacketSet;
  readonly gains: PacketSet;
  readonly needs: PacketSet;
  /** An exchange of addresses that is right even for a firewall that was not read. */
  readonly exchange?: { readonly old: Ranges; readonly current: Ranges };
  /** The traffic before and after in words, where no rule of the code changes. */
  readonly effect?: { readonly before: string; readonly after: string };
  /** Sentences on what the proof cannot show. */
  readonly limits: readonly string[];
}

/** A clause that completes "No safe edit: …". */
export type Reason = string;
