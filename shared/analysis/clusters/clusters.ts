// Finds the clusters that the profiles describe.

import type { Baseline } from "../../baseline/model/baseline.ts";
import type { Profile } from "../../baseline/model/profile.ts";
import type { Scope } from "../../model/estate.ts";
import { type Firewall, grantsAccess } from "../../model/firewall.ts";
import type { NetworkInterface } from "../../model/network.ts";
import type { Tags } from "../../model/resource.ts";
import { unique } from "../../util/collections.ts";
import type { MatchedEstate } from "../match-estate.ts";
import { KOPS_AWS, KOPS_AZURE } from "./kops.ts";

/** The resources that one profile recognises under one cluster name, in one network. */
export interface Cluster {
  readonly profileName: string;
  readonly profile: Profile;
  /** Empty where the profile has no `clusterTags`. */
  readonly name: string;
  readonly scope: Scope;
  readonly network: string | undefined;
  readonly firewalls: Firewall[];
  readonly interfaces: NetworkInterface[];
}

const BUILT_IN: ReadonlyMap<string, Profile> = new Map([
  ["kops-aws", KOPS_AWS],
  ["kops-azure", KOPS_AZURE],
]);

/** The last setting for a name wins, and a baseline's own profile replaces a built-in one of that name. */
function activeProfiles({ profiles: settings }: Baseline): Map<string, Profile> {
  const profiles = new Map(BUILT_IN);
  for (const { name, profile } of settings) {
    const chosen = profile === "on" ? BUILT_IN.get(name) : profile;
    if (typeof chosen === "object") profiles.set(name, chosen);
    else profiles.delete(name);
  }
  return profiles;
}

/** The clusters that a resource with these tags belongs to. A shared one can belong to several. */
export function clusterNames({ clusterTags }: Profile, tags: Tags): string[] {
  if (!clusterTags) return [""];
  const names: string[] = [];
  for (const [key, value] of tags) {
    for (const wanted of clusterTags) {
      const isPrefix = wanted.endsWith("*");
      const stem = isPrefix ? wanted.slice(0, -1) : wanted;
      const fits =
        (isPrefix ? key.length >= stem.length : key.length === stem.length) &&
        key.toLowerCase().startsWith(stem.toLowerCase());
      if (fits) names.push(isPrefix ? key.slice(stem.length) : value);
    }
  }
  return names.length > 1 ? unique(names) : names;
}

export function findClusters(
  { firewallContexts, scopes }: Pick<MatchedEstate, "firewallContexts" | "scopes">,
  baseline: Baseline,
): Cluster[] {
  return [...activeProfiles(baseline)].flatMap(([profileName, profile]) => {
    const clusters = new Map<string, Cluster>();
    const join = (scope: Scope, network: string | undefined, tags: Tags): Cluster[] =>
      clusterNames(profile, tags).map((name) => {
        const key = `${network ?? scope.id}\0${name}`;
        if (!clusters.has(key))
          clusters.set(key, { profileName, profile, name, scope, network, firewalls: [], interfaces: [] });
        return clusters.get(key) as Cluster;
      });
    for (const { firewall, scope } of firewallContexts.filter((each) => grantsAccess(each.firewall))) {
      for (const cluster of join(scope, firewall.networks[0]?.id, firewall.tags)) cluster.firewalls.push(firewall);
    }
    for (const scope of Object.values(profile.roles).some(({ interfaces }) => interfaces) ? scopes : []) {
      for (const each of scope.topology.interfaces) {
        for (const cluster of join(scope, each.network, each.tags)) cluster.interfaces.push(each);
      }
    }
    return [...clusters.values()];
  });
}
