// Describes a scanned estate as a baseline that it does not drift from. The rules of controllers are left out.
import type { Context } from "../analysis/context.ts";

import { managementOf } from "../analysis/controllers/management.ts";
import { activeAddresses } from "../analysis/resolve.ts";
import type { Subject } from "../analysis/subjects.ts";
import { parseParty } from "../baseline/formats/yaml/parties.ts";
import { type SpelledFirewall, type SpelledRule, spellLiteral, writeBaseline } from "../baseline/formats/yaml/write.ts";
import type { NatGateway } from "../model/estate.ts";
import { type Firewall, isGroup, isUntouchedDefault } from "../model/firewall.ts";
import { exactly, type Match } from "../model/match.ts";
import { parseScope, resourceGroupOf, UNKNOWN } from "../model/resource.ts";
import { type Direction, endpointsOf, type Party, type Rule } from "../model/rule.ts";
import { cidrs } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import { groupBy, present, unique } from "../util/collections.ts";

/** The plainest match that selects this firewall alone. Names outlive a rebuild, so they come before the id. */
function matchFor(firewall: Firewall, { directory }: Context): Record<string, string> {
  const { account, region } = parseScope(firewall.scope);
  const narrowings = Object.entries({
    name: firewall.name,
    account,
    region,
    network: firewall.networks[0]?.id,
    resourceGroup: resourceGroupOf(firewall.id),
  });
  const selected = (fields: Record<string, string>): number => {
    const match: Match = Object.fromEntries(Object.entries(fields).map(([field, glob]) => [field, [glob]]));
    return directory.firewalls.find(match).filter(isGroup).length;
  };
  let fields: Record<string, string> = {};
  for (const [field, value] of narrowings) {
    const narrower = { ...fields, [field]: exactly(value ?? "") };
    if (value && value !== UNKNOWN && (field === "name" || selected(narrower) < selected(fields))) fields = narrower;
    if (selected(fields) === 1) return fields;
  }
  return { id: exactly(firewall.id) };
}

/** The first spelling that, read back from this firewall, means just those endpoints. */
function faithful(spellings: readonly string[], endpoints: Ranges, { setting }: Subject): string | undefined {
  return spellings.find((spelling) => {
    const party = setting.resolver.resolve(parseParty(spelling));
    return !party.unresolved && party.endpoints.equals(endpoints);
  });
}

function spell(party: Party, subject: Subject): string {
  if (!party.id) return spellLiteral(party);
  const byId = `${party.text.split(":")[0]}:${exactly(party.id)}`;
  return faithful([party.text], party.endpoints, subject) ?? byId;
}

export function spellGateway(gateway: NatGateway, subject: Subject): string | undefined {
  const { id, name, scope, subnets } = gateway;
  const names = name === id ? subnets.map((subnet) => subnet.id) : [exactly(name), `${exactly(name)}@${scope}`];
  return faithful(
    [...names, exactly(id)].map((each) => `nat:${each}`),
    cidrs(activeAddresses(gateway)),
    subject,
  );
}

/** Where a rule names all the addresses of a gateway, it is written as a reference, so that it follows the gateway. */
function spellRemote(parties: readonly Party[], subject: Subject, { addresses }: Context): string[] {
  const sent = parties.filter(
    ({ id, endpoints }) => !id && !endpoints.isEmpty() && addresses.current.covers(endpoints),
  );
  const named = endpointsOf(sent);
  const references = (sent.length > 0 ? addresses.gateways : []).flatMap((gateway) => {
    const own = cidrs(activeAddresses(gateway));
    const text = !own.isEmpty() && named.covers(own) ? spellGateway(gateway, subject) : undefined;
    return text ? [{ text, endpoints: own }] : [];
  });
  const replaced = endpointsOf(references);
  const rest = parties.filter((party) => !sent.includes(party) || !replaced.covers(party.endpoints));
  return unique([...references.map(({ text }) => text), ...rest.map((party) => spell(party, subject))]);
}

/** A security group has a rule for each source; a gateway's addresses are recognised only among those with equal ports. */
function bundled(rules: readonly Rule[], { firewall }: Subject): readonly Rule[] {
  if (firewall.kind !== "security-group") return rules;
  const alike = groupBy(rules, ({ services }) =>
    services.map(({ protocol, ports }) => `${protocol} ${ports.edges.join()}`).join(),
  );
  return [...alike.values()].map((same) => {
    const descriptions = unique(same.map(({ description }) => description));
    return {
      ...(same[0] as Rule),
      remote: same.flatMap(({ remote }) => remote),
      description: descriptions.length === 1 ? descriptions[0] : undefined,
    };
  });
}

/** Live rules in a baseline's words, without those that the provider or a controller puts there. */
export function spellRules(rules: readonly Rule[], subject: Subject, context: Context): SpelledRule[] {
  const { managed, leftovers } = managementOf(subject, context.baseline);
  const own = rules.filter((rule) => !rule.builtin && !managed.has(rule) && !leftovers.has(rule));
  return bundled(own, subject).map((rule) => ({
    ...rule,
    remote: spellRemote(rule.remote, subject, context),
    local: rule.local?.map((party) => spell(party, subject)),
  }));
}

function describe(subject: Subject, context: Context): SpelledFirewall {
  const rules = (direction: Direction): SpelledRule[] =>
    spellRules(subject.firewall[direction].rules, subject, context);
  return { match: matchFor(subject.firewall, context), ingress: rules("ingress"), egress: rules("egress") };
}

/** Such a group comes and goes with its Service. */
function isControllersOwn(subject: Subject, { baseline }: Context): boolean {
  const { owner } = managementOf(subject, baseline);
  return owner !== undefined && !owner.rules;
}

export function initialBaseline(context: Context): string {
  const subjects = context.subjects
    .filter(({ firewall }) => isGroup(firewall) && !isUntouchedDefault(firewall))
    .filter((subject) => !isControllersOwn(subject, context));
  const comment = "The rules as they were found. Review them: this ends drift, but only an exception accepts exposure.";
  return writeBaseline(present(subjects.map((subject) => describe(subject, context))), comment);
}
