// Writes firewalls as baseline YAML.
import { Document, isMap, visit } from "yaml";
import type { Direction, Rule, RulePeer } from "../../../model/rule.ts";
import { tryCidr } from "../../../packets/address.ts";
import { ALL_PORTS, formatIcmpTypes, formatPorts, formatProtocol, hasPorts, isIcmp } from "../../../packets/service.ts";
import { groupBy, unique } from "../../../util/collections.ts";
import { isBareTag } from "./peers.ts";

/** A rule whose peers are already text in baseline syntax. */
export interface BaselineRule extends Omit<Rule, "remote" | "local"> {
  readonly remote: readonly string[];
  readonly local?: readonly string[];
}

export interface BaselineFirewall extends Partial<Readonly<Record<Direction, readonly BaselineRule[]>>> {
  readonly match: Readonly<Record<string, unknown>>;
}

/** An address, `*` or a service tag as the baseline writes it. */
export function formatLiteralPeer({ text }: RulePeer): string {
  return tryCidr(text) || isBareTag(text) ? text : `tag:${text}`;
}

export function oneOrList<T>(values: readonly T[]): T | readonly T[] {
  return values.length === 1 ? (values[0] as T) : values;
}

function digitsToNumbers(texts: readonly string[]): (string | number)[] {
  return texts.map((text) => (/^\d+$/.test(text) ? Number(text) : text));
}

export function toYamlRules(rule: BaselineRule): Record<string, unknown>[] {
  const [from, to] = rule.direction === "ingress" ? [rule.remote, rule.local] : [rule.local, rule.remote];
  const byPorts = groupBy(rule.services, ({ protocol, ports }) => `${isIcmp(protocol)} ${ports.edges.join()}`);
  return [...byPorts.values()].map((services) => {
    const [{ protocol, ports }] = services as [Rule["services"][number]];
    const limited = !ports.equals(ALL_PORTS);
    return {
      action: rule.action === "deny" ? "deny" : undefined,
      from: from && oneOrList(from),
      to: to && oneOrList(to),
      protocol: oneOrList(digitsToNumbers(services.map((each) => formatProtocol(each.protocol)))),
      ports: limited && hasPorts(protocol) ? digitsToNumbers(formatPorts(ports)) : undefined,
      sourcePorts: rule.sourcePorts && hasPorts(protocol) ? digitsToNumbers(formatPorts(rule.sourcePorts)) : undefined,
      icmpTypes: limited && isIcmp(protocol) ? digitsToNumbers(formatIcmpTypes(ports)) : undefined,
      name: rule.name,
      description: rule.description,
    };
  });
}

/** Where order does not matter, rules that differ only in their remote peers are written as one. */
function mergeRemotes(rules: readonly BaselineRule[]): readonly BaselineRule[] {
  if (rules.some(({ action }) => action === "deny")) return rules;
  const alike = groupBy(rules, (rule) => JSON.stringify(toYamlRules({ ...rule, remote: [] })));
  return [...alike.values()].map((same) => ({
    ...(same[0] as BaselineRule),
    remote: unique(same.flatMap(({ remote }) => remote)),
  }));
}

export function writeBaseline(firewalls: readonly BaselineFirewall[], comment: string): string {
  const fields = (rules?: readonly BaselineRule[]): unknown => rules && mergeRemotes(rules).flatMap(toYamlRules);
  const entries = firewalls.map(({ match, ingress, egress }) => ({
    match,
    ingress: fields(ingress),
    egress: fields(egress),
  }));
  return `# ${comment}\n\n${writeDocument({ version: 1, firewalls: entries })}`;
}

export function writeDocument(contents: object): string {
  const document = new Document(contents, { aliasDuplicateObjects: false });
  // A match and a rule each fit on one line.
  visit(document, {
    Map(_key, node, path) {
      if (path.filter(isMap).length >= 2) node.flow = true;
    },
    Seq(_key, node, path) {
      if (path.filter(isMap).length >= 3) node.flow = true;
    },
  });
  return document.toString({ lineWidth: 0 });
}
