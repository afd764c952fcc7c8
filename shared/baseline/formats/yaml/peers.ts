import type { Document, KeyPath } from "../../../input/document.ts";
import { isGlob, type Match } from "../../../model/match.ts";
import { prefixPeer } from "../../../model/nsg-rules.ts";
import { addressPeer, listPeer, type Reference, type RulePeer } from "../../../model/rule.ts";
import { cidr } from "../../../packets/address.ts";
import { Ranges } from "../../../packets/ranges.ts";
import { memoise } from "../../../util/cache.ts";
import { at, InputError, type Place } from "../../../util/errors.ts";
import { writtenPrefixLength } from "../../model/peers.ts";
import { readUnresolved, type WrittenReference } from "./export-fields.ts";
import type { WrittenBaseline } from "./schema.ts";

const MAX_NESTING = 16;
const MAX_ENTRIES = 100_000;

// Any other tag is written `tag:NAME`, so that a misspelt address name is an error and not a tag.
const BARE_TAG =
  /^(\*|any|internet|virtualnetwork|azure\w+|apimanagement|appservice\w*|batchnodemanagement|datafactory\w*|eventhub|gatewaymanager|hdinsight|logicapps\w*|servicebus|servicefabric|sql\w*|storage)(\.\w+)?$/i;

const REFERENCE =
  /^(group|asg|list|nat|ip):\s*(.+?)(?:@(aws(?::.*)?|azure(?::.*)?|\d{12}|[\da-f]{8}-[\da-f-]{27}))?$/is;

export function isBareTag(text: string): boolean {
  return BARE_TAG.test(text);
}

/** `aws`, `aws:ACCOUNT`, a whole scope id, or just an account or subscription. */
function parseQualifier(text: string | undefined): Match {
  if (text === undefined) return {};
  return /^(aws|azure)/i.test(text) ? { scope: [text, `${text}:*`] } : { account: [text] };
}

function toReference(prefix: string, name: string, where: Match): Reference {
  const kind = prefix === "ip" ? "public-ip" : (prefix as Reference["kind"]);
  const network = kind === "nat" ? /^network:(.+)$/.exec(name)?.[1] : undefined;
  const selectors: Match[] = network
    ? [{ network: [network] }]
    : [{ name: [name] }, { id: [name] }, ...(kind === "nat" ? [{ network: [name] }] : [])];
  return { kind, matches: selectors.map((selector) => ({ ...selector, ...where })), union: isGlob(name) };
}

/** Parses any peer other than a name from `addresses`. */
export function parsePeer(written: string): RulePeer {
  const text = written.replace(/^sg-[\da-f]+$/, "group:$&").replace(/^pl-[\da-f]+$/, "list:$&");
  if (text.toLowerCase() === "self")
    return { text, endpoints: Ranges.NONE, reference: { kind: "self", matches: [], union: false } };
  const [, prefix, name, scope] = REFERENCE.exec(text) ?? [];
  if (prefix && name)
    return { text, endpoints: Ranges.NONE, reference: toReference(prefix.toLowerCase(), name, parseQualifier(scope)) };
  if (/^tag:/i.test(text) || isBareTag(text)) return prefixPeer(text.replace(/^tag:/i, ""));
  if (/^[\d.]+(\/|$)|^[\da-f]*:[\da-f]*:|^\d+\./i.test(text)) return addressPeer(text);
  throw new InputError(
    `"${text}" is not an address, a name under \`addresses\`, or a group:, asg:, list:, nat:, ip: or tag: reference`,
  );
}

function definedPeer(key: string, written: WrittenReference, source: string): RulePeer {
  const { text = key, kind, match: matches = [], union = false, firewall, publicIp: address, family, within } = written;
  // The first release kept the size of an unknown host only in its text.
  const prefixLength = writtenPrefixLength(/\}(\/(32|128))$/.exec(text)?.[1]);
  const entry = firewall === undefined ? undefined : { source, id: firewall };
  return {
    text,
    endpoints: written.addresses ?? Ranges.NONE,
    possibly: written.possibly,
    unresolved: readUnresolved({ prefixLength, ...written }),
    reference: kind && { kind, matches, union, within, entry, address, family, unapplied: written.unapplied },
  };
}

export type PeerListReader = (texts: readonly string[], path: KeyPath) => RulePeer[];

/** Reads the peers of one baseline file, expanding the names under `addresses` to their entries. */
export function createPeerReader(baseline: WrittenBaseline, document: Document, source: string): PeerListReader {
  const addresses = new Map(Object.entries(baseline.addresses ?? {}));
  const references = new Map(Object.entries(baseline.references ?? {}));
  const sets = new Map<string, RulePeer>();
  const peerOf = memoise(parsePeer);
  const sizes = new Map<RulePeer, number>();

  const namedSet = (name: string, entries: readonly string[], trail: readonly string[], place: Place): RulePeer => {
    if (trail.includes(name)) throw new InputError(`the addresses "${name}" contain themselves`, place);
    if (trail.length >= MAX_NESTING)
      throw new InputError(`addresses are nested deeper than the limit of ${MAX_NESTING}`, place);
    const set = sets.get(name) ?? listPeer(name, read(entries, ["addresses", name], [...trail, name]));
    const size = sizes.get(set) ?? (set.entries ?? []).reduce((sum, entry) => sum + (sizes.get(entry) ?? 1), 0);
    if (size > MAX_ENTRIES) throw new InputError(`"${name}" expands past the limit of ${MAX_ENTRIES} addresses`, place);
    sets.set(name, set);
    sizes.set(set, size);
    return set;
  };

  const read = (texts: readonly string[], path: KeyPath, trail: readonly string[]): RulePeer[] =>
    texts.map((written, index) => {
      const text = written.trim();
      const place = document.placeOf([...path, index]);
      const defined = references.get(written);
      if (defined?.entries) return { ...namedSet(written, defined.entries, trail, place), text: defined.text ?? text };
      if (defined) return { ...definedPeer(written, defined, source), place };
      const entries = addresses.get(text);
      if (entries) return namedSet(text, entries, trail, place);
      // Addresses seldom repeat, while rules that name the same group can share the search for it.
      if (/^\d+\./.test(text)) return { text, endpoints: at(place, () => cidr(text)), place };
      const peer = at(place, () => peerOf(text));
      return Object.assign({ place }, peer);
    });

  // A fault in a set is an error even while no rule uses it.
  for (const [name, entries] of addresses) namedSet(name, entries, [], document.placeOf(["addresses", name]));
  return (texts, path) => read(texts, path, []);
}
