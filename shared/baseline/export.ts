// Writes any baseline as driftwall YAML that gives the same findings, and needs no other file.

import { isGlob, type Match } from "../model/match.ts";
import type { Rule, RulePeer, Unresolved } from "../model/rule.ts";
import { ADDRESSES, IPV4, IPV6, toCidrs } from "../packets/address.ts";
import { GROUPS, NAMED_PEERS } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { isRecord } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { parsePeer } from "./formats/yaml/peers.ts";
import { writeHost, writeService } from "./formats/yaml/workloads.ts";
import { formatLiteralPeer, oneOrList, toYamlRules, writeDocument } from "./formats/yaml/write.ts";
import { type Attachment, canBePaired } from "./model/attachment.ts";
import type { BaselinePart, DesiredFirewall, UnreadSource } from "./model/baseline.ts";
import type { LoadedSource } from "./model/format.ts";
import { EXPORT_MARK } from "./path-contents.ts";

function nonEmpty<T>(items: readonly T[]): readonly T[] | undefined {
  return items.length > 0 ? items : undefined;
}

function optionalList<T>(items: readonly T[] | undefined): T | readonly T[] | undefined {
  return items?.length ? oneOrList(items) : undefined;
}

function writeMatch({ tags, ...fields }: Match): object {
  const short = (all: Readonly<Record<string, readonly string[] | undefined>>): object =>
    Object.fromEntries(Object.entries(all).map(([key, globs]) => [key, optionalList(globs)]));
  return { ...short(fields), tags: tags && short(tags) };
}

function writeEndpoints(endpoints: Ranges): string[] {
  if (!GROUPS.covers(endpoints.intersect(NAMED_PEERS))) return ["*"];
  return [...toCidrs(endpoints.intersect(ADDRESSES)), ...(endpoints.overlaps(GROUPS) ? ["group:*"] : [])];
}

function writeReference(peer: RulePeer, format: (entry: RulePeer) => string): Record<string, unknown> {
  const { reference, entries, endpoints, unresolved } = peer;
  // Only the family of a sensitive address may be exported.
  const family = (own: Ranges): Ranges => Ranges.union([IPV4, IPV6].filter((each) => each.overlaps(own)));
  const holdsSecret = [peer, ...(entries ?? [])].some((each) => each.unresolved?.secret);
  const possibly = peer.possibly && (holdsSecret ? family(peer.possibly) : peer.possibly);
  return {
    kind: reference?.kind,
    firewall: reference?.entry?.id,
    match: optionalList(reference?.matches.map(writeMatch)),
    union: reference?.union || undefined,
    within: reference?.within?.map(writeMatch),
    publicIp: reference?.address?.map(writeMatch),
    family: reference?.family,
    unapplied: reference?.unapplied,
    entries: entries?.map(format),
    addresses: entries ? undefined : optionalList(writeEndpoints(endpoints)),
    possibly: possibly && optionalList(writeEndpoints(possibly)),
    unresolved: unresolved?.secret ? "it is marked sensitive, so it was not exported" : unresolved?.reason,
    ...writeCause(unresolved),
    prefixLength: unresolved?.prefixLength,
    needsScan: unresolved?.needsScan || undefined,
  };
}

/** The peer as text that needs no entry under `references`, if there is such a form. */
function formatInline(peer: RulePeer): string | undefined {
  if (peer.entries || peer.unresolved || peer.possibly) return undefined;
  const text = peer.reference ? peer.text : formatLiteralPeer(peer);
  try {
    const read = parsePeer(text);
    const isSame = JSON.stringify(read.reference) === JSON.stringify(peer.reference);
    return isSame && read.endpoints.equals(peer.endpoints) ? text : undefined;
  } catch {
    return undefined;
  }
}

/** Collects the `references` section of one document. */
class ReferenceTable {
  readonly references = new Map<string, object>();
  readonly #keys = new Map<string, string>();
  readonly #uses = new Map<string, number>();

  readonly format = (peer: RulePeer): string => {
    const plain = formatInline(peer);
    const definition = plain === undefined ? writeReference(peer, this.format) : undefined;
    const text = plain ?? peer.text;
    const meaning = JSON.stringify([text, definition]);
    const known = this.#keys.get(meaning);
    if (known !== undefined) return known;
    const uses = (this.#uses.get(text) ?? 0) + 1;
    const key = uses > 1 ? `${text} (${uses})` : text;
    this.#uses.set(text, uses);
    this.#keys.set(meaning, key);
    if (definition || key !== text)
      this.references.set(key, {
        text: key === text ? undefined : text,
        ...(definition ?? writeReference(peer, this.format)),
      });
    return key;
  };
}

function writeRule(rule: Rule, { format }: ReferenceTable): object[] {
  return toYamlRules({ ...rule, remote: rule.remote.map(format), local: rule.local?.map(format) }).map((fields) => ({
    ...fields,
    priority: rule.priority,
    optional: rule.optional || undefined,
    byDefault: rule.byDefault,
    trackedById: rule.trackedById,
    unresolved: rule.unresolved?.reason,
    ...writeCause(rule.unresolved),
    unknownService: rule.unresolved?.unknownService,
    at: rule.place && formatPlace(rule.place),
    calls: rule.place?.calls?.map(formatPlace),
  }));
}

function writeFirewall(entry: DesiredFirewall, table: ReferenceTable): object {
  const { id, name, kind, tags, place, matches, within = [], single, partial, recorded, settled, unnamed } = entry;
  const [scope, ...others] = within.flatMap((each) => each.scope ?? []);
  const rules = (scope && others.length === 0 && !isGlob(scope) && entry.rulesIn?.(scope)) || entry.rules;
  const [match, ...otherwise] = matches.map(writeMatch);
  return {
    match,
    code: {
      id,
      name,
      kind,
      at: formatPlace(place),
      calls: place.calls?.map(formatPlace),
      tags: tags.size > 0 ? Object.fromEntries(tags) : undefined,
      otherwise: optionalList(otherwise),
      within: optionalList(within.map(writeMatch)),
      single: single || undefined,
      isDefault: entry.isDefault,
      partial: partial || undefined,
      recorded: recorded || undefined,
      settled,
      optional: entry.optional,
      handedTo: entry.handedTo,
      unnamed: unnamed?.reason,
      ...writeCause(unnamed),
    },
    ingress: rules.ingress?.flatMap((rule) => writeRule(rule, table)),
    egress: rules.egress?.flatMap((rule) => writeRule(rule, table)),
  };
}

function writeAttachment({ resource, holder, firewalls, within = [], incomplete, update }: Attachment): object {
  const [match, ...otherwise] = holder.matches.map(writeMatch);
  return {
    firewall: optionalList(firewalls.flatMap(({ matches }) => matches.map(writeMatch))),
    to: holder.kind,
    match,
    address: holder.address,
    code: {
      id: resource.id,
      kind: resource.kind,
      at: formatPlace({ file: resource.file ?? "", line: resource.line }),
      holder: holder.declaredAs,
      exists: holder.exists,
      firewalls: optionalList(firewalls.flatMap(({ entry }) => entry?.id ?? [])),
      otherwise: optionalList(otherwise),
      within: optionalList(within.map(writeMatch)),
      incomplete,
      update,
    },
  };
}

function writeCause({ cause, conditional }: Pick<Unresolved, "cause" | "conditional"> = {}): object {
  const { place, ...rest } = cause ?? {};
  return { cause: cause && { ...rest, at: place && formatPlace(place) }, conditional: conditional || undefined };
}

function writeUnread({ id, reason, remedy, place, cause, harmless, skipped, open }: UnreadSource): object {
  return {
    id,
    reason,
    remedy,
    at: formatPlace(place),
    ...writeCause({ cause }),
    harmless: harmless || undefined,
    skipped,
    open: open?.map(({ place: at, ...rest }) => ({ ...rest, at: at && formatPlace(at) })),
  };
}

function exportCode(parts: readonly BaselinePart[], name: string | undefined): object {
  const table = new ReferenceTable();
  const firewalls = parts.flatMap((part) => part.firewalls ?? []).map((entry) => writeFirewall(entry, table));
  const services = parts.flatMap((part) => part.services ?? []).map((service) => writeService(service, table.format));
  const hosts = parts.flatMap((part) => part.hosts ?? []).map((host) => writeHost(host, table.format));
  const unread = parts.flatMap((part) => part.unreadSources ?? []);
  return {
    version: 1,
    deployment: name && { name },
    firewalls: nonEmpty(firewalls),
    attachments: nonEmpty(
      parts
        .flatMap((part) => part.attachments ?? [])
        .filter(canBePaired)
        .map(writeAttachment),
    ),
    services: nonEmpty(services),
    hosts: nonEmpty(hosts),
    unread: nonEmpty(unread.map(writeUnread)),
    references: table.references.size > 0 ? Object.fromEntries(table.references) : undefined,
  };
}

/** Driftwall's own YAML stays as it was written, less its `include`, whose variables may be secrets. */
function exportNative({ value, scopes }: NonNullable<BaselinePart["written"]>, name: string | undefined): object {
  const fields = Object.entries(isRecord(value) ? value : {}).filter(([key]) => !/^(include|deployment)$/i.test(key));
  return { version: 1, deployment: (name ?? scopes) && { name, scopes }, ...Object.fromEntries(fields) };
}

/** One YAML document for each deployment, since two of them may use the same names for different things. */
export function exportBaseline(sources: readonly LoadedSource[]): string {
  const writers = sources.flatMap(({ name, parts }) => {
    const code = parts.filter(({ written }) => !written);
    const hasCode = code.some(
      (part) => part.firewalls ?? part.services ?? part.hosts ?? part.unreadSources ?? part.attachments,
    );
    return [
      ...parts.flatMap(({ written, source }) =>
        written ? [(isOnly: boolean): object => exportNative(written, isOnly ? undefined : (source ?? name))] : [],
      ),
      ...(hasCode ? [(isOnly: boolean): object => exportCode(code, isOnly ? undefined : name)] : []),
    ];
  });
  const documents = writers.map((write) => writeDocument(write(writers.length === 1)));
  return `# ${EXPORT_MARK} Edit the code that it came from, and export again.\n${documents.join("---\n") || "version: 1\n"}`;
}
