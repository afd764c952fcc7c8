import type { CheckContext, CheckedResource } from "../analysis/context.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { matches } from "../model/match.ts";
import type { CheckId, Finding, Severity, Witness } from "../model/report.ts";
import type { Resource } from "../model/resource.ts";
import type { Direction, Rule, RulePeer } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import type { Endpoint } from "../paths/endpoint.ts";
import type { ReachPortion } from "../paths/reach.ts";
import type { Place } from "../util/errors.ts";

/** A check's description of one finding. */
export interface FindingDetails
  extends Partial<Pick<Finding, "title" | "notes" | "drift" | "history" | "gateway" | "partner" | "candidates">> {
  /** For an unresolved reference: a resource that was read matches it, though that gives it no single value. */
  readonly hasMatch?: boolean;
  readonly severity: Severity;
  readonly summary: string;
  readonly remedy: string;
  /** The sources to admit in place of the wrong ones, where they are known. */
  readonly sources?: readonly string[];
  /** Defaults to an example packet of the traffic. */
  readonly witness?: Witness;
  /** The services that this firewall cannot filter, as behind a proxy or an AlwaysAllow. No command closes them here. */
  readonly forwarded?: PacketSet;
  /** Every endpoint that the finding is about. It is called only for a finding that is reported. */
  readonly hosts?: () => readonly Endpoint[];
  /** For a required flow, the part that firewalls refuse. An edit must not add to it, even if there is no route yet. */
  readonly refused?: () => PacketSet;
  /** The live and declared rules that cause the finding. */
  readonly rules: readonly Rule[];
  /** The traffic split by reach, most severe first. Defaults to the traffic given to `describe`. */
  readonly portions?: readonly ReachPortion[];
}

/** Traffic that a controller's rules decide. The report lists it as accepted. */
export interface ManagedTraffic {
  readonly reason: string;
  readonly traffic: PacketSet;
}

/**
 * A possible finding. Exceptions and more specific checks take their part of its traffic first,
 * so that `describe` words only what is left.
 */
export interface Candidate {
  readonly about: CheckedResource;
  readonly direction: Direction;
  readonly cause?: string;
  /** The key of its root cause. The report makes one finding of the candidates that share one. */
  readonly root?: string;
  /** Left out for a finding that is not about packets. */
  readonly traffic?: PacketSet;
  /** Traffic left out of `traffic` because a controller manages it. */
  readonly managed?: readonly ManagedTraffic[];
  /** Names for the groups in the traffic, one group each, as the resource's own rules may not name them. */
  readonly peers?: readonly RulePeer[];
  /** The traffic taken from the checks in `claimsFrom`. Defaults to `traffic`. */
  readonly claim?: PacketSet;
  /** Returns undefined when the remaining traffic does not amount to a finding. */
  describe(traffic: PacketSet): FindingDetails | undefined;
}

export interface Check {
  readonly id: CheckId;
  /** When the check fires, for the manual and for help. */
  readonly summary: string;
  /** How severity is chosen, in words. */
  readonly grading: string;
  /** Whether the check needs only the baseline, and so runs in `lint` too. */
  readonly lints: boolean;
  /** Whether it compares a firewall with the baseline, and so also reports on a prefix list that groups use. */
  readonly compares?: true;
  /** Checks that report only the traffic that this one leaves, so that one cause gives one finding. */
  readonly claimsFrom?: readonly CheckId[];
  run(context: CheckContext): Candidate[];
}

export function resourceOf({ about }: Pick<Candidate, "about">): Resource & { readonly place?: Place } {
  return "firewall" in about ? about.firewall : about;
}

export function unionTraffic(parts: readonly { readonly traffic: PacketSet }[]): PacketSet {
  return PacketSet.union(parts.map(({ traffic }) => traffic));
}

/** The severity that the baseline sets for a check on a resource. The first setting that fits wins. */
export function severityOverride({ checks }: Baseline, id: CheckId, resource: Resource): Severity | "off" | undefined {
  return checks.find(({ check, match }) => check === id && matches(match, resource))?.severity;
}
