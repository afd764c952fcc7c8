import { type Document, inAnyCase, type KeyPath, validate } from "../../../input/document.ts";
import { FIREWALL_KINDS, type FirewallKind } from "../../../model/firewall.ts";
import { describeMatch, type Match } from "../../../model/match.ts";
import { CHECK_IDS } from "../../../model/report.ts";
import { type Direction, flattenPeers, type Rule, type RulePeer } from "../../../model/rule.ts";
import { INTERNET, NAMED_PEERS } from "../../../packets/named-peers.ts";
import { isRecord } from "../../../util/collections.ts";
import { at, InputError } from "../../../util/errors.ts";
import type { BaselinePart, DesiredFirewall, Exception } from "../../model/baseline.ts";
import { bindToScopes } from "../../model/bind.ts";
import type { BaselineFormat } from "../../model/format.ts";
import { readAttachments } from "./attachments.ts";
import { readControllers } from "./controllers.ts";
import { readUnresolved } from "./export-fields.ts";
import { readFix } from "./fix.ts";
import { readFlows } from "./flows.ts";
import { readNetworks } from "./networks.ts";
import { readNotify } from "./notify.ts";
import { readPartners } from "./partners.ts";
import { createPeerReader, type PeerListReader } from "./peers.ts";
import type { WrittenRule } from "./rule.ts";
import { firewall, SECTIONS, type WrittenException, type WrittenFirewall, withoutFirewalls } from "./schema.ts";
import { readScopeSettings } from "./scopes.ts";
import { readSensitivePort, readServices } from "./services.ts";
import { readWorkloads } from "./workloads.ts";

export interface SectionContext {
  readonly document: Document;
  readonly source: string;
  readonly readPeers: PeerListReader;
}

/** Also recognises a baseline by its sections, so that a wrong or missing version is refused and not skipped. */
function isNativeBaseline({ value }: Document): boolean {
  if (!isRecord(value)) return false;
  const keys = Object.keys(value).map((key) => key.toLowerCase());
  const version = value.version ?? value.Version;
  return keys.includes("firewalls") || keys.includes("exceptions") || version === 1 || version === "1";
}

/** Dashboards and logging set-ups have `version: 1` too. A baseline has mostly sections, though one may be misspelt. */
export function isOtherToolsFile({ value }: Document): boolean {
  const keys = Object.keys(isRecord(value) ? value : {}).map((key) => key.toLowerCase());
  if (keys.includes("version") && keys.some((key) => /^(firewalls|exceptions)$/.test(key))) return false;
  const stems = SECTIONS.map((name) => name.slice(0, 5).toLowerCase());
  const others = keys.filter((key) => key !== "version" && key !== "$schema");
  return others.filter((key) => stems.includes(key.slice(0, 5))).length * 2 < others.length;
}

function toRule(written: WrittenRule, direction: Direction, path: KeyPath, context: SectionContext): Rule {
  const { document, readPeers } = context;
  const place = document.placeOf(path);
  const remoteKey = direction === "ingress" ? "from" : "to";
  const localKey = direction === "ingress" ? "to" : "from";
  const remote = written[remoteKey];
  const local = written[localKey];
  if (!remote) throw new InputError(`an ${direction} rule needs \`${remoteKey}\``, place);
  return {
    direction,
    action: written.action,
    services: at(place, () => readServices(written)),
    sourcePorts: written.sourcePorts,
    remote: readPeers(remote, [...path, remoteKey]),
    local: local && readPeers(local, [...path, localKey]),
    name: written.name,
    description: written.description,
    priority: written.priority,
    trackedById: written.trackedById,
    byDefault: written.byDefault,
    optional: written.optional ?? (written.unresolved ? true : undefined),
    unresolved: readUnresolved(written),
    place: written.at ? { ...written.at, calls: written.calls } : place,
  };
}

/** An entry need not state its kind of firewall, but its match and peers often imply one. */
function inferKind(match: Match, rules: readonly Rule[]): FirewallKind {
  const stated = FIREWALL_KINDS.find((kind) => match.kind?.length === 1 && match.kind[0] === kind);
  if (stated) return stated;
  const hasPeer = (fits: (peer: RulePeer) => boolean): boolean =>
    rules.some(({ remote, local = [] }) => flattenPeers(remote).some(fits) || flattenPeers(local).some(fits));
  const refersTo = (...kinds: string[]): boolean =>
    hasPeer(({ reference }) => reference !== undefined && kinds.includes(reference.kind));
  if (refersTo("group", "list", "self") || match.id?.every((id) => id.startsWith("sg-"))) return "security-group";
  const hasTag = hasPeer(({ endpoints }) => NAMED_PEERS.overlaps(endpoints) && !endpoints.covers(INTERNET));
  return refersTo("asg") || hasTag || match.resourceGroup ? "network-security-group" : "firewall";
}

function toFirewall(written: WrittenFirewall, path: KeyPath, context: SectionContext): DesiredFirewall {
  const { match, code } = written;
  const place = context.document.placeOf(path);
  if (match && !match.name && describeMatch(match) === "")
    throw new InputError('an empty `match` selects nothing: write `name: "*"` for every firewall', place);
  const read = (direction: Direction): Rule[] | undefined =>
    written[direction]?.map((rule, index) => toRule(rule, direction, [...path, direction, index], context));
  const rules = { ingress: read("ingress"), egress: read("egress") };
  if (code) {
    const { at: own, calls, tags = {}, otherwise = [], unnamed: unresolved, cause, conditional, ...rest } = code;
    const matches = [...(match ? [match] : []), ...otherwise];
    const unnamed = readUnresolved({ unresolved, cause, conditional });
    return {
      ...rest,
      tags: new Map(Object.entries(tags)),
      source: context.source,
      place: { ...own, calls },
      matches,
      unnamed,
      rules,
    };
  }
  if (!match) throw new InputError("a firewall needs `match`", place);
  const name = (match.name ?? match.id)?.join(", ") ?? describeMatch(match);
  const hasOneField = Object.keys(match).length === 1;
  return {
    id: match.id?.join(", ") ?? (hasOneField ? name : describeMatch(match)),
    name,
    kind: inferKind(match, [...(rules.ingress ?? []), ...(rules.egress ?? [])]),
    tags: new Map(Object.entries(match.tags ?? {}).map(([key, values]) => [key, values.join(", ")])),
    source: context.source,
    place,
    matches: [match],
    rules,
  };
}

function readFirewalls(written: unknown, context: SectionContext): DesiredFirewall[] | undefined {
  const read = (value: unknown, path: KeyPath): DesiredFirewall =>
    toFirewall(validate(firewall, context.document, path, value), path, context);
  if (Array.isArray(written)) return written.map((value, index) => read(value, ["firewalls", index]));
  if (written === undefined) return undefined;
  return written === null ? [] : [read(written, ["firewalls"])];
}

function toException(written: WrittenException, path: KeyPath, { document, readPeers }: SectionContext): Exception {
  const place = document.placeOf(path);
  const { check, match = {}, direction, from, to, reach, reason, by, expires } = written;
  return {
    checks: check,
    match,
    direction,
    services: (written.protocol ?? written.ports ?? written.icmpTypes) && at(place, () => readServices(written)),
    from: from && readPeers(from, [...path, "from"]),
    to: to && readPeers(to, [...path, "to"]),
    reach,
    reason,
    by,
    expires,
    place,
  };
}

function readNativeBaseline(document: Document, path: string): BaselinePart {
  const written = validate(withoutFirewalls, document);
  const { name, scopes } = written.deployment ?? {};
  const source = name ?? path;
  const context = { document, source, readPeers: createPeerReader(written, document, source) };
  const { sensitivePorts = [], ...exposure } = written.exposure ?? {};
  const part: BaselinePart = {
    source,
    written: { value: document.value },
    unreadSources: written.unread?.map(({ at: place, ...unread }) => ({ ...unread, source, place })),
    firewalls: readFirewalls(written.firewalls, context),
    exceptions: written.exceptions?.map((exception, index) => toException(exception, ["exceptions", index], context)),
    checks: CHECK_IDS.flatMap((check) =>
      (written.checks?.[check] ?? []).map(({ severity, match = {} }) => ({ check, match, severity })),
    ),
    exposure: { ...exposure, sensitive: sensitivePorts.flatMap(readSensitivePort) },
    scopes: readScopeSettings(written),
    addressSets: context.readPeers(Object.keys(written.addresses ?? {}), ["addresses"]),
    ...readAttachments(written, document, source),
    ...readNetworks(written, document),
    ...readFlows(written, context),
    ...readPartners(written, context),
    ...readControllers(written, document),
    ...readNotify(written),
    ...readFix(written),
    ...readWorkloads(written, context),
  };
  return scopes ? bindToScopes(part, scopes) : part;
}

export const nativeFormat: BaselineFormat = {
  recognises: isNativeBaseline,
  read: (documents, { path }) => documents.map((document) => readNativeBaseline(inAnyCase(document), path)),
};
