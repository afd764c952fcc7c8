// Who plays each role in a cluster.

import { isNamed } from "../../baseline/model/profile.ts";
import { asResource } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import { groupsNamedBy } from "../../model/firewall.ts";
import { type Match, matches } from "../../model/match.ts";
import type { NetworkInterface } from "../../model/network.ts";
import type { Party } from "../../model/rule.ts";
import { unique, uniqueBy } from "../../util/collections.ts";
import type { Cluster } from "./clusters.ts";

export interface Cast {
  readonly groups: readonly Firewall[];
  readonly applicationGroups: readonly Party[];
  /** Those that are in none of `groups`. */
  readonly interfaces: readonly NetworkInterface[];
}

/** A cluster has many interfaces, and most can be ruled out by a tag that they lack. */
function fitting({ interfaces, scope }: Cluster, match: Match, groups: ReadonlySet<string>): NetworkInterface[] {
  const keys = scope.id.startsWith("aws:") ? Object.keys(match.tags ?? {}) : [];
  return interfaces.filter(
    (each) =>
      keys.every((key) => each.tags.has(key)) &&
      !each.firewalls.some((id) => groups.has(id)) &&
      matches(match, asResource(each, scope)),
  );
}

export function castOf(cluster: Cluster, roleName: string): Cast {
  const { profile, firewalls } = cluster;
  const { groups: wanted = [], asgs = [], interfaces = [] } = profile.roles[roleName] ?? {};
  const groups = firewalls.filter((firewall) => wanted.some((match) => matches(match, firewall)));
  const ids = new Set(groups.map(({ id }) => id));
  const named = asgs.length > 0 ? firewalls.flatMap((firewall) => groupsNamedBy(firewall, "both")) : [];
  return {
    groups,
    applicationGroups: uniqueBy(named, ({ id }) => id).filter(({ text }) => isNamed(text.replace(/^asg:/i, ""), asgs)),
    interfaces: unique(interfaces.flatMap((match) => fitting(cluster, match, ids))),
  };
}
