// An Azure Firewall's DNAT rules as a front end that hides its clients.
import type { EstateIndex } from "../../analysis/estate-index.ts";
import type { AzureFirewall } from "../../model/azure-firewall.ts";
import type { Balancer, Forward, Frontend, Listener, TargetGroup } from "../../model/balancer.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { countIpv4, PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { hasPorts, TCP, UDP } from "../../packets/service.ts";
import { groupAlike, present } from "../../util/collections.ts";
import { type EffectiveRule, effectiveRulesOf } from "./effective-rules.ts";

/** Azure takes single ports. Of a range that it let through, this many are followed and the rest are unknown. */
const MAX_PORTS = 256;

/** One address, protocol and port that a rule translates. */
interface DnatEntry {
  readonly rule: EffectiveRule;
  readonly frontend: Frontend;
  readonly protocol: number;
  readonly port: number;
}

/** A rule names the firewall's address as text, which stands in for a public IP that was not read. */
function frontendsOf({ destinations: { certain: named } }: EffectiveRule, firewall: AzureFirewall): Frontend[] {
  const own = [...firewall.frontends, { address: firewall.addresses, tags: NO_TAGS }];
  const matching = own.filter(({ address }) => address?.overlaps(named));
  const unread = firewall.frontends.filter(({ address }) => !address);
  if (countIpv4(named) !== 1) return [...matching, ...unread];
  if (matching.length > 0 || unread.length === 0 || !PUBLIC.covers(named)) return matching;
  return [{ address: named, public: { text: toAddresses(named).join() }, tags: NO_TAGS }];
}

function listPorts(ports: Ranges): number[] {
  return ports.spans().flatMap(({ start, end }) => {
    const length = Math.min(Number(end) - Number(start), MAX_PORTS);
    return Array.from({ length }, (_, index) => Number(start) + index);
  });
}

function listEntries(rule: EffectiveRule, firewall: AzureFirewall): DnatEntry[] {
  const services = rule.services.flatMap(({ protocol, ports }) =>
    (protocol === "all" ? [TCP, UDP] : [protocol].filter(hasPorts)).flatMap((each) =>
      listPorts(ports).map((port) => ({ protocol: each, port })),
    ),
  );
  return frontendsOf(rule, firewall).flatMap((frontend) => services.map((each) => ({ rule, frontend, ...each })));
}

function toGroup({ rule: { translated }, port }: DnatEntry): TargetGroup {
  const host = translated?.host ?? "";
  const target = { id: host, port: translated?.port ?? port, healthPort: undefined };
  // What a host name stands for is not known.
  const targets = tryCidr(host) && [target];
  return { id: host, name: host, family: "ipv4", preservesClients: false, targets };
}

/** The first rule that matches a client takes it. */
function toForwards(entries: readonly DnatEntry[]): Forward[] {
  let [taken, perhapsTaken] = [Ranges.NONE, Ranges.NONE];
  let doubt: string | undefined;
  return entries.flatMap((entry) => {
    const { name, sources, inherited } = entry.rule;
    const own = inherited ? "it is in a base policy, whose DNAT rules may not be inherited" : sources.uncertainty;
    const matched = inherited ? Ranges.NONE : sources.certain;
    const certain = matched.subtract(perhapsTaken);
    const forward = { group: toGroup(entry), rule: name };
    const forwards = [
      { ...forward, clients: certain },
      { ...forward, clients: sources.possible.subtract(taken).subtract(certain), uncertainty: own ?? doubt },
    ];
    [taken, perhapsTaken] = [taken.union(matched), perhapsTaken.union(sources.possible)];
    doubt ??= own && `the earlier rule ${name} may take its clients, as ${own}`;
    return forwards.filter(({ clients }) => !clients.isEmpty());
  });
}

function hasLongRange({ services }: EffectiveRule): boolean {
  return services.some(({ ports }) => ports.spans().some(({ start, end }) => Number(end) - Number(start) > MAX_PORTS));
}

export function toDnatBalancer(firewall: AzureFirewall, estate: EstateIndex): Balancer {
  const { rules } = effectiveRulesOf(firewall, estate);
  const dnat = rules.filter((rule): rule is EffectiveRule => rule.type === "dnat");
  const incomplete = rules.some(({ type }) => type === "unread") || dnat.some(hasLongRange);
  const listeners = groupAlike(
    dnat.flatMap((rule) => listEntries(rule, firewall)),
    ({ frontend, protocol, port }) => `${frontend.public?.text} ${protocol} ${port}`,
  ).map((same): Listener => {
    const [{ frontend, protocol, port }] = same;
    return { frontend, protocol, port, forwards: toForwards(same), incomplete, inboundNat: true };
  });
  const { subnet, frontends } = firewall;
  return {
    ...firewall,
    kind: "load-balancer",
    type: "azure-firewall",
    tagsRead: true,
    publicFamilies: frontends.length > 0 ? ["ipv4"] : [],
    subnets: present([subnet]),
    firewalls: [],
    interfaces: [],
    listeners: incomplete && listeners.length === 0 ? undefined : listeners,
    mayListenElsewhere: incomplete,
  };
}
