// Traffic and rules in plain words, for summaries and for reports that people read.

import { ADDRESSES, IPV4, PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import {
  ALL_PORTS,
  formatIcmpTypes,
  formatPorts,
  formatProtocol,
  hasPorts,
  isIcmp,
  type Service,
} from "../../packets/service.ts";
import { memoise, memoiseBy } from "../../util/cache.ts";
import { groupBy, present } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import type { ExamplePacket, TrafficPart } from "../report.ts";
import type { Rule } from "../rule.ts";
import { formatEndpoints, peerLabels, toParts } from "./traffic.ts";

type ServicePart = Pick<TrafficPart, "protocol" | "ports" | "icmpTypes">;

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
  return listOf(
    [...parts.filter((part) => !isNumbered(part)).map(servicePhrase), `${numbered.length} other protocols`],
    5,
  );
}

/** A long list of blocks is usually everything but a few, and is said that way. */
function endpointsPhrase(endpoints: readonly string[]): string {
  if (endpoints[0] === "*") return "anywhere";
  if (endpoints.length > 6) {
    const addresses = Ranges.union(present(endpoints.map((text) => (text === "Internet" ? PUBLIC : tryCidr(text)))));
    const whole = IPV4.covers(addresses) ? IPV4 : ADDRESSES;
    const gaps = toAddresses(whole.subtract(addresses));
    if (gaps.length > 0 && gaps.length <= 4)
      return `${whole === IPV4 ? "0.0.0.0/0" : "anywhere"} except ${listOf(gaps)}`;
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

/** The traffic's protocols and ports, without its endpoints: "TCP 22, 443 and all ICMP". */
export function describeServices(traffic: PacketSet): string {
  return servicesPhrase(toParts(traffic.services(), new Map()));
}

/** The traffic's sources or destinations, as the rules name them. */
export function describeEndpoints(traffic: PacketSet, end: "source" | "destination", rules: readonly Rule[]): string {
  return endpointsPhrase(formatEndpoints(traffic.values(end), peerLabels(rules)));
}

function asPart({ protocol, ports }: Service): ServicePart {
  return {
    protocol: formatProtocol(protocol),
    ports: hasPorts(protocol) ? formatPorts(ports) : undefined,
    icmpTypes: isIcmp(protocol) && !ports.equals(ALL_PORTS) ? formatIcmpTypes(ports) : undefined,
  };
}

export function describeRule(rule: Rule): string {
  const [remote, local] = [rule.remote, rule.local].map(
    (peers) =>
      peers &&
      shortList(
        peers.map(({ text, id }) => (id?.match(/^(sg|pl)-/) && !text.endsWith(id) ? `${text} (${id})` : text)),
        6,
      ),
  );
  const [from, to] = rule.direction === "ingress" ? [remote, local] : [local, remote];
  const sourcePorts = rule.sourcePorts && `(source port ${shortList(formatPorts(rule.sourcePorts), 4)})`;
  return [rule.action, servicesPhrase(rule.services.map(asPart)), from && `from ${from}`, sourcePorts, to && `to ${to}`]
    .filter(Boolean)
    .join(" ");
}

export function describePacket({
  protocol,
  source,
  destination,
  sourcePort,
  port,
  icmpType,
  icmpCode,
}: ExamplePacket): string {
  const end = (host: string, number: number | undefined): string =>
    number === undefined ? host : `${host} port ${number}`;
  const message = icmpType === undefined ? "" : ` type ${icmpType}/${icmpCode}`;
  const to = destination === "*" ? "any host" : destination;
  return `${protocolName(protocol)}${message} from ${end(source === "*" ? "any host" : source, sourcePort)} to ${end(to, port)}`;
}

export function kindName(kind: string): string {
  return kind.replaceAll("-", " ").replace(/\b(acl|api|ip|nat)\b/g, (word) => word.toUpperCase());
}
