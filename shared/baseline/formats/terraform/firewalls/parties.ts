// Turns the values of a rule's arguments into its sources and destinations.

import { exactly, type Match } from "../../../../model/match.ts";
import { prefixParty } from "../../../../model/nsg.ts";
import { listParty, type Party, type Reference } from "../../../../model/rule.ts";
import { ADDRESSES, countIpv4, countIpv6, IPV4, IPV6, tryCidr } from "../../../../packets/address.ts";
import { ANYONE, GROUPS } from "../../../../packets/peers.ts";
import { Ranges } from "../../../../packets/ranges.ts";
import { lazy, memoise } from "../../../../util/cache.ts";
import { groupBy } from "../../../../util/collections.ts";
import { InputError } from "../../../../util/errors.ts";
import { AFTER_APPLY, ASG_TYPES, GROUP_TYPES, type Instance, LIST_TYPES, PUBLIC_ADDRESSES } from "../deployment.ts";
import { isPending } from "../hcl/pending.ts";
import type { Reference as Attribute, Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";
import type { Finder } from "./finder.ts";
import type { PublicAddresses } from "./public-addresses.ts";
import { isLiteral, itemsOf, placeOf, scalarOf, sketch, textOf, whyHidden } from "./values.ts";

/** What an argument holds, and all that it could stand for. `prefix` is Azure's: an address, `*` or a service tag. */
const REACH = { ipv4: IPV4, ipv6: IPV6, cidr: ADDRESSES, prefix: ANYONE, group: GROUPS, asg: GROUPS, list: ADDRESSES };
export type Holds = keyof typeof REACH;

const NETWORKS = new Map<string, "network" | "subnet">([
  ["aws_vpc", "network"],
  ["aws_default_vpc", "network"],
  ["azurerm_virtual_network", "network"],
  ["aws_subnet", "subnet"],
  ["azurerm_subnet", "subnet"],
]);

function referenceParty(text: string, reference: Reference): Party {
  return { text, endpoints: Ranges.NONE, reference };
}

/** For an id or a name that is written out, and so may be anywhere. */
function namedParty(text: string, kind: Reference["kind"], matches: readonly Match[]): Party {
  return referenceParty(text, { kind, matches, union: false });
}

export class Parties {
  /** The addresses of the declared prefix lists that rules use. */
  readonly usedLists = new Set<string>();

  readonly #separateEntries = lazy(() =>
    groupBy(
      this.finder.deployment.resources(["aws_ec2_managed_prefix_list_entry"]),
      (entry) => this.finder.target(entry.get("prefix_list_id"), LIST_TYPES)?.address,
    ),
  );

  readonly entriesOf = memoise((list: Instance): Party[] => {
    const separate = this.#separateEntries().get(list.address) ?? [];
    const inline = separate.length > 0 && list.mayBeCopy?.("entry") ? [] : list.blocks("entry");
    return [...inline, ...separate].flatMap((entry) =>
      this.read(entry, "cidr", "cidr").map((party) =>
        entry.uncertain && !party.unresolved
          ? { ...party, ...doubtful(party.text, party.reference ? ADDRESSES : party.endpoints, entry.uncertain.reason) }
          : party,
      ),
    );
  });

  constructor(
    private readonly finder: Finder,
    private readonly publicAddresses: PublicAddresses,
    private readonly source: string,
  ) {}

  read(settings: Settings, name: string, holds: Holds): Party[] {
    const argument = settings.range(name);
    return itemsOf(settings.get(name)).map((value) => {
      const literal = isLiteral(value) && !value.origin?.file.startsWith("--") ? value.origin : undefined;
      const place = placeOf(literal ?? argument ?? settings.place);
      const party = this.#party(value, holds) ?? unreadable(value, name, holds);
      return { ...party, place, literal, argument };
    });
  }

  /** The group that an id names, which need not be one that is declared here. */
  group(given: Value): Party | undefined {
    const { finder } = this;
    const value = withoutOwner(given);
    const vpc = finder.target(value, ["aws_vpc", "aws_default_vpc"]);
    if (vpc) {
      const network = finder.networkOf(value)?.network;
      const ways = [...(network ? [{ name: ["default"], network }] : []), { name: ["default"] }];
      return referenceParty("group:default", finder.referenceTo(vpc, "group", ways));
    }
    const isClusterGroup = value.kind === "reference" && value.path.at(-1) === "cluster_security_group_id";
    const cluster = isClusterGroup ? finder.target(value, ["aws_eks_cluster"]) : undefined;
    const clusterName = cluster && finder.field(cluster, "name");
    if (cluster && clusterName) {
      const name = `eks-cluster-sg-${clusterName}`;
      const ways = [{ name: [`${exactly(name)}-*`], tags: { "aws:eks:cluster-name": [exactly(clusterName)] } }];
      return referenceParty(`group:${name}`, finder.referenceTo(cluster, "group", ways));
    }
    const instance = finder.target(value, [...GROUP_TYPES, "aws_security_groups"]);
    if (instance) {
      return referenceParty(`group:${finder.nameOf(instance)}`, {
        ...finder.referenceTo(instance, "group"),
        union: instance.type === "aws_security_groups",
        entry: instance.mode === "managed" ? { source: this.source, id: instance.address } : undefined,
      });
    }
    // A group in another account is written ACCOUNT/ID, and one in the default VPC may go by its name.
    const written = textOf(value)?.replace(/^\d{12}\//, "");
    if (written === undefined) return undefined;
    return namedParty(`group:${written}`, "group", [
      { [written.startsWith("sg-") ? "id" : "name"]: [exactly(written)] },
    ]);
  }

  #party(value: Value, holds: Holds): Party | undefined {
    if (holds === "group") return this.group(value);
    if (holds === "asg") return this.#applicationGroup(value);
    if (holds === "list") return this.#list(value);
    const attribute = attributeIn(value);
    return attribute ? this.#symbolic(attribute, holds) : this.#address(value, holds);
  }

  #address(value: Value, holds: Holds): Party | undefined {
    const text = scalarOf(value);
    if (text === undefined) return undefined;
    const endpoints = tryCidr(text);
    const isTag = holds === "prefix" && /^(\*|\/0|[a-z][\w.]*)$/i.test(text) && !value.sensitive;
    if (!endpoints) {
      if (isTag) return prefixParty(text);
      // Anything else is taken for a placeholder.
      if (isLiteral(value) && /^(\d[\d.]*|[\da-f]*:[\da-f:]*)(\/\d*)?$/i.test(text))
        throw new InputError(`"${text}" is not an IP address or a CIDR block`, value.origin && placeOf(value.origin));
      return undefined;
    }
    const holder = value.origin ? undefined : this.publicAddresses.holderOf(endpoints);
    if (holder) return this.publicAddresses.party(holder);
    // A range this wide identifies nobody, and hiding it would hide an exposure.
    const isWide = countIpv4(endpoints) >= 2 ** 20 || countIpv6(endpoints) >= 2 ** 104;
    if (!value.sensitive || isWide) return { text, endpoints };
    const unresolved = {
      reason: "it is marked sensitive, and the firewall does not admit it",
      needsScan: true,
      secret: true,
    };
    return { text: "a sensitive address", endpoints: Ranges.NONE, possibly: endpoints, unresolved };
  }

  #symbolic({ address, path: [name] }: Attribute, holds: Holds): Party | undefined {
    const { finder } = this;
    const instance = finder.deployment.resource(address);
    if (!instance) return undefined;
    if (PUBLIC_ADDRESSES.get(instance.type) === name) return this.publicAddresses.party(instance);
    if (instance.type === "aws_prefix_list" && name === "cidr_blocks") return this.#liveList(instance);
    const kind = NETWORKS.get(instance.type);
    if (!kind || !/^((ipv6_)?cidr_block|address_(space|prefix|prefixes))$/.test(String(name))) return undefined;
    const family = holds === "prefix" ? undefined : name === "cidr_block" ? "ipv4" : "ipv6";
    const own = kind === "network" && finder.holdsEveryGroup(instance) ? [{ name: ["*"] }] : [];
    const reference = finder.referenceTo(instance, kind, [...finder.matchesOf(instance), ...own]);
    return referenceParty(`${address}.${name}`, { ...reference, family });
  }

  #applicationGroup(value: Value): Party | undefined {
    const instance = this.finder.target(value, ASG_TYPES);
    if (instance)
      return referenceParty(`asg:${this.finder.nameOf(instance)}`, this.finder.referenceTo(instance, "asg"));
    const id = textOf(value);
    return id === undefined ? undefined : namedParty(`asg:${id.split("/").at(-1)}`, "asg", [{ id: [exactly(id)] }]);
  }

  /** A list that is declared here means its declared entries, so that an entry added by hand is drift. */
  #list(value: Value): Party | undefined {
    const instance =
      this.finder.target(value, LIST_TYPES) ??
      (value.kind === "reference" ? this.finder.target(value, ["aws_prefix_list", "aws_vpc_endpoint"]) : undefined);
    if (instance?.mode === "managed" && LIST_TYPES.includes(instance.type)) {
      this.usedLists.add(instance.address);
      return listParty(`list:${this.finder.nameOf(instance)}`, this.entriesOf(instance));
    }
    if (instance) return this.#liveList(instance);
    const id = textOf(value);
    return id === undefined ? undefined : namedParty(`list:${id}`, "list", [{ id: [exactly(id)] }]);
  }

  #liveList(instance: Instance): Party {
    const { finder } = this;
    if (instance.type !== "aws_vpc_endpoint")
      return referenceParty(`list:${finder.nameOf(instance)}`, finder.referenceTo(instance, "list"));
    const service = finder.field(instance, "service_name");
    return namedParty(`list:${service ?? instance.address}`, "list", service ? [{ name: [exactly(service)] }] : []);
  }
}

/** The id in `"${account}/${a.b.id}"`. */
function withoutOwner(value: Value): Value {
  const [before, id] = value.kind === "template" ? value.parts.slice(-2) : [];
  return id?.kind === "reference" && scalarOf(before)?.endsWith("/") ? id : value;
}

/** The attribute in `a.b.c` or in `"${a.b.c}/32"`. */
function attributeIn(value: Value): Attribute | undefined {
  if (value.kind === "reference") return value;
  const [first, suffix, ...rest] = value.kind === "template" ? value.parts : [];
  const isHost = /^\/(32|128)$/.test(scalarOf(suffix) ?? "") && rest.length === 0;
  return first?.kind === "reference" && isHost ? first : undefined;
}

function doubtful(text: string, possibly: Ranges, reason: string, needsScan?: boolean): Party {
  return { text, endpoints: Ranges.NONE, possibly, unresolved: { reason, needsScan }, reference: undefined };
}

function unreadable(value: Value, name: string, holds: Holds): Party {
  const reason = isPending(value) || textOf(value) === undefined ? whyHidden(value) : "it is not an address";
  // A group or a host's own address that the cloud will assign cannot be the Internet, so `lint` has nothing to say.
  const isAssigned = value.kind === "reference" || reason === AFTER_APPLY;
  const isHost = /(^|_)ip(_address)?$/.test(String(attributeIn(value)?.path.at(-1)));
  const text = (isPending(value) || isLiteral(value) ? sketch(value) : undefined) ?? name;
  return doubtful(text, REACH[holds], reason, isHost || (isAssigned && REACH[holds] === GROUPS));
}
