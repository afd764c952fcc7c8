// The rules that a profile assigns to a cluster's NAT gateway, and what their firewall should then admit.

import { isNamed } from "../../baseline/model/profile.ts";
import type { Firewall } from "../../model/firewall.ts";
import { exactly, type Match } from "../../model/match.ts";
import { Policy } from "../../model/policy.ts";
import { shareNetwork } from "../../model/resource.ts";
import type { Party, Rule } from "../../model/rule.ts";
import { Ranges } from "../../packets/ranges.ts";
import type { Directory } from "../directory.ts";
import { Resolver } from "../resolve.ts";
import { type Cluster, clusterNames } from "./clusters.ts";

export interface NatRules {
  /** The gateway, as a baseline would name it. */
  readonly party: Party;
  /** As they are written. */
  readonly rules: readonly Rule[];
  /** The firewall's ingress, were the gateway the source of those rules. */
  readonly intended: Policy;
}

/** The gateway that serves the cluster's network and carries its tag, or does either, or else has its firewall's name. */
function gatewayOf({ profile, name }: Cluster, firewall: Firewall, directory: Directory): Party {
  const near = directory.natGateways().all.filter(({ scope }) => scope === firewall.scope);
  const serving = near.filter((gateway) => shareNetwork(gateway, firewall));
  const tagged = near.filter(({ tags }) => name && clusterNames(profile, tags).includes(name));
  const namesakes = near.filter((gateway) => gateway.name.toLowerCase() === firewall.name.toLowerCase());
  const tiers = [tagged.filter((gateway) => serving.includes(gateway)), serving, tagged, namesakes];
  const gateways = tiers.find((tier) => tier.length > 0) ?? [];
  const matches: Match[] = gateways.length > 0 ? [{ id: gateways.map(({ id }) => exactly(id)) }] : [];
  // Named after the cluster, so that a finding keeps its id while the gateway is rebuilt or unread.
  const text = `nat:${name || firewall.name}`;
  const reference = { kind: "nat", matches, union: true } as const;
  return new Resolver(directory, firewall).resolve({ text, endpoints: Ranges.NONE, reference });
}

export function natRulesOf(clusters: readonly Cluster[], directory: Directory): Map<Firewall, NatRules> {
  const found = new Map<Firewall, NatRules>();
  for (const cluster of clusters.filter(({ profile }) => profile.natRules.length > 0)) {
    for (const firewall of cluster.firewalls) {
      const all = firewall.ingress.rules;
      const rules = all.filter(({ action, name }) => action === "allow" && isNamed(name, cluster.profile.natRules));
      if (rules.length === 0) continue;
      const party = gatewayOf(cluster, firewall, directory);
      const intended = new Policy(all.map((rule) => (rules.includes(rule) ? { ...rule, remote: [party] } : rule)));
      found.set(firewall, { party, rules, intended });
    }
  }
  return found;
}
