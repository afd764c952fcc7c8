import { type Document, type Path, validate } from "../../../input/document.ts";
import { FIREWALL_KINDS, type FirewallKind } from "../../../model/firewall.ts";
import { describeMatch, type Match } from "../../../model/match.ts";
import { CHECK_IDS } from "../../../model/report.ts";
import { type Direction, literalsOf, type Rule } from "../../../model/rule.ts";
import { INTERNET, PEERS } from "../../../packets/peers.ts";
import { servicesOn, TCP } from "../../../packets/service.ts";
import { isRecord } from "../../../util/collections.ts";
import { at, InputError } from "../../../util/errors.ts";
import type { BaselinePart, CheckSetting, DesiredFirewall, Exception } from "../../model/baseline.ts";
import { bind } from "../../model/bind.ts";
import type { ExposureSettings } from "../../model/exposure.ts";
import type { Format } from "../../model/format.ts";
import { readControllers } from "./controllers.ts";
import { readFix } from "./fix.ts";
import { readFlows } from "./flows.ts";
import { readNetworks } from "./networks.ts";
import { readNotify } from "./notify.ts";
import { type PartyReader, partyReader } from "./parties.ts";
import {
  baselineSchema,
  type WrittenBaseline,
  type WrittenException,
  type WrittenFirewall,
  type WrittenRule,
} from "./schema.ts";
import { scopesOf } from "./scopes.ts";
import { servicesOf } from "./services.ts";
import { readWorkloads } from "./workloads.ts";

export interface Reading {
  readonly document: Document;
  readonly source: string;
  readonly parties: PartyReader;
}

/** By any of its own sections too, so that a baseline with a wrong or missing version is refused and not skipped. */
function isNativeBaseline({ value }: Document): boolean {
  if (!isRecord(value)) return false;
  const keys = Object.keys(value).map((key) => key.toLowerCase());
  return (
    keys.some((key) => key === "firewalls" || key === "exceptions") ||
    [1, "1"].some((one) => one === (value.version ?? value.Version))
  );
}

function toRule(written: WrittenRule, direction: Direction, path: Path, { document, parties }: Reading): Rule {
  const place = document.placeOf(path);
  const [far, near] = direction === "ingress" ? (["from", "to"] as const) : (["to", "from"] as const);
  const [remote, local] = [written[far], written[near]];
  if (!remote) throw new InputError(`an ${direction} rule needs \`${far}\``, place);
  return {
    direction,
    action: written.action,
    services: at(place, () => servicesOf(written)),
    sourcePorts: written.sourcePorts,
    remote: parties(remote, [...path, far]),
    local: local && parties(local, [...path, near]),
    name: written.name,
    description: written.description,
    priority: written.priority,
    optional: written.optional ?? (written.unresolved ? true : undefined),
    unresolved: written.unresolved === undefined ? undefined : { reason: written.unresolved },
    place: written.at ?? place,
  };
}

/** An entry need not say which cloud it is for, but its words often do. */
function kindOf(match: Match, rules: readonly Rule[]): FirewallKind {
  const stated = FIREWALL_KINDS.find((kind) => match.kind?.length === 1 && match.kind[0] === kind);
  if (stated) return stated;
  const parties = rules.flatMap((rule) => literalsOf([...rule.remote, ...(rule.local ?? [])]));
  const refersTo = (...kinds: string[]): boolean =>
    parties.some(({ reference }) => reference && kinds.includes(reference.kind));
  if (refersTo("group", "list", "self") || match.id?.every((id) => id.startsWith("sg-"))) return "security-group";
  const hasTag = parties.some(({ endpoints }) => PEERS.overlaps(endpoints) && !endpoints.covers(INTERNET));
  return refersTo("asg") || hasTag || match.resourceGroup ? "network-security-group" : "firewall";
}

function toFirewall(written: WrittenFirewall, path: Path, reading: Reading): DesiredFirewall {
  const { match, code } = written;
  const place = reading.document.placeOf(path);
  if (match && describeMatch(match) === "")
    throw new InputError('an empty `match` selects nothing: write `name: "*"` for every firewall', place);
  const read = (direction: Direction): Rule[] | undefined =>
    written[direction]?.map((rule, index) => toRule(rule, direction, [...path, direction, index], reading));
  const rules = { ingress: read("ingress"), egress: read("egress") };
  if (code) {
    const { at: own, tags = {}, otherwise = [], ...rest } = code;
    const matches = [...(match ? [match] : []), ...otherwise];
    return { ...rest, tags: new Map(Object.entries(tags)), source: reading.source, place: own, matches, rules };
  }
  if (!match) throw new InputError("a firewall needs `match`", place);
  const name = (match.name ?? match.id)?.join(", ") ?? describeMatch(match);
  const alone = Object.keys(match).length === 1;
  return {
    id: match.id?.join(", ") ?? (alone ? name : describeMatch(match)),
    name,
    kind: kindOf(match, [...(rules.ingress ?? []), ...(rules.egress ?? [])]),
    tags: new Map(Object.entries(match.tags ?? {}).map(([key, values]) => [key, values.join(", ")])),
    source: reading.source,
    place,
    matches: [match],
    rules,
  };
}

function toException(written: WrittenException, path: Path, { document, parties }: Reading): Exception {
  const place = document.placeOf(path);
  const { check, match = {}, direction, from, to, reason, expires } = written;
  return {
    checks: check,
    match,
    direction,
    services: (written.protocol ?? written.ports ?? written.icmpTypes) && at(place, () => servicesOf(written)),
    from: from && parties(from, [...path, "from"]),
    to: to && parties(to, [...path, "to"]),
    reason,
    expires,
    place,
  };
}

function checksOf({ checks }: WrittenBaseline): CheckSetting[] {
  return CHECK_IDS.flatMap((check) =>
    (checks?.[check] ?? []).map(({ severity, match = {} }) => ({ check, match, severity })),
  );
}

function exposureOf({
  exposure: { sensitivePorts = [], ...settings } = {},
}: WrittenBaseline): Partial<ExposureSettings> {
  const sensitive = sensitivePorts.flatMap(({ name, protocol = [TCP], ports }) =>
    protocol.flatMap((each) => servicesOn(each, ports)).map((service) => ({ ...service, name })),
  );
  return { ...settings, sensitive };
}

function readNativeBaseline(document: Document, path: string): BaselinePart {
  const written = validate(baselineSchema, document);
  const { name, scopes } = written.deployment ?? {};
  const source = name ?? path;
  const definitions = { source, references: written.references ?? {} };
  const reading = { document, source, parties: partyReader(written.addresses ?? {}, document, definitions) };
  const part: BaselinePart = {
    source,
    written: { value: document.value },
    gaps: written.unread?.map(({ id, reason, at: place }) => ({ id, reason, source, place })),
    firewalls: written.firewalls?.map((firewall, index) => toFirewall(firewall, ["firewalls", index], reading)),
    exceptions: written.exceptions?.map((exception, index) => toException(exception, ["exceptions", index], reading)),
    checks: checksOf(written),
    exposure: exposureOf(written),
    scopes: scopesOf(written),
    ...readNetworks(written, reading),
    ...readFlows(written, reading),
    ...readControllers(written, reading),
    ...readNotify(written, reading),
    ...readFix(written, reading),
    ...readWorkloads(written, reading),
  };
  return scopes ? bind(part, scopes) : part;
}

export const nativeFormat: Format = {
  recognises: isNativeBaseline,
  read: (documents, { path }) => documents.map((document) => readNativeBaseline(document, path)),
};
