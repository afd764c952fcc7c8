// Turns the values of a rule's arguments into its sources and destinations.

import { escapeGlob } from "../../model/match.ts";
import { prefixPeer } from "../../model/nsg-rules.ts";
import { listPeer, type RulePeer, type Unresolved } from "../../model/rule.ts";
import { ADDRESSES, tryCidr } from "../../packets/address.ts";
import { GROUPS } from "../../packets/named-peers.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { groupBy, present } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import {
  defaultGroupMatches,
  type PeerKind,
  peerById,
  referencePeer,
  secretPeer,
  unresolvedPeer,
  WIDEST,
  writtenGroup,
} from "../model/peers.ts";
import { boundsOf, RANGE_ATTRIBUTE } from "../values/bounds.ts";
import { isPending, optionsOf } from "../values/pending.ts";
import { displayValue, isLiteral, itemsOf, scalarOf, textOf, whyNoText, withoutOffsets } from "../values/text.ts";
import type { Reference as Attribute, Range, Value } from "../values/value.ts";
import {
  ASG_TYPES,
  type Deployment,
  GROUP_TYPES,
  type Instance,
  LIST_TYPES,
  NETWORK_TYPES,
  PUBLIC_IP_ATTRIBUTES,
  type Settings,
  VPC_TYPES,
} from "./deployment.ts";
import { updateMode } from "./entries.ts";
import type { InstanceFinder } from "./finder.ts";
import type { PublicAddresses } from "./public-addresses.ts";

export class PeerReader {
  /** The addresses of the declared prefix lists that rules use. */
  readonly usedLists = new Set<string>();

  readonly #separateEntries = memoise((root: Deployment) =>
    groupBy(
      root.resources(["aws_ec2_managed_prefix_list_entry"]),
      (entry) => this.finder.resolve(entry.get("prefix_list_id"), LIST_TYPES)?.address,
    ),
  );

  readonly entriesOf = memoise((list: Instance): RulePeer[] => {
    const separate = this.#separateEntries(this.finder.rootOf(list)).get(list.address) ?? [];
    const inline = separate.length > 0 && list.mayBeCopy?.("entry") ? [] : list.blocks("entry");
    const own = inline.flatMap((entry) => this.#entry(entry));
    return [
      ...(list.ignores?.("entry") ? own.map((peer) => ({ ...peer, isIgnored: true })) : own),
      ...separate.flatMap((entry) => this.#entry(entry)),
    ];
  });

  constructor(
    private readonly finder: InstanceFinder,
    private readonly publicAddresses: PublicAddresses,
    private readonly source: string,
  ) {}

  /** `given` is for addresses that are only a part of the argument's value. */
  read(settings: Settings, name: string, peerKind: PeerKind, given = settings.get(name)): RulePeer[] {
    const argument = settings.range(name);
    return itemsOf(given).flatMap((value) => {
      const literal = isLiteral(value) && !value.origin?.file.startsWith("--") ? value.origin : undefined;
      const place = withoutOffsets(literal ?? argument ?? settings.place);
      const peer = this.#peer(value, peerKind);
      const peers = peer ? [peer] : unknownPeers(value, settings.spell?.(name) ?? name, peerKind);
      const written = { place, literal: ifWritten(literal), argument: ifWritten(argument) };
      return peers.map((each) => ({ ...each, ...written, suppliedBy: value.suppliedBy }));
    });
  }

  /** The group that an id names, which need not be one that is declared here. */
  group(given: Value): RulePeer | undefined {
    const { finder } = this;
    const value = withoutAccount(given);
    const vpc = finder.resolve(value, VPC_TYPES);
    if (vpc) {
      const matches = defaultGroupMatches(finder.networkOf(value)?.network);
      return referencePeer("group:default", finder.referenceTo(vpc, "group", matches));
    }
    const isClusterGroup = value.kind === "reference" && value.path.at(-1) === "cluster_security_group_id";
    const cluster = isClusterGroup ? finder.resolve(value, ["aws_eks_cluster"]) : undefined;
    const clusterName = cluster && finder.field(cluster, "name");
    if (cluster && clusterName) {
      const name = `eks-cluster-sg-${clusterName}`;
      const match = { name: [`${escapeGlob(name)}-*`], tags: { "aws:eks:cluster-name": [escapeGlob(clusterName)] } };
      return referencePeer(`group:${name}`, finder.referenceTo(cluster, "group", [match]));
    }
    const instance = finder.resolve(value, [...GROUP_TYPES, "aws_security_groups"]);
    if (instance) {
      return referencePeer(`group:${finder.nameOf(instance)}`, {
        ...finder.referenceTo(instance, "group"),
        union: instance.type === "aws_security_groups",
        entry: finder.isOwn(instance) ? { source: this.source, id: instance.address } : undefined,
      });
    }
    const written = textOf(value);
    if (written === undefined) return undefined;
    const { name, matches } = writtenGroup(written);
    return referencePeer(`group:${name}`, { kind: "group", matches });
  }

  #peer(value: Value, peerKind: PeerKind): RulePeer | undefined {
    if (peerKind === "group") return this.group(value);
    if (peerKind === "asg") return this.#applicationGroup(value);
    if (peerKind === "list") return this.#list(value);
    const attribute = findAttribute(value);
    return attribute ? this.#symbolic(attribute, peerKind) : this.#address(value, peerKind);
  }

  #entry(entry: Settings): RulePeer[] {
    return this.read(entry, "cidr", "cidr").map((peer) => {
      if (!entry.uncertain || peer.unresolved) return peer;
      const possibly = peer.reference ? ADDRESSES : peer.endpoints;
      const unresolved = { ...whyNoText(entry.uncertain), conditional: !peer.reference };
      return { ...peer, ...unresolvedPeer(peer.text, possibly, unresolved), reference: undefined };
    });
  }

  #address(value: Value, peerKind: PeerKind): RulePeer | undefined {
    const text = scalarOf(value);
    if (text === undefined) return undefined;
    const endpoints = tryCidr(text);
    const isTag = peerKind === "prefix" && /^(\*|\/0|[a-z][\w.]*)$/i.test(text) && !value.sensitive;
    if (!endpoints) {
      if (isTag) return prefixPeer(text);
      // Anything else is taken for a placeholder.
      if (isLiteral(value) && /^(\d[\d.]*|[\da-f]*:[\da-f:]*)(\/\d*)?$/i.test(text))
        throw new InputError(
          `"${text}" is not an IP address or a CIDR block`,
          value.origin && withoutOffsets(value.origin),
        );
      return undefined;
    }
    const holder = value.origin ? undefined : this.publicAddresses.holderOf(endpoints);
    if (holder) return this.publicAddresses.toPeer(holder);
    return value.sensitive ? secretPeer(text, endpoints) : { text, endpoints };
  }

  #symbolic({ address, path: [name] }: Attribute, peerKind: PeerKind): RulePeer | undefined {
    const { finder } = this;
    const instance = finder.deployment.resource(address);
    if (!instance) return undefined;
    if (PUBLIC_IP_ATTRIBUTES.get(instance.type) === name) return this.publicAddresses.toPeer(instance);
    if (instance.type === "aws_prefix_list" && name === "cidr_blocks") return this.#liveList(instance);
    const kind = NETWORK_TYPES.get(instance.type);
    if (!kind || !RANGE_ATTRIBUTE.test(String(name))) return undefined;
    const family = peerKind === "prefix" ? undefined : name === "cidr_block" ? "ipv4" : "ipv6";
    const own = kind === "network" && finder.holdsEveryGroup(instance) ? [{ name: ["*"] }] : [];
    const reference = finder.referenceTo(instance, kind, [...finder.buildMatches(instance), ...own]);
    return referencePeer(`${address}.${name}`, { ...reference, family });
  }

  #applicationGroup(value: Value): RulePeer | undefined {
    const instance = this.finder.resolve(value, ASG_TYPES);
    if (instance) return referencePeer(`asg:${this.finder.nameOf(instance)}`, this.finder.referenceTo(instance, "asg"));
    const id = textOf(value);
    return id === undefined ? undefined : peerById("asg", id);
  }

  /** A list that is declared here means its declared entries, so that an entry added by hand is drift. */
  #list(value: Value): RulePeer | undefined {
    const instance =
      this.finder.resolve(value, LIST_TYPES) ??
      (value.kind === "reference" ? this.finder.resolve(value, ["aws_prefix_list", "aws_vpc_endpoint"]) : undefined);
    if (instance?.mode === "managed" && LIST_TYPES.includes(instance.type)) {
      this.usedLists.add(instance.address);
      // Another root's entries are not this one's to edit.
      const entries = this.entriesOf(instance).map((entry) =>
        this.finder.isOwn(instance) ? entry : { ...entry, literal: undefined, argument: undefined },
      );
      const keepsOtherEntries = updateMode(instance, "entry") === "merge" || undefined;
      return { ...listPeer(`list:${this.finder.nameOf(instance)}`, entries), keepsOtherEntries };
    }
    if (instance) return this.#liveList(instance);
    const id = textOf(value);
    return id === undefined ? undefined : peerById("list", id);
  }

  #liveList(instance: Instance): RulePeer {
    const { finder } = this;
    if (instance.type !== "aws_vpc_endpoint")
      return referencePeer(`list:${finder.nameOf(instance)}`, finder.referenceTo(instance, "list"));
    const service = finder.field(instance, "service_name");
    const matches = service ? [{ name: [escapeGlob(service)] }] : [];
    return referencePeer(`list:${service ?? instance.address}`, { kind: "list", matches });
  }
}

/** Code that is in no file, such as a stand-in's, has a range with no width. `fix` has nothing to edit there. */
function ifWritten(range: Range | undefined): Range | undefined {
  return range && range.end > range.start ? range : undefined;
}

/** The id in `"${account}/${a.b.id}"`. */
function withoutAccount(value: Value): Value {
  const [before, id] = value.kind === "template" ? value.parts.slice(-2) : [];
  return id?.kind === "reference" && scalarOf(before)?.endsWith("/") ? id : value;
}

/** The attribute in `a.b.c` or in `"${a.b.c}/32"`. */
function findAttribute(value: Value): Attribute | undefined {
  if (value.kind === "reference") return value;
  const [first, suffix, ...rest] = value.kind === "template" ? value.parts : [];
  const isHost = /^\/(32|128)$/.test(scalarOf(suffix) ?? "") && rest.length === 0;
  return first?.kind === "reference" && isHost ? first : undefined;
}

function isNetworkRange(value: Value): boolean {
  return value.bounds?.network === "range";
}

/** An unknown choice among addresses gives each as a peer that may be there. */
function unknownPeers(value: Value, name: string, peerKind: PeerKind): RulePeer[] {
  const whole = unreadablePeer(value, name, peerKind);
  const { unresolved } = whole;
  if (!unresolved || value.kind !== "unknown" || WIDEST[peerKind] === GROUPS || peerKind === "list") return [whole];
  const toRange = (text = ""): Ranges | undefined =>
    peerKind === "prefix" && /^(\*|internet)$/i.test(text) ? prefixPeer(text).endpoints : tryCidr(text);
  const options = optionsOf(value).flatMap(itemsOf);
  const ranges = options.map((option) => toRange(textOf(option)));
  const known = present(ranges).map((possibly) => ({
    ...whole,
    possibly,
    unresolved: { ...unresolved, conditional: true },
  }));
  if (known.length > 0 && known.length === ranges.length) return known;
  const isInside = options.length > 0 && options.every((option, at) => ranges[at] || isNetworkRange(option));
  const lengths = options.flatMap((option, at) => (ranges[at] ? [] : (boundsOf(option)?.prefixLength ?? 0)));
  const prefixLength = (lengths.length > 0 && Math.min(...lengths)) || unresolved.prefixLength;
  const rest = { ...unresolved, prefixLength, needsScan: isInside || unresolved.needsScan };
  return [{ ...whole, unresolved: rest }, ...known];
}

function unreadablePeer(value: Value, name: string, peerKind: PeerKind): RulePeer {
  const why: Unresolved =
    isPending(value) || textOf(value) === undefined ? whyNoText(value) : { reason: "it is not an address" };
  // A group, a network's range or a host's own address cannot be the Internet, so `lint` has nothing to say.
  const isAssigned = value.kind === "reference" || why.cause?.needs === "apply";
  const isHost = /(^|_)ip(_address)?$/.test(String(findAttribute(value)?.path.at(-1)));
  const text = (isPending(value) || isLiteral(value) ? displayValue(value) : undefined) ?? name;
  const needsScan = isHost || isNetworkRange(value) || (isAssigned && WIDEST[peerKind] === GROUPS);
  const { block = "", prefixLength } = boundsOf(value) ?? {};
  const possibly = tryCidr(block) ?? WIDEST[peerKind];
  return unresolvedPeer(text, possibly, { ...why, needsScan, prefixLength });
}
