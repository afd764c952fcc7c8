import type { CheckedResource } from "../../analysis/context.ts";
import type { FlowIntent } from "../../baseline/model/flow.ts";
import type { KnownMode } from "../../baseline/model/profile.ts";
import type { Rule } from "../../model/rule.ts";
import type { Place } from "../../util/errors.ts";
import type { Host } from "./hosts.ts";

/** One group, or some addresses, at one end of a flow. */
export interface FlowMember {
  /** What a finding about these hosts is about. Addresses outside the estate have nothing. */
  readonly about?: CheckedResource;
  readonly hosts: readonly Host[];
}

/** A flow with its ends resolved, in one network. */
export interface ResolvedFlow extends FlowIntent {
  /** The same from scan to scan, and different from flow to flow. */
  readonly cause: string;
  /** Who asks for it: "The baseline" or "The kops-aws profile". */
  readonly author: string;
  readonly place?: Place;
  readonly sources: readonly FlowMember[];
  readonly destinations: readonly FlowMember[];
  /** A known mode, with the rules that look like its own. */
  readonly mode?: KnownMode & { readonly rules: ReadonlySet<Rule> };
}

export function hostsIn(members: readonly FlowMember[]): Host[] {
  return members.flatMap(({ hosts }) => hosts);
}
