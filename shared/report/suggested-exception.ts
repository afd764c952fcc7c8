// The ready-to-paste exception that comes with each finding.
import { CHECK_TRAITS } from "../model/check-traits.ts";
import type { Finding, TrafficPart } from "../model/report.ts";
import { remoteField } from "../model/rule.ts";
import { NAMED_PEERS, peerName } from "../packets/named-peers.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { formatPorts, parsePorts } from "../packets/service.ts";
import { groupBy, unique } from "../util/collections.ts";
import { dayOf, daysAfter } from "../util/time.ts";
import { printable } from "../util/words.ts";
import type { OfferedMatch } from "./exception-match.ts";

const DAYS_TO_EXPIRY = 90;
const MAX_PEERS = 8;
const MAX_PROTOCOLS = 4;

/** Unquoted where YAML could only read it as meant. JSON's escapes are valid YAML. */
function yamlScalar(text: string): string {
  const isPlain = /^[a-z][\w./-]*$/i.test(text)
    ? !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text)
    : /^([1-9]\d{0,4}|\d{1,5}-\d{1,5}|[\d.]+\/\d+)$/.test(text);
  return isPlain ? text : printable(JSON.stringify(text));
}

function yamlList(texts: readonly string[]): string {
  return texts.length === 1 ? yamlScalar(texts[0] as string) : `[${texts.map(yamlScalar).join(", ")}]`;
}

type ListField = "sources" | "destinations" | "ports" | "icmpTypes";

function distinctValues(parts: readonly TrafficPart[], field: ListField): string[] {
  return unique(unique(parts.map((part) => part[field])).flatMap((list) => list ?? []));
}

/** Subtracting from `*` leaves tags and groups that have no name, so no traffic part lists them. */
function hasUnnamedPeers(endpoints: Ranges): boolean {
  const spans = endpoints.intersect(NAMED_PEERS).spans();
  return spans.some(({ start, end }) => peerName(String(start), String(end)) === undefined);
}

/** Names the peers if they are a few addresses or groups, so that the exception is no wider than the finding. */
function peerFields({ check, direction, resource, packets }: ExceptionInput, parts: readonly TrafficPart[]): string[] {
  if (CHECK_TRAITS[check].fault === "exposed") return [];
  if (resource.kind !== "security-group" && hasUnnamedPeers(packets.values(remoteField(direction)))) return [];
  const peers = distinctValues(parts, direction === "ingress" ? "sources" : "destinations");
  const nameable = peers.length <= MAX_PEERS && peers.every((peer) => /\/\d+$|^(group|asg):/.test(peer));
  return nameable ? [`${direction === "ingress" ? "from" : "to"}: ${yamlList(peers)}`] : [];
}

function serviceFields(protocol: string, parts: readonly TrafficPart[]): string[] {
  if (protocol === "all") return [];
  const ports = formatPorts(Ranges.union(distinctValues(parts, "ports").map(parsePorts)));
  const types = parts.every(({ icmpTypes }) => icmpTypes) ? distinctValues(parts, "icmpTypes") : [];
  const limit = (field: string, values: readonly string[]): string[] =>
    values.length > 0 ? [`${field}: ${yamlList(values)}`] : [];
  return [`protocol: ${protocol}`, ...limit("ports", ports), ...limit("icmpTypes", types)];
}

interface ExceptionInput extends Pick<Finding, "check" | "direction" | "resource" | "traffic"> {
  readonly packets: PacketSet;
}

function matchField({ name, id, account, region }: OfferedMatch): string {
  const fields = Object.entries({ id, name, account, region });
  return `match: { ${fields.flatMap(([key, globs]) => (globs ? `${key}: ${yamlList(globs)}` : [])).join(", ")} }`;
}

function trafficFields(finding: ExceptionInput, traffic: readonly TrafficPart[]): string[][] {
  const byProtocol = groupBy(traffic, ({ protocol }) => protocol);
  const groups = byProtocol.size > MAX_PROTOCOLS ? new Map([["all", traffic]]) : byProtocol;
  return [...groups].map(([protocol, parts]) => [...peerFields(finding, parts), ...serviceFields(protocol, parts)]);
}

/** One line for each protocol and reach, so that traffic that cannot be reached today is reported once it can. */
export function suggestException(finding: ExceptionInput, match: OfferedMatch, now: string): string {
  const { check, direction, traffic } = finding;
  const head = [`check: ${check}`, matchField(match), ...(direction === "egress" ? ["direction: egress"] : [])];
  const tail = ["reason: Say why", `expires: ${dayOf(daysAfter(now, DAYS_TO_EXPIRY))}`];
  const byLimit = groupBy(traffic, ({ reach }) => (reach === "latent" || reach === "unattached" ? reach : undefined));
  const lines = [...byLimit].flatMap(([limit, parts]) =>
    trafficFields(finding, parts).map((fields) => (limit ? [...fields, `reach: ${limit}`] : fields)),
  );
  return (lines.length > 0 ? lines : [[]])
    .map((fields) => `- { ${[...head, ...fields, ...tail].join(", ")} }`)
    .join("\n");
}
