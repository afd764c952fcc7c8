// Rule changes as `az network nsg rule` commands. Additions come before removals, so wanted traffic never stops.

import { parseScope, UNKNOWN } from "../model/cloud.ts";
import type { Firewall } from "../model/firewall.ts";
import { resourceGroupOf } from "../model/resource.ts";
import { flattenPeers, type Rule, type RulePeer } from "../model/rule.ts";
import { toCidrs, tryCidr } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import { ALL_PORTS, formatPorts, hasPorts, ICMP, TCP, UDP } from "../packets/service.ts";
import { present, unique } from "../util/collections.ts";
import { groupIdsOf, type RuleChange } from "./rule-change.ts";
import { commandLine } from "./shell.ts";

/** Each option with its values. */
type Options = ReadonlyMap<string, readonly string[]>;

const PROTOCOLS = new Map<number | "all", string>([
  ["all", "*"],
  [TCP, "Tcp"],
  [UDP, "Udp"],
  [ICMP, "Icmp"],
  [50, "Esp"],
  [51, "Ah"],
]);

function portsOf(ports: Ranges = ALL_PORTS): string[] {
  return ports.equals(ALL_PORTS) ? ["*"] : formatPorts(ports);
}

function serviceOf({ services }: Rule): { protocol: string; ports: Ranges } | undefined {
  const [first, second] = services;
  if (!first || services.length > 2) return undefined;
  const { ports } = first;
  if (second) {
    // `*` with named ports means TCP and UDP, and with none, everything.
    const isBoth = hasPorts(first.protocol) && hasPorts(second.protocol) && second.ports.equals(ports);
    return isBoth && !ports.equals(ALL_PORTS) ? { protocol: "*", ports } : undefined;
  }
  const protocol = PROTOCOLS.get(first.protocol);
  return protocol && (hasPorts(first.protocol) || ports.equals(ALL_PORTS)) ? { protocol, ports } : undefined;
}

/** An end is some application security groups, one tag, or addresses of one family. */
function endOf(end: "source" | "destination", peers: readonly RulePeer[] | undefined): [string, string[]] | undefined {
  if (!peers) return [`--${end}-address-prefixes`, ["*"]];
  const literals = flattenPeers(peers);
  const groups = literals.map(groupIdsOf);
  if (groups.some((ids) => ids.length > 0))
    return groups.every((ids) => ids.length > 0) ? [`--${end}-asgs`, unique(groups.flat())] : undefined;
  const prefixes = unique(
    literals.flatMap(({ reference, text, endpoints }) => (reference ? toCidrs(endpoints) : text)),
  );
  const kinds = unique(prefixes.map((text) => (tryCidr(text) ? text.includes(":") : text)));
  return kinds.length === 1 ? [`--${end}-address-prefixes`, prefixes] : undefined;
}

/** Gives nothing for what one NSG rule cannot say. */
function optionsOf(rule: Rule): Options | undefined {
  const inbound = rule.direction === "ingress";
  const service = serviceOf(rule);
  const source = endOf("source", inbound ? rule.remote : rule.local);
  const destination = endOf("destination", inbound ? rule.local : rule.remote);
  if (!service || !source || !destination) return undefined;
  return new Map([
    ["--priority", [String(rule.priority)]],
    ["--direction", [inbound ? "Inbound" : "Outbound"]],
    ["--access", [rule.action === "allow" ? "Allow" : "Deny"]],
    ["--protocol", [service.protocol]],
    source,
    ["--source-port-ranges", portsOf(rule.sourcePorts)],
    destination,
    ["--destination-port-ranges", portsOf(service.ports)],
  ]);
}

function callFor({ before, after }: RuleChange): [verb: string, options: Options] | undefined {
  if (!after) return ["delete", new Map()];
  const [was, is] = [before && optionsOf(before), optionsOf(after)];
  if (!is) return undefined;
  // `update` would keep the addresses of an end that becomes a group, while `create` replaces the whole rule.
  if (!was || [...is.keys()].some((option) => !was.has(option))) return ["create", is];
  return ["update", new Map([...is].filter(([option, values]) => values.join() !== was.get(option)?.join()))];
}

function isIdle(change: RuleChange): boolean {
  const call = callFor(change);
  return call?.[0] === "update" && call[1].size === 0;
}

export function azureCommands(changes: readonly RuleChange[], nsg: Firewall): string[] | undefined {
  const { account = UNKNOWN } = parseScope(nsg.scope);
  const subscription = account === UNKNOWN ? [] : ["--subscription", account];
  const group = resourceGroupOf(nsg.id);
  const order = ({ before, after }: RuleChange): number => {
    if (!after) return 3;
    return after.action === "deny" ? 2 : Number(before !== undefined);
  };
  const commands = changes
    .filter((change) => !isIdle(change))
    .toSorted((a, b) => order(a) - order(b))
    .map((change) => {
      const [call, name] = [callFor(change), (change.before ?? change.after)?.name];
      // `az` takes a leading hyphen for an option and a leading @ for a file. Azure allows neither in a name.
      if (!call || !group || !name || [group, nsg.name, name].some((each) => /^[-@]/.test(each))) return undefined;
      const where = [...subscription, "--resource-group", group, "--nsg-name", nsg.name, "--name", name];
      return commandLine(["az", "network", "nsg", "rule", call[0], ...where, ...[...call[1]].flat(2)]);
    });
  return commands.includes(undefined) ? undefined : present(commands);
}
