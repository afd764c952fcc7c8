// Finds the balancers that a controller's rule serves.

import type { BalancerLink } from "../../baseline/model/controller.ts";
import type { Balancer, Forward, Frontend } from "../../model/balancer.ts";
import type { Scope } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Tags } from "../../model/resource.ts";
import { endpointsOf, type Rule } from "../../model/rule.ts";
import { PUBLIC } from "../../packets/address.ts";
import { GROUPS } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { hasPorts } from "../../packets/service.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { groupBy, groupByEach, present, unique } from "../../util/collections.ts";

export interface ServedBalancers {
  /** The tags of the balancers, or on Azure of the front ends, that the rule serves. */
  readonly tags: readonly Tags[];
  /** True if the rule serves no balancer, and enough was read to be sure of that. */
  readonly gone: boolean;
  /** The balancer's name, where the rule gives it. */
  readonly name?: string;
}

function toServed(found: readonly { readonly tags: Tags }[], certain: boolean, name?: string): ServedBalancers {
  return { tags: found.map(({ tags }) => tags), gone: certain && found.length === 0, name };
}

function targetPorts({ listeners = [] }: Balancer): Ranges {
  const targets = listeners.flatMap(({ forwards }) => forwards.flatMap(({ group }) => group.targets ?? []));
  const ports = unique(targets.flatMap(({ port, healthPort }) => present([port, healthPort])));
  return Ranges.union(ports.map((port) => Ranges.inclusive(port)));
}

/** A target group that is empty for the moment does not show its ports. */
function showsAllPorts({ listeners }: Balancer): boolean {
  const hasTargets = ({ group }: Forward): boolean => Boolean(group.targets?.length);
  return listeners?.every(({ incomplete, forwards }) => !incomplete && forwards.every(hasTargets)) ?? false;
}

export class BalancerFinder {
  readonly #scope: Scope;

  readonly #byName = lazy(() => groupBy(this.#scope.topology.balancers, ({ name }) => name));
  readonly #byGroup = lazy(() => groupByEach(this.#scope.topology.balancers, ({ firewalls }) => firewalls));
  /** The groups of this account, and the networks in which other accounts have some. */
  readonly #accounts = lazy(() => {
    const { id, firewalls } = this.#scope;
    const foreign = firewalls.filter(({ scope }) => scope !== id);
    return {
      groups: new Set(firewalls.filter(({ scope }) => scope === id).map((each) => each.id)),
      sharedNetworks: new Set(foreign.flatMap(({ networks }) => networks.map((each) => each.id))),
    };
  });
  readonly #targetPorts = memoise(targetPorts);
  readonly #withTargetGroups = lazy(() => this.#scope.topology.balancers.filter(({ type }) => type !== "classic"));
  readonly #allPortsShown = lazy(() => this.#withTargetGroups().every(showsAllPorts));
  readonly #frontends = lazy((): Frontend[] => {
    const listeners = this.#scope.topology.balancers.flatMap((balancer) => balancer.listeners ?? []);
    return unique(present(listeners.map(({ frontend }) => frontend)));
  });

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  find({ by, listing }: BalancerLink, rule: Rule, firewall: Firewall): ServedBalancers {
    // The balancers of another account in a shared VPC are not in this scope's list.
    const listed = this.#scope.listed.has(listing) && firewall.scope === this.#scope.id;
    switch (by) {
      case "description": {
        const name = rule.description?.split("=").at(-1)?.trim() ?? "";
        return toServed(this.#byName().get(name) ?? [], listed, name);
      }
      case "source":
        return this.#findByGroup(rule.remote[0]?.id ?? "", rule.remote[0]?.text ?? "", listed);
      case "firewall":
        return this.#findByGroup(firewall.id, firewall.name, listed);
      case "ports":
        return this.#findByPorts(rule, listed && !this.#mayServeOthers(rule, firewall));
      case "destination":
        return this.#findByFrontend(rule, listed);
    }
  }

  #findByGroup(groupId: string, groupName: string, listed: boolean): ServedBalancers {
    const name = /k8s-elb-(.+)/.exec(groupName)?.[1];
    return toServed(this.#byGroup().get(groupId) ?? this.#byName().get(name ?? "") ?? [], listed, name);
  }

  /** A TargetGroupBinding may be for a balancer in another account or region, which this scope does not list. */
  #mayServeOthers({ remote }: Rule, { networks }: Firewall): boolean {
    const { groups, sharedNetworks } = this.#accounts();
    const groupId = remote.find(({ endpoints }) => endpoints.overlaps(GROUPS))?.id;
    if (groupId !== undefined) return !groups.has(groupId);
    // Balancers send from private addresses, so a public range is a client's and tells nothing.
    const sources = endpointsOf(remote);
    if (sources.overlaps(PUBLIC)) return false;
    if (networks.some(({ id }) => sharedNetworks.has(id))) return true;
    const own = Ranges.union(present(networks.map(({ id }) => this.#scope.topology.networks.get(id)?.ranges)));
    return !own.isEmpty() && !own.overlaps(sources);
  }

  #findByPorts({ services, remote }: Rule, listed: boolean): ServedBalancers {
    const holders = this.#byGroup().get(remote[0]?.id ?? "");
    const isTargeted = (balancer: Balancer): boolean =>
      services.some(({ protocol, ports }) => !hasPorts(protocol) || ports.overlaps(this.#targetPorts(balancer)));
    const found = (holders ?? this.#withTargetGroups()).filter(isTargeted);
    return toServed(found.length > 0 ? found : (holders ?? []), listed && this.#allPortsShown());
  }

  /** A private destination may be a node's address, which says nothing of any front end. */
  #findByFrontend({ local = [] }: Rule, listed: boolean): ServedBalancers {
    const destinations = endpointsOf(local);
    const frontends = this.#frontends();
    const found = frontends.filter(({ address }) => address?.overlaps(destinations));
    const isPublic = !destinations.isEmpty() && PUBLIC.covers(destinations);
    return toServed(found, listed && isPublic && frontends.every(({ address }) => address));
  }
}
