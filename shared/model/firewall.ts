import { IPV4, IPV6 } from "../packets/address.ts";
import type { Place } from "../util/errors.ts";
import { Policy } from "./policy.ts";
import type { Resource } from "./resource.ts";
import type { Direction, Party, Rule } from "./rule.ts";
import { DIRECTIONS, literalsOf } from "./rule.ts";

export const FIREWALL_KINDS = [
  "security-group",
  "network-security-group",
  "kubernetes-api",
  "network-acl",
  "prefix-list",
  "host-firewall",
] as const;

/** "firewall" is a baseline entry that does not say which of the others it describes. */
export type FirewallKind = (typeof FIREWALL_KINDS)[number] | "firewall";

/** Anything that lists who may pass. */
export interface Firewall extends Resource, Readonly<Record<Direction, Policy>> {
  readonly kind: FirewallKind;
  /** Where code declares it, for a firewall that is linted and not live. */
  readonly place?: Place;
}

/** The kinds that baselines are about, unless an entry names another. */
export function isGroup({ kind }: Pick<Resource, "kind">): boolean {
  return kind === "security-group" || kind === "network-security-group";
}

/** Whether what it admits is let in. A network ACL only filters ahead of groups, and a prefix list only feeds them. */
export function grantsAccess({ kind }: Firewall): boolean {
  return kind !== "network-acl" && kind !== "prefix-list";
}

/** Splits rules by direction and orders them by priority. Those without one keep their order. */
export function policiesOf(rules: readonly Rule[]): Record<Direction, Policy> {
  const policy = (direction: Direction): Policy =>
    new Policy(
      rules.filter((rule) => rule.direction === direction).sort((a, b) => (a.priority ?? 0) - (b.priority ?? 0)),
    );
  return { ingress: policy("ingress"), egress: policy("egress") };
}

/** The application security groups that a firewall's rules name, at the near end or at either. */
export function groupsNamedBy(firewall: Firewall, ends: "near" | "both"): Party[] {
  const rules = DIRECTIONS.flatMap((direction) => firewall[direction].rules);
  const parties = rules.flatMap(({ local = [], remote }) => (ends === "near" ? local : [...local, ...remote]));
  return literalsOf(parties).filter(({ id, text }) => id && /^asg:/i.test(text));
}

/** Every VPC has a group named `default` that admits its own members and lets everything out. */
export function isUntouchedDefault({ kind, id, name, ingress, egress }: Firewall): boolean {
  const isOpenEgress = ({ services, remote: [party] }: Rule): boolean =>
    services[0]?.protocol === "all" && [IPV4, IPV6].some((family) => party?.endpoints.equals(family));
  return (
    kind === "security-group" &&
    name === "default" &&
    ingress.rules.every(({ remote }) => remote[0]?.id === id) &&
    egress.rules.every(isOpenEgress)
  );
}
