import { globMatches, type Match } from "../../model/match.ts";
import type { Severity } from "../../model/report.ts";
import type { Place } from "../../util/errors.ts";
import type { NamedService } from "./exposure.ts";
import type { FlowIntent } from "./flow.ts";

/** How to recognise the hosts that play one part in a cluster. */
export interface Role {
  /** The members of these security groups. */
  readonly groups?: readonly Match[];
  /** The members of the application security groups with these names, in the rules of the cluster's NSGs. */
  readonly asgs?: readonly string[];
  readonly interfaces?: readonly Match[];
}

/** A setting of the cluster's tool that opens a forbidden flow, with one all-protocol rule from role to role. */
export interface KnownMode {
  readonly name: string;
  readonly severity: Severity;
}

export interface RoleFlow extends FlowIntent {
  readonly from: readonly string[];
  readonly to: readonly string[];
  /** The flow applies only to a cluster that has a rule with one of these names. */
  readonly ifRule?: readonly string[];
  readonly openedBy?: KnownMode;
  /** A built-in profile's flows have none. */
  readonly place?: Place;
}

/** The firewall requirements of one kind of cluster. */
export interface Profile {
  /** The tags that name a resource's cluster: by their value or, for a key that ends in `*`, by the rest of the key. */
  readonly clusterTags?: readonly string[];
  readonly roles: Readonly<Record<string, Role>>;
  readonly flows: readonly RoleFlow[];
  readonly sensitivePorts: readonly (NamedService & { readonly roles: readonly string[] })[];
  /** The names of the rules that are meant for the cluster's NAT gateway. */
  readonly natRules: readonly string[];
}

/** A baseline's own profile, or a built-in one switched on or off. */
export interface ProfileSetting {
  readonly name: string;
  readonly profile: Profile | "on" | "off";
}

/** Rules and application security groups have names on Azure only, where case does not matter. */
export function isNamed(name: string | undefined, globs: readonly string[]): boolean {
  return name !== undefined && globs.some((glob) => globMatches(glob.toLowerCase(), name.toLowerCase()));
}

export const BUILT_IN_NAMES = ["kops-aws", "kops-azure", "talos"] as const;
