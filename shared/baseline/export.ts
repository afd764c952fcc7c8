// Writes any baseline as driftwall YAML that gives the same findings, and needs no other file.

import { isGlob, type Match } from "../model/match.ts";
import type { Party, Rule } from "../model/rule.ts";
import { ADDRESSES, IPV4, IPV6, toCidrs } from "../packets/address.ts";
import { GROUPS, PEERS } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { isRecord } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { EXPORT_MARK } from "./contents.ts";
import { parseParty } from "./formats/yaml/parties.ts";
import { writeHost, writeService } from "./formats/yaml/workloads.ts";
import { oneOrList, ruleFields, spellLiteral, writeDocument } from "./formats/yaml/write.ts";
import type { BaselinePart, DesiredFirewall } from "./model/baseline.ts";
import type { NamedParts } from "./model/format.ts";

function orNothing<T>(items: readonly T[] | undefined): T | readonly T[] | undefined {
  return items?.length ? oneOrList(items) : undefined;
}

function writeMatch({ tags, ...fields }: Match): object {
  const short = (all: Readonly<Record<string, readonly string[] | undefined>>): object =>
    Object.fromEntries(Object.entries(all).map(([key, globs]) => [key, orNothing(globs)]));
  return { ...short(fields), tags: tags && short(tags) };
}

function writeEndpoints(endpoints: Ranges): string[] {
  if (!GROUPS.covers(endpoints.intersect(PEERS))) return ["*"];
  return [...toCidrs(endpoints.intersect(ADDRESSES)), ...(endpoints.overlaps(GROUPS) ? ["group:*"] : [])];
}

function definitionOf(party: Party, spell: (entry: Party) => string): Record<string, unknown> {
  const { reference, entries, endpoints, unresolved } = party;
  // Of a sensitive address, only the family may be told.
  const family = (own: Ranges): Ranges => Ranges.union([IPV4, IPV6].filter((each) => each.overlaps(own)));
  const possibly = party.possibly && (unresolved?.secret ? family(party.possibly) : party.possibly);
  return {
    kind: reference?.kind,
    firewall: reference?.entry?.id,
    match: orNothing(reference?.matches.map(writeMatch)),
    union: reference?.union || undefined,
    within: reference?.within?.map(writeMatch),
    publicIp: reference?.address?.map(writeMatch),
    family: reference?.family,
    entries: entries?.map(spell),
    addresses: entries ? undefined : orNothing(writeEndpoints(endpoints)),
    possibly: possibly && orNothing(writeEndpoints(possibly)),
    unresolved: unresolved?.secret ? "it is marked sensitive, so it was not exported" : unresolved?.reason,
    needsScan: unresolved?.needsScan || undefined,
  };
}

/** The spelling of a party that means the same with no definition beside it, if there is one. */
function plainly(party: Party): string | undefined {
  if (party.entries || party.unresolved || party.possibly) return undefined;
  const text = party.reference ? party.text : spellLiteral(party);
  try {
    const read = parseParty(text);
    const isSame = JSON.stringify(read.reference) === JSON.stringify(party.reference);
    return isSame && read.endpoints.equals(party.endpoints) ? text : undefined;
  } catch {
    return undefined;
  }
}

/** Collects the `references` section of one document. */
class Glossary {
  readonly references = new Map<string, object>();
  readonly #keys = new Map<string, string>();
  readonly #uses = new Map<string, number>();

  readonly spell = (party: Party): string => {
    const plain = plainly(party);
    const definition = plain === undefined ? definitionOf(party, this.spell) : undefined;
    const text = plain ?? party.text;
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
        ...(definition ?? definitionOf(party, this.spell)),
      });
    return key;
  };
}

function writeRule(rule: Rule, { spell }: Glossary): object[] {
  return ruleFields({ ...rule, remote: rule.remote.map(spell), local: rule.local?.map(spell) }).map((fields) => ({
    ...fields,
    priority: rule.priority,
    optional: rule.optional || undefined,
    unresolved: rule.unresolved?.reason,
    at: rule.place && formatPlace(rule.place),
  }));
}

function writeFirewall(entry: DesiredFirewall, glossary: Glossary): object {
  const { id, name, kind, tags, place, matches, within = [], single, partial, recorded, unnamed } = entry;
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
      tags: tags.size > 0 ? Object.fromEntries(tags) : undefined,
      otherwise: orNothing(otherwise),
      within: orNothing(within.map(writeMatch)),
      single: single || undefined,
      partial: partial || undefined,
      recorded: recorded || undefined,
      unnamed,
    },
    ingress: rules.ingress?.flatMap((rule) => writeRule(rule, glossary)),
    egress: rules.egress?.flatMap((rule) => writeRule(rule, glossary)),
  };
}

function fromCode(parts: readonly BaselinePart[], name: string | undefined): object {
  const glossary = new Glossary();
  const section = <T>(pick: (part: BaselinePart) => readonly T[] | undefined, write: (item: T) => object): unknown => {
    const items = parts.flatMap((part) => pick(part) ?? []);
    return items.length > 0 ? items.map(write) : undefined;
  };
  return {
    version: 1,
    deployment: name && { name },
    firewalls: section(
      (part) => part.firewalls,
      (entry) => writeFirewall(entry, glossary),
    ),
    services: section(
      (part) => part.services,
      (service) => writeService(service, glossary.spell),
    ),
    hosts: section(
      (part) => part.hosts,
      (host) => writeHost(host, glossary.spell),
    ),
    unread: section(
      (part) => part.gaps,
      ({ id, reason, place }) => ({ id, reason, at: formatPlace(place) }),
    ),
    references: glossary.references.size > 0 ? Object.fromEntries(glossary.references) : undefined,
  };
}

/** Driftwall's own YAML stays as it was written, less its `include`, whose variables may be secrets. */
function fromYaml({ value, scopes }: NonNullable<BaselinePart["written"]>, name: string | undefined): object {
  const fields = Object.entries(isRecord(value) ? value : {}).filter(([key]) => !/^(include|deployment)$/i.test(key));
  return { version: 1, deployment: (name ?? scopes) && { name, scopes }, ...Object.fromEntries(fields) };
}

/** One YAML document for each deployment, since two of them may use the same names for different things. */
export function exportBaseline(sources: readonly NamedParts[]): string {
  const writers = sources.flatMap(({ name, parts }) => {
    const code = parts.filter(({ written }) => !written);
    const hasCode = code.some((part) => part.firewalls ?? part.services ?? part.hosts ?? part.gaps);
    return [
      ...parts.flatMap(({ written, source }) =>
        written ? [(isOnly: boolean): object => fromYaml(written, isOnly ? undefined : (source ?? name))] : [],
      ),
      ...(hasCode ? [(isOnly: boolean): object => fromCode(code, isOnly ? undefined : name)] : []),
    ];
  });
  const documents = writers.map((write) => writeDocument(write(writers.length === 1)));
  return `# ${EXPORT_MARK} Edit the code that it came from, and export again.\n${documents.join("---\n") || "version: 1\n"}`;
}
