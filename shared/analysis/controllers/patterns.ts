// Whether a rule has the name and the shape of a controller's.

import type { Controller, RulePattern } from "../../baseline/model/controller.ts";
import type { Scope } from "../../model/estate.ts";
import { subnetsBehind } from "../../model/guarded.ts";
import { globMatches } from "../../model/match.ts";
import type { Rule, RulePeer } from "../../model/rule.ts";
import { Ranges } from "../../packets/ranges.ts";
import type { Service } from "../../packets/service.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { byId, present } from "../../util/collections.ts";
import { type FirewallInScope, weighEvidence } from "./evidence.ts";

const firewallsById = memoiseWeak((scope: Scope) => byId(scope.firewalls));

function matchesAny(globs: readonly string[] | undefined, text: string | undefined): boolean {
  if (!globs || !text) return !globs;
  return globs.some((glob) => globMatches(glob, text.toLowerCase()));
}

function liesWithin(
  within: RulePattern["within"],
  { id = "", endpoints }: RulePeer,
  controller: Controller,
  site: FirewallInScope,
): boolean {
  const { firewall, scope } = site;
  if (!within) return true;
  if (within === "sibling-groups") {
    const sibling = firewallsById(scope).get(id);
    return sibling !== undefined && weighEvidence(controller, { ...site, firewall: sibling }) === "shown";
  }
  if (endpoints.isEmpty()) return false;
  if (typeof within !== "string") return within.covers(endpoints);
  const holders =
    within === "subnets"
      ? subnetsBehind(firewall, scope)
      : present(firewall.networks.map((network) => scope.topology.networks.get(network.id)));
  return Ranges.union(holders.map(({ ranges }) => ranges)).covers(endpoints);
}

export function matchesPattern(
  pattern: RulePattern,
  rule: Rule,
  controller: Controller,
  site: FirewallInScope,
): boolean {
  const { description, name, direction, action, remote, within, services, exact } = pattern;
  const isCovered = (own: Service): boolean =>
    !services ||
    services.some(
      ({ protocol, ports }) =>
        ["all", own.protocol].includes(protocol) && (exact ? ports.equals(own.ports) : ports.covers(own.ports)),
    );
  return (
    matchesAny(description, rule.description) &&
    matchesAny(name, rule.name) &&
    (!direction || direction === rule.direction) &&
    (!action || action === rule.action) &&
    (!remote || rule.remote.every(({ id, text }) => matchesAny(remote, id === site.firewall.id ? "self" : text))) &&
    rule.services.every(isCovered) &&
    rule.remote.every((peer) => liesWithin(within, peer, controller, site))
  );
}
