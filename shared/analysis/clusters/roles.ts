import { isNamed } from "../../baseline/model/profile.ts";
import { cloudOf } from "../../model/cloud.ts";
import { asResource } from "../../model/estate.ts";
import { type Firewall, groupsNamedBy } from "../../model/firewall.ts";
import { type Match, matches } from "../../model/match.ts";
import type { NetworkInterface } from "../../model/network.ts";
import type { RulePeer } from "../../model/rule.ts";
import { unique, uniqueBy } from "../../util/collections.ts";
import type { Cluster } from "./clusters.ts";

export interface RoleMembers {
  readonly groups: readonly Firewall[];
  readonly applicationGroups: readonly RulePeer[];
  /** Only the interfaces that are in none of `groups`. */
  readonly interfaces: readonly NetworkInterface[];
}

/** A cluster has many interfaces, and most can be ruled out by a tag that they lack. */
function matchInterfaces({ interfaces, scope }: Cluster, match: Match, groups: Set<string>): NetworkInterface[] {
  const keys = cloudOf(scope.id)?.caseSensitive ? Object.keys(match.tags ?? {}) : [];
  return interfaces.filter(
    (each) =>
      keys.every((key) => each.tags.has(key)) &&
      !each.firewalls.some((id) => groups.has(id)) &&
      matches(match, asResource(each, scope)),
  );
}

export function findRoleMembers(cluster: Cluster, roleName: string): RoleMembers {
  const { profile, firewalls } = cluster;
  const { groups: wanted = [], asgs = [], interfaces = [] } = profile.roles[roleName] ?? {};
  const groups = firewalls.filter((firewall) => wanted.some((match) => matches(match, firewall)));
  const ids = new Set(groups.map(({ id }) => id));
  const named = asgs.length > 0 ? firewalls.flatMap((firewall) => groupsNamedBy(firewall, "both")) : [];
  return {
    groups,
    applicationGroups: uniqueBy(named, ({ id }) => id).filter(({ text }) => isNamed(text.replace(/^asg:/i, ""), asgs)),
    interfaces: unique(interfaces.flatMap((match) => matchInterfaces(cluster, match, ids))),
  };
}
