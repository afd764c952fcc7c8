// Turns the flows of a cluster's profile into trials.

import type { Cluster } from "../../analysis/clusters/clusters.ts";
import { castOf } from "../../analysis/clusters/roles.ts";
import { isNamed, type RoleFlow } from "../../baseline/model/profile.ts";
import { exactly } from "../../model/match.ts";
import { endpointsOf, type Rule } from "../../model/rule.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { memoise } from "../../util/cache.ts";
import { groupBy, present, unique } from "../../util/collections.ts";
import { partyFor } from "./census.ts";
import { type Tools, titleOf } from "./declared.ts";
import { hostsIn, type Member, type Trial } from "./trial.ts";

function membersIn(cluster: Cluster, role: string, { census, references }: Tools): Member[] {
  const { groups, applicationGroups, interfaces } = castOf(cluster, role);
  const found = references.applicationGroups;
  const asgs = applicationGroups.flatMap(({ id = "" }) => {
    const all = found().find({ id: [exactly(id)] });
    return all.find(({ scope }) => scope === cluster.scope.id) ?? all;
  });
  const counted = new Set(asgs.map(({ id }) => id));
  const attached = interfaces.filter((each) => each.attached);
  const others = census
    .crowdsOf(cluster.scope, attached)
    .filter((crowd) => !crowd.groups.some((id) => counted.has(id)));
  const byTags = [...groupBy(others, (crowd) => census.aboutCrowd(crowd))].map(([about, crowds]): Member => {
    const party = "firewall" in about ? partyFor(about.firewall) : undefined;
    return { about, hosts: crowds.map(({ hosts }) => ({ ...hosts, party })) };
  });
  return [...[...groups, ...asgs].map(census.membersOf), ...byTags];
}

/** The rules of the destinations' own groups that admit every protocol from the sources' own. */
function roleToRoleRules(sources: readonly Member[], destinations: readonly Member[]): Set<Rule> {
  const senders = endpointsOf(present(hostsIn(sources).map(({ party }) => party)));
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

export function trialsOf(cluster: Cluster, tools: Tools): Trial[] {
  const playing = memoise((role: string) => membersIn(cluster, role, tools));
  const flows = cluster.profile.flows.filter((flow) => applies(flow, cluster));
  return flows.flatMap((flow): Trial[] => {
    const [sources, destinations] = [unique(flow.from.flatMap(playing)), unique(flow.to.flatMap(playing))];
    if (sources.length === 0 || destinations.length === 0) return [];
    const cause = `${cluster.profileName}: ${titleOf(flow, flow.from, flow.to)}`;
    const mode = flow.openedBy && { ...flow.openedBy, rules: roleToRoleRules(sources, destinations) };
    return [{ ...flow, sources, destinations, cause, mode, author: `The ${cluster.profileName} profile` }];
  });
}
