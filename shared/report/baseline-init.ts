// Describes a scanned estate as a baseline that it does not drift from. The rules of controllers are left out.

import type { CheckContext } from "../analysis/context.ts";
import { findManagedRules } from "../analysis/controllers/managed-rules.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { parsePeer } from "../baseline/formats/yaml/peers.ts";
import { type BaselineRule, formatLiteralPeer, writeBaseline } from "../baseline/formats/yaml/write.ts";
import { servicesKey } from "../changes/rule-change.ts";
import { parseScope, UNKNOWN } from "../model/cloud.ts";
import type { NatGateway } from "../model/estate.ts";
import { type Firewall, isGroup, isUntouchedDefault } from "../model/firewall.ts";
import { activeRanges } from "../model/gateway.ts";
import { escapeGlob, type Match } from "../model/match.ts";
import { resourceGroupOf } from "../model/resource.ts";
import { endpointsOf, type Rule, type RulePeer } from "../model/rule.ts";
import { hasEntries } from "../model/service-lists/advice.ts";
import type { Ranges } from "../packets/ranges.ts";
import { groupAlike, unique } from "../util/collections.ts";

/** The plainest match that selects this firewall alone. Names outlive a rebuild, so they come before the id. */
function buildMatch(firewall: Firewall, { references }: CheckContext): Record<string, string> {
  const { account, region } = parseScope(firewall.scope);
  const narrowings = Object.entries({
    name: firewall.name,
    account,
    region,
    network: firewall.networks[0]?.id,
    resourceGroup: resourceGroupOf(firewall.id),
  });
  const countHits = (fields: Record<string, string>): number => {
    const match: Match = Object.fromEntries(Object.entries(fields).map(([field, glob]) => [field, [glob]]));
    return references.firewalls
      .find(match)
      .filter((each) => (firewall.list ? each.kind === firewall.kind : isGroup(each))).length;
  };
  let fields: Record<string, string> = {};
  for (const [field, value] of narrowings) {
    const narrower = { ...fields, [field]: escapeGlob(value ?? "") };
    if (value && value !== UNKNOWN && (field === "name" || countHits(narrower) < countHits(fields))) fields = narrower;
    if (countHits(fields) === 1) return fields;
  }
  return { id: escapeGlob(firewall.id) };
}

/** The first of `forms` that resolves, from this firewall, to exactly `endpoints`. */
function findExactForm(forms: readonly string[], endpoints: Ranges, fw: FirewallContext): string | undefined {
  return forms.find((form) => {
    const peer = fw.ruleContext.resolver.resolve(parsePeer(form));
    return !peer.unresolved && peer.endpoints.equals(endpoints);
  });
}

function formatLivePeer(peer: RulePeer, fw: FirewallContext): string {
  if (!peer.id) return formatLiteralPeer(peer);
  const byId = `${peer.text.split(":")[0]}:${escapeGlob(peer.id)}`;
  return findExactForm([peer.text], peer.endpoints, fw) ?? byId;
}

export function formatNatReference(gateway: NatGateway, fw: FirewallContext): string | undefined {
  const { id, name, scope, subnets } = gateway;
  const names = name === id ? subnets.map((subnet) => subnet.id) : [escapeGlob(name), `${escapeGlob(name)}@${scope}`];
  const forms = [...names, escapeGlob(id)].map((each) => `nat:${each}`);
  return findExactForm(forms, activeRanges(gateway), fw);
}

/** Writes a NAT gateway's full set of addresses as a `nat:` reference, so that the rule follows the gateway. */
function formatRemote(peers: readonly RulePeer[], fw: FirewallContext, { addresses }: CheckContext): string[] {
  const natPeers = peers.filter(
    ({ id, endpoints }) => !id && !endpoints.isEmpty() && addresses.current.covers(endpoints),
  );
  const named = endpointsOf(natPeers);
  const references = (natPeers.length > 0 ? addresses.gateways : []).flatMap((gateway) => {
    const own = activeRanges(gateway);
    const text = !own.isEmpty() && named.covers(own) ? formatNatReference(gateway, fw) : undefined;
    return text ? [{ text, endpoints: own }] : [];
  });
  const replaced = endpointsOf(references);
  const rest = peers.filter((peer) => !natPeers.includes(peer) || !replaced.covers(peer.endpoints));
  return unique([...references.map(({ text }) => text), ...rest.map((peer) => formatLivePeer(peer, fw))]);
}

/** The baseline has no syntax for a first and a last address. */
function withoutRange(peer: RulePeer): readonly RulePeer[] {
  return peer.isRange ? (peer.entries ?? [peer]) : [peer];
}

/** A security group has a rule for each source; a gateway's addresses are recognised only among those with equal ports. */
function mergeByService(rules: readonly Rule[], { firewall }: FirewallContext): readonly Rule[] {
  if (firewall.kind !== "security-group" && (!firewall.list || firewall.ingress.isOrdered)) return rules;
  return groupAlike(rules, servicesKey).map((same) => {
    const descriptions = unique(same.map(({ description }) => description));
    return {
      ...same[0],
      remote: same.flatMap(({ remote }) => remote),
      name: same.length === 1 ? same[0].name : undefined,
      description: descriptions.length === 1 ? descriptions[0] : undefined,
    };
  });
}

/** Live rules in baseline syntax, without the rules that the provider or a controller adds. */
export function toBaselineRules(rules: readonly Rule[], fw: FirewallContext, context: CheckContext): BaselineRule[] {
  const { managed, leftovers } = findManagedRules(fw, context.baseline);
  // A service's default action is a setting, which the baseline must state.
  const isImplied = ({ builtin, optional }: Rule): boolean | undefined => builtin && (!fw.firewall.list || optional);
  const own = rules.filter((rule) => !isImplied(rule) && !managed.has(rule) && !leftovers.has(rule));
  return mergeByService(own, fw).map((rule) => ({
    ...rule,
    remote: formatRemote(rule.remote.flatMap(withoutRange), fw, context),
    local: rule.local?.map((peer) => formatLivePeer(peer, fw)),
  }));
}

/** A group that a controller owns whole is created and deleted with its Service. */
function isControllerOwned(fw: FirewallContext, { baseline }: CheckContext): boolean {
  const { owner } = findManagedRules(fw, baseline);
  return owner !== undefined && !owner.rules;
}

/** A service is left out while it is open by default, or not known to keep anyone out. */
function isWorthWriting(firewall: Firewall): boolean {
  return hasEntries(firewall) || (firewall.list !== undefined && firewall.ingress.rules.length === 0);
}

export function initialBaseline(context: CheckContext): string {
  const firewalls = context.firewallContexts
    .filter(({ firewall }) => (isGroup(firewall) ? !isUntouchedDefault(firewall) : isWorthWriting(firewall)))
    .filter((fw) => !isControllerOwned(fw, context))
    .map((fw) => ({
      match: { ...(fw.firewall.list && { kind: fw.firewall.kind }), ...buildMatch(fw.firewall, context) },
      ingress: toBaselineRules(fw.firewall.ingress.rules, fw, context),
      egress: fw.firewall.list ? undefined : toBaselineRules(fw.firewall.egress.rules, fw, context),
    }));
  const comment = "The rules as they were found. Review them: this ends drift, but only an exception accepts exposure.";
  return writeBaseline(firewalls, comment);
}
