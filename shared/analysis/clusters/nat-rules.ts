// The rules that a profile assigns to a cluster's NAT gateway, and what their firewall should then admit.

import { referencePeer } from "../../baseline/model/peers.ts";
import { isNamed } from "../../baseline/model/profile.ts";
import type { Firewall } from "../../model/firewall.ts";
import { escapeGlob, type Match } from "../../model/match.ts";
import { Policy } from "../../model/policy.ts";
import { shareNetwork } from "../../model/resource.ts";
import type { Rule, RulePeer } from "../../model/rule.ts";
import { firstNonEmpty } from "../../util/collections.ts";
import type { ReferenceIndex } from "../reference-index.ts";
import { Resolver } from "../resolve.ts";
import { type Cluster, clusterNames } from "./clusters.ts";

export interface ProfileNatRules {
  /** The gateway, as a baseline would name it. */
  readonly peer: RulePeer;
  /** The assigned rules, as they are written. */
  readonly rules: readonly Rule[];
  /** The firewall's ingress, were the gateway the source of those rules. */
  readonly intended: Policy;
}

/** The gateway that serves the cluster's network and carries its tag, or does either, or else has its firewall's name. */
function findGateway({ profile, name }: Cluster, firewall: Firewall, references: ReferenceIndex): RulePeer {
  const near = references.natGateways().all.filter(({ scope }) => scope === firewall.scope);
  const serving = near.filter((gateway) => shareNetwork(gateway, firewall));
  const tagged = near.filter(({ tags }) => name && clusterNames(profile, tags).includes(name));
  const namesakes = near.filter((gateway) => gateway.name.toLowerCase() === firewall.name.toLowerCase());
  const both = tagged.filter((gateway) => serving.includes(gateway));
  const gateways = firstNonEmpty(both, serving, tagged, namesakes);
  const matches: Match[] = gateways.length > 0 ? [{ id: gateways.map(({ id }) => escapeGlob(id)) }] : [];
  // Named after the cluster, so that a finding keeps its id while the gateway is rebuilt or unread.
  const text = `nat:${name || firewall.name}`;
  return new Resolver(references, firewall).resolve(referencePeer(text, { kind: "nat", matches, union: true }));
}

export function findProfileNatRules(
  clusters: readonly Cluster[],
  references: ReferenceIndex,
): Map<Firewall, ProfileNatRules> {
  const found = new Map<Firewall, ProfileNatRules>();
  for (const cluster of clusters.filter(({ profile }) => profile.natRules.length > 0)) {
    for (const firewall of cluster.firewalls) {
      const all = firewall.ingress.rules;
      const rules = all.filter(({ action, name }) => action === "allow" && isNamed(name, cluster.profile.natRules));
      if (rules.length === 0) continue;
      const peer = findGateway(cluster, firewall, references);
      const intended = new Policy(all.map((rule) => (rules.includes(rule) ? { ...rule, remote: [peer] } : rule)));
      found.set(firewall, { peer, rules, intended });
    }
  }
  return found;
}
