import type { CheckedResource, Context } from "../analysis/context.ts";
import type { CheckId, Finding, Severity, Witness } from "../model/report.ts";
import type { Resource } from "../model/resource.ts";
import type { Direction, Party, Rule } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import type { Portion } from "../paths/reach.ts";
import type { Place } from "../util/errors.ts";

/** What a check has to say. */
export interface Verdict extends Partial<Pick<Finding, "notes" | "history" | "candidates">> {
  readonly severity: Severity;
  readonly summary: string;
  readonly remedy: string;
  /** The sources to admit in place of the wrong ones, where those can be told. */
  readonly sources?: readonly string[];
  /** Left out, it is an example packet of the traffic. */
  readonly witness?: Witness;
  /** The rules behind it, live and declared. */
  readonly rules: readonly Rule[];
  /** The traffic by reach, the portion with the highest grade first. Left out, it is the traffic that was judged. */
  readonly portions?: readonly Portion[];
}

/** Traffic that is a controller's doing. It is listed as accepted. */
export interface ManagedShare {
  readonly reason: string;
  readonly traffic: PacketSet;
}

/**
 * A finding in the making. Exceptions and more specific checks take their share of its traffic first,
 * and only then is it put into words, so that the words are about what is left.
 */
export interface Lead {
  readonly about: CheckedResource;
  readonly direction: Direction;
  readonly cause?: string;
  /** Left out for a finding that is not about packets. */
  readonly traffic?: PacketSet;
  /** What would have been part of it, were it not a controller's. */
  readonly managed?: readonly ManagedShare[];
  /** Names for the groups in its traffic, where the resource's own rules may not spell them. Each is one peer. */
  readonly parties?: readonly Party[];
  /** What it takes from the checks that it claims from, where that is more than its traffic. */
  readonly claim?: PacketSet;
  /** Gives nothing when what is left does not amount to a finding. */
  judge(traffic: PacketSet): Verdict | undefined;
}

export interface Check {
  readonly id: CheckId;
  /** When it fires, for the manual and for help. */
  readonly summary: string;
  /** How it is graded, in words. */
  readonly grading: string;
  /** Whether it can be judged from the desired state alone. */
  readonly lints: boolean;
  /** One cause, one finding: these report only the traffic that this check leaves. */
  readonly claimsFrom?: readonly CheckId[];
  run(context: Context): Lead[];
}

export function resourceOf({ about }: Lead): Resource & { readonly place?: Place } {
  return "firewall" in about ? about.firewall : about;
}
