// Traffic and rules in plain words, for summaries and for reports that people read.

import { ADDRESSES, countIpv4, IPV4, PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { formatPorts } from "../../packets/service.ts";
import { memoise, memoiseBy, memoiseWeak } from "../../util/cache.ts";
import { groupBy, present } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import type { ExamplePacket, TrafficPart } from "../report.ts";
import type { Rule, RulePeer } from "../rule.ts";
import { serviceListOf } from "../service-lists/all.ts";
import { formatEndpoints, peerLabels, type ServicePart, toParts, toServicePart } from "./traffic.ts";

const isNumbered = ({ protocol }: ServicePart): boolean => /^\d/.test(protocol);

function shortList(items: readonly string[], limit: number): string {
  return items.length > limit ? listOf(items, limit) : items.join(", ");
}

function protocolName(protocol: string): string {
  return isNumbered({ protocol }) ? `protocol ${protocol}` : protocol.toUpperCase().replace("V6", "v6");
}

export function servicePhrase(part: ServicePart): string {
  const { protocol, ports, icmpTypes } = part;
  if (protocol === "all") return "all traffic";
  if (isNumbered(part)) return protocolName(protocol);
  const name = protocolName(protocol);
  if (icmpTypes) return `${name} type ${shortList(icmpTypes, 6)}`;
  return ports && ports[0] !== "0-65535" ? `${name} ${shortList(ports, 8)}` : `all ${name}`;
}

function servicesPhrase(parts: readonly ServicePart[]): string {
  const numbered = parts.filter(isNumbered);
  if (numbered.length <= 3) return listOf(parts.map(servicePhrase), 5);
  const named = parts.filter((part) => !isNumbered(part));
  if (named.length === 0)
    return `protocols ${listOf(
      numbered.map(({ protocol }) => protocol),
      5,
    )}`;
  return listOf([...named.map(servicePhrase), `${numbered.length} other protocols`], 5);
}

/** A long list of blocks is usually everything but a few, and is said that way. */
function endpointsPhrase(endpoints: readonly string[]): string {
  if (endpoints[0] === "*") return "anywhere";
  if (endpoints.length > 6) {
    const addresses = Ranges.union(present(endpoints.map((text) => (text === "Internet" ? PUBLIC : tryCidr(text)))));
    const whole = IPV4.covers(addresses) ? IPV4 : ADDRESSES;
    const gaps = toAddresses(whole.subtract(addresses));
    const allBut = `${whole === IPV4 ? "0.0.0.0/0" : "anywhere"} except ${listOf(gaps)}`;
    if (gaps.length > 0 && gaps.length <= 4) return allBut;
    // What a rule for the `Internet` tag admits beyond a service tag or a few ranges.
    const isPublic = PUBLIC.covers(addresses) && countIpv4(addresses) > countIpv4(PUBLIC) / 2;
    const publicGaps = isPublic ? toAddresses(PUBLIC.intersect(whole).subtract(addresses)) : undefined;
    if (publicGaps && publicGaps.length < endpoints.length)
      return publicGaps.length > 0 ? `Internet except ${listOf(publicGaps)}` : "Internet";
    if (gaps.length > 0 && gaps.length < endpoints.length && countIpv4(addresses) > 2 ** 31) return allBut;
  }
  return listOf(endpoints.map((text) => (text.includes(":") ? text : text.replace(/\/32$/, ""))));
}

function pairPhrase(same: readonly TrafficPart[], withReach: boolean): string {
  const { sources, destinations, sourcePorts, reach } = same[0] as TrafficPart;
  const to = destinations[0] !== "*" && `to ${endpointsPhrase(destinations)}`;
  const from = (!to || sources[0] !== "*") && `from ${endpointsPhrase(sources)}`;
  const fromPorts = sourcePorts && `(source port ${shortList(sourcePorts, 4)})`;
  return [servicesPhrase(same), from, fromPorts, to, withReach && `[${reach}]`].filter(Boolean).join(" ");
}

/** A phrase for each source and destination, as in "TCP 22 from 0.0.0.0/0". Past `limit`, the last is a count. */
export function partPhrases(parts: readonly TrafficPart[], limit = Number.POSITIVE_INFINITY): string[] {
  // The lists are long and shared among parts, so each is turned into a short key once.
  let count = 0;
  const keyOf = memoise(memoiseBy((_list: readonly string[] | undefined) => (count += 1), String));
  const pairOf = ({ sources, destinations, sourcePorts, reach }: TrafficPart): string =>
    `${keyOf(sources)} ${keyOf(destinations)} ${keyOf(sourcePorts)} ${reach}`;
  const pairs = [...groupBy(parts, pairOf).values()];
  const mixed = parts.some(({ reach }) => reach !== parts[0]?.reach);
  const shown = pairs.length > limit ? pairs.slice(0, limit - 1) : pairs;
  const rest = pairs.length > limit ? [`and ${pairs.length - shown.length} more`] : [];
  return [...shown.map((same) => pairPhrase(same, mixed)), ...rest];
}

const partsOf = memoiseWeak((services: PacketSet) => toParts(services, new Map()));

/** The traffic's protocols and ports, without its endpoints: "TCP 22, 443 and all ICMP". */
export function describeServices(traffic: PacketSet): string {
  return servicesPhrase(partsOf(traffic.services()));
}

/** The verb that agrees with `describeServices`. */
export function isOrAre(traffic: PacketSet): string {
  const parts = partsOf(traffic.services());
  return parts.flatMap(({ protocol, ports, icmpTypes }) => ports ?? icmpTypes ?? protocol).length > 1 ? "are" : "is";
}

/** The traffic's sources or destinations, as the rules name them. */
export function describeEndpoints(traffic: PacketSet, end: "source" | "destination", rules: readonly Rule[]): string {
  return endpointsPhrase(formatEndpoints(traffic.values(end), peerLabels(rules)));
}

export function describeRule(rule: Rule): string {
  const label = ({ text, id }: RulePeer): string =>
    id?.match(/^(sg|pl)-/) && !text.endsWith(id) ? `${text} (${id})` : text;
  const [remote, local] = [rule.remote, rule.local].map((peers) => peers && shortList(peers.map(label), 6));
  const [from, to] = rule.direction === "ingress" ? [remote, local] : [local, remote];
  const sourcePorts = rule.sourcePorts && `(source port ${shortList(formatPorts(rule.sourcePorts), 4)})`;
  const services = servicesPhrase(rule.services.map(toServicePart));
  return [rule.action, services, from && `from ${from}`, sourcePorts, to && `to ${to}`].filter(Boolean).join(" ");
}

export function describePacket(packet: ExamplePacket): string {
  const { protocol, source, destination, sourcePort, port, icmpType, icmpCode } = packet;
  const end = (host: string, number: number | undefined): string =>
    (host === "*" ? "any host" : host) + (number === undefined ? "" : ` port ${number}`);
  const message = icmpType === undefined ? "" : ` type ${icmpType}/${icmpCode}`;
  return `${protocolName(protocol)}${message} from ${end(source, sourcePort)} to ${end(destination, port)}`;
}

const PRODUCT_NAMES = new Map([
  ["azure-firewall", "Azure Firewall"],
  ["application-gateway", "Application Gateway"],
]);

export function kindName(kind: string): string {
  return (
    PRODUCT_NAMES.get(kind) ??
    serviceListOf(kind)?.label ??
    kind.replaceAll("-", " ").replace(/\b(acl|api|ip|nat)\b/g, (word) => word.toUpperCase())
  );
}
