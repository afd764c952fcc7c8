// Resolves the flows of a cluster's profile.

import type { Cluster } from "../../analysis/clusters/clusters.ts";
import { findRoleMembers } from "../../analysis/clusters/roles.ts";
import { isNamed, type RoleFlow } from "../../baseline/model/profile.ts";
import { escapeGlob } from "../../model/match.ts";
import { endpointsOf, type Rule } from "../../model/rule.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { membersOf } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { present, unique } from "../../util/collections.ts";
import { type FlowTools, flowTitle } from "./declared-flow.ts";
import { toGroupPeer } from "./host-index.ts";
import { hostAt } from "./hosts.ts";
import { type FlowMember, hostsIn, type ResolvedFlow } from "./resolved-flow.ts";

function membersIn(cluster: Cluster, role: string, { hostIndex, references }: FlowTools): FlowMember[] {
  const { groups, applicationGroups, interfaces } = findRoleMembers(cluster, role);
  const found = references.applicationGroups;
  const asgs = applicationGroups.flatMap(({ id = "" }) => {
    const all = found().find({ id: [escapeGlob(id)] });
    return all.find(({ scope }) => scope === cluster.scope.id) ?? all;
  });
  const counted = Ranges.union(asgs.map(({ id }) => membersOf(id)));
  const map = hostIndex.mapOf(cluster.scope);
  const ends = interfaces.filter(({ attached }) => attached).flatMap((each) => map.endsOf(each));
  const others = ends.filter(({ peers }) => !peers.overlaps(counted));
  const byTags = hostIndex.byFirewall(others.map(hostAt)).map(({ about, hosts }): FlowMember => {
    const peer = about && "firewall" in about ? toGroupPeer(about.firewall) : undefined;
    return { about, hosts: hosts.map((host) => ({ ...host, peer })) };
  });
  return [...[...groups, ...asgs].map(hostIndex.membersOf), ...byTags];
}

/** The rules of the destinations' own groups that admit every protocol from the sources' own. */
function roleToRoleRules(sources: readonly FlowMember[], destinations: readonly FlowMember[]): Set<Rule> {
  const senders = endpointsOf(present(hostsIn(sources).map(({ peer }) => peer)));
  const fits = ({ action, services, remote }: Rule): boolean =>
    action === "allow" &&
    services.some(({ protocol }) => protocol === "all") &&
    remote.some(({ endpoints }) => senders.overlaps(endpoints) && !endpoints.overlaps(ADDRESSES));
  const groups = destinations.flatMap(({ about }) => (about && "firewall" in about ? about.firewall : []));
  return new Set(groups.flatMap(({ ingress }) => ingress.rules.filter(fits)));
}

function applies({ ifRule }: RoleFlow, { firewalls }: Cluster): boolean {
  return (
    !ifRule ||
    firewalls.some(({ ingress, egress }) =>
      [...ingress.rules, ...egress.rules].some(({ name }) => isNamed(name, ifRule)),
    )
  );
}

export function resolveProfileFlows(cluster: Cluster, tools: FlowTools): ResolvedFlow[] {
  const inRole = memoise((role: string) => membersIn(cluster, role, tools));
  const flows = cluster.profile.flows.filter((flow) => applies(flow, cluster));
  return flows.flatMap((flow): ResolvedFlow[] => {
    const [sources, destinations] = [unique(flow.from.flatMap(inRole)), unique(flow.to.flatMap(inRole))];
    if (sources.length === 0 || destinations.length === 0) return [];
    const cause = `${cluster.profileName}: ${flowTitle(flow, flow.from, flow.to)}`;
    const mode = flow.openedBy && { ...flow.openedBy, rules: roleToRoleRules(sources, destinations) };
    return [{ ...flow, sources, destinations, cause, mode, author: `The ${cluster.profileName} profile` }];
  });
}
