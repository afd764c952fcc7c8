// The ready-to-paste exception that comes with each finding.
import { exactly } from "../model/match.ts";
import type { Finding, TrafficPart } from "../model/report.ts";
import { remoteField } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { PEERS, peerName } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { formatPorts, parsePorts } from "../packets/service.ts";
import { groupBy, unique } from "../util/collections.ts";
import { dayOf, daysAfter } from "../util/time.ts";
import { printable } from "../util/words.ts";

const DAYS_TO_EXPIRY = 90;
const MOST_ENDS = 8;
const MOST_PROTOCOLS = 4;

/** Bare where YAML could not take it for anything else. JSON's escapes are YAML's too. */
function scalar(text: string): string {
  const isPlain = /^[a-z][\w./-]*$/i.test(text)
    ? !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text)
    : /^([1-9]\d{0,4}|\d{1,5}-\d{1,5}|[\d.]+\/\d+)$/.test(text);
  return isPlain ? text : printable(JSON.stringify(text));
}

function list(texts: readonly string[]): string {
  return texts.length === 1 ? scalar(texts[0] as string) : `[${texts.map(scalar).join(", ")}]`;
}

function valuesIn(parts: readonly TrafficPart[], field: "sources" | "destinations" | "ports" | "icmpTypes"): string[] {
  const values = new Set<string>();
  for (const each of unique(parts.map((part) => part[field]))) for (const value of each ?? []) values.add(value);
  return [...values];
}

/** What is left of `*` holds tags and groups that no part of a finding spells. */
function hasUnnamedPeers(endpoints: Ranges): boolean {
  const spans = endpoints.intersect(PEERS).spans();
  return spans.some(({ start, end }) => peerName(String(start), String(end)) === undefined);
}

/** Names the far end where it is a few addresses or groups, so that the exception is no wider than the finding. */
function farEnd({ check, direction, resource, packets }: Basis, parts: readonly TrafficPart[]): string[] {
  if (check === "internet-exposure") return [];
  if (resource.kind !== "security-group" && hasUnnamedPeers(packets.values(remoteField(direction)))) return [];
  const ends = valuesIn(parts, direction === "ingress" ? "sources" : "destinations");
  const nameable = ends.length <= MOST_ENDS && ends.every((end) => /\/\d+$|^(group|asg):/.test(end));
  return nameable ? [`${direction === "ingress" ? "from" : "to"}: ${list(ends)}`] : [];
}

function service(protocol: string, parts: readonly TrafficPart[]): string[] {
  if (protocol === "all") return [];
  const ports = formatPorts(Ranges.union(valuesIn(parts, "ports").map(parsePorts)));
  const types = parts.every(({ icmpTypes }) => icmpTypes) ? valuesIn(parts, "icmpTypes") : [];
  const limit = (field: string, values: readonly string[]): string[] =>
    values.length > 0 ? [`${field}: ${list(values)}`] : [];
  return [`protocol: ${protocol}`, ...limit("ports", ports), ...limit("icmpTypes", types)];
}

interface Basis extends Pick<Finding, "check" | "direction" | "resource" | "traffic"> {
  readonly packets: PacketSet;
}

/** One line for each protocol. The resource is named by its name where that is the only one of it in the estate. */
export function suggestException(finding: Basis, nameIsUnique: boolean, now: string): string {
  const { check, direction, resource, traffic } = finding;
  const target = nameIsUnique ? `name: ${scalar(exactly(resource.name))}` : `id: ${scalar(exactly(resource.id))}`;
  const head = [`check: ${check}`, `match: { ${target} }`, ...(direction === "egress" ? ["direction: egress"] : [])];
  const tail = ["reason: Say why", `expires: ${dayOf(daysAfter(now, DAYS_TO_EXPIRY))}`];
  const byProtocol = groupBy(traffic, ({ protocol }) => protocol);
  const groups = byProtocol.size > MOST_PROTOCOLS || byProtocol.size === 0 ? new Map([["all", traffic]]) : byProtocol;
  return [...groups]
    .map(([protocol, parts]) => [
      ...head,
      ...(parts.length > 0 ? farEnd(finding, parts) : []),
      ...service(protocol, parts),
      ...tail,
    ])
    .map((fields) => `- { ${fields.join(", ")} }`)
    .join("\n");
}
