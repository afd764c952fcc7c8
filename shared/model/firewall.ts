import { IPV4, IPV6 } from "../packets/address.ts";
import type { Place } from "../util/errors.ts";
import type { Cloud } from "./cloud.ts";
import type { ListingKind } from "./estate.ts";
import { byPriority, Policy } from "./policy.ts";
import type { Reach } from "./report.ts";
import type { Resource } from "./resource.ts";
import { type Direction, flattenPeers, type Rule, type RulePeer } from "./rule.ts";
import { SERVICE_LISTS, type ServiceKind } from "./service-lists/all.ts";
import type { ListFacts } from "./service-lists/row.ts";

interface KindTraits {
  /** Left out, the kind is in both clouds or in neither. */
  readonly cloud?: Cloud;
  /** The listing that shows one to be absent. */
  readonly listing: ListingKind;
  /** A `group` guards hosts, and an `allowlist` guards itself. A `filter` stands ahead of groups; a `list` feeds them. */
  readonly role: "group" | "allowlist" | "filter" | "list";
  /** Set where no path is traced. A provider serves a managed cluster's endpoint itself, so nothing stands in the way. */
  readonly fixedReach?: Reach;
}

const KINDS = {
  "security-group": { cloud: "aws", listing: "firewalls", role: "group" },
  "network-security-group": { cloud: "azure", listing: "firewalls", role: "group" },
  "kubernetes-api": { listing: "clusters", role: "allowlist", fixedReach: "reachable" },
  "network-acl": { cloud: "aws", listing: "networkAcls", role: "filter" },
  "prefix-list": { cloud: "aws", listing: "firewalls", role: "list" },
  "host-firewall": { listing: "firewalls", role: "allowlist", fixedReach: "unknown" },
  // A baseline entry that does not say which of the others it describes.
  firewall: { listing: "firewalls", role: "allowlist" },
} as const;

const SERVICES = Object.fromEntries(
  SERVICE_LISTS.map(({ kind, cloud }) => [kind, { cloud, listing: kind, role: "allowlist", fixedReach: "reachable" }]),
) as Record<ServiceKind, KindTraits>;

export type FirewallKind = keyof typeof KINDS | ServiceKind;
export const KIND_TRAITS: Readonly<Record<FirewallKind, KindTraits>> = { ...KINDS, ...SERVICES };
export const FIREWALL_KINDS = (Object.keys(KIND_TRAITS) as FirewallKind[]).filter((kind) => kind !== "firewall");

/** How a managed cluster's own nodes call the public endpoint of its API. */
export interface ClusterNodes {
  /** The subnets of the nodes that have no public address. Empty where nodes reach the API privately. */
  readonly subnets: readonly string[];
  /** The public addresses of the nodes that have their own, by subnet. */
  readonly addressed?: readonly { readonly subnet: string; readonly address: string }[];
  /** AKS's node resource group, in lower case. It admits the load balancer there without a listing. */
  readonly resourceGroup?: string;
}

/** The rules of a network ACL from this number on are those that AWS ends it with. */
export const FIRST_BUILTIN_ACL_RULE = 32767;

/** Anything that lists who may pass. */
export interface Firewall extends Resource, Readonly<Record<Direction, Policy>> {
  readonly kind: FirewallKind;
  /** Whether it is the network ACL that came with its VPC. */
  readonly isDefault?: boolean;
  /** A prefix list that groups use. Only its drift is reported on it, and all else on the groups. */
  readonly isUsedList?: boolean;
  /** Where code declares it, for a firewall that is linted and not live. */
  readonly place?: Place;
  readonly clusterNodes?: ClusterNodes;
  /** Only for the allowlist of a service. */
  readonly list?: ListFacts;
}

/** Security groups and NSGs: the kinds that a baseline entry describes unless it names another. */
export function isGroup({ kind }: Firewall): boolean {
  return KIND_TRAITS[kind].role === "group";
}

export function grantsAccess({ kind }: Firewall): boolean {
  return ["group", "allowlist"].includes(KIND_TRAITS[kind].role);
}

/** Splits rules by direction and orders them by priority. Rules without a priority keep their order. */
export function buildPolicies(rules: readonly Rule[]): Record<Direction, Policy> {
  const policy = (direction: Direction): Policy =>
    new Policy(rules.filter((rule) => rule.direction === direction).sort(byPriority));
  return { ingress: policy("ingress"), egress: policy("egress") };
}

export function allRules({ ingress, egress }: Firewall): Rule[] {
  return [...ingress.rules, ...egress.rules];
}

/** The application security groups that a firewall's rules name, at the near end or at either. */
export function groupsNamedBy(firewall: Firewall, ends: "near" | "both"): RulePeer[] {
  const peers = allRules(firewall).flatMap(({ local = [], remote }) =>
    ends === "near" ? local : [...local, ...remote],
  );
  return flattenPeers(peers).filter(({ id, text }) => id && /^asg:/i.test(text));
}

/** Every VPC has a group named `default` that admits its own members and lets everything out. */
export function isUntouchedDefault({ kind, id, name, ingress, egress }: Firewall): boolean {
  const isOpenEgress = ({ services, remote: [peer] }: Rule): boolean =>
    services[0]?.protocol === "all" && [IPV4, IPV6].some((family) => peer?.endpoints.equals(family));
  return (
    kind === "security-group" &&
    name === "default" &&
    ingress.rules.every(({ remote }) => remote[0]?.id === id) &&
    egress.rules.every(isOpenEgress)
  );
}
