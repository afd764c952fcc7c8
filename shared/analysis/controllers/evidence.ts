// Whether anything but a rule's own name says that a cloud service wrote it.

import type { Baseline } from "../../baseline/model/baseline.ts";
import type { Controller, Evidence } from "../../baseline/model/controller.ts";
import type { Scope } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import { interfacesBehind, subnetsBehind } from "../../model/guarded.ts";
import { matches } from "../../model/match.ts";
import type { JitPort, JitRequest, NetworkInterface } from "../../model/network.ts";
import { endpointsOf, type Rule } from "../../model/rule.ts";
import { countIpv4, IPV4 } from "../../packets/address.ts";
import { ANYONE } from "../../packets/named-peers.ts";
import { packetsForAll } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { groupBy } from "../../util/collections.ts";
import { HOUR_MS, msBetween } from "../../util/time.ts";
import { couldHold } from "../placement.ts";

/** `unread`: what would tell was not collected. `pending`: the rule guards no interface that could tell. */
export type EvidenceStatus = "shown" | "absent" | "unread" | "pending";

export interface FirewallInScope {
  readonly firewall: Firewall;
  readonly scope: Scope;
  readonly baseline: Baseline;
}

/** Defender takes a while to remove a grant that has ended. */
const GRACE_MS = HOUR_MS;

const handedOver = memoiseWeak(({ firewalls }: Baseline) => firewalls.filter(({ handedTo }) => handedTo));
const jitPortsByMachine = memoiseWeak(({ topology }: Scope) =>
  groupBy(topology.jitPorts ?? [], ({ machine }) => machine),
);

function statusOf(isShown: boolean, wasRead = true): EvidenceStatus {
  if (isShown) return "shown";
  return wasRead ? "absent" : "unread";
}

function isCurrent({ end, revoked }: JitRequest, now: string | undefined): boolean {
  if (!end || !now) return !revoked;
  const since = msBetween(end, now);
  return since < GRACE_MS && (!revoked || since > -GRACE_MS);
}

/** In an NSG `0.0.0.0/0` and `*` are two spellings of everyone. */
function widened(sources: Ranges): Ranges {
  return sources.covers(IPV4) ? ANYONE : sources;
}

function isRequested({ sources: allowed, requests }: JitPort, sources: Ranges, now: string | undefined): boolean {
  const asked = requests?.filter((each) => isCurrent(each, now)).map((each) => each.sources ?? allowed);
  return widened(asked ? Ranges.union(asked) : allowed).covers(sources);
}

function hasJitPolicy(rule: Rule, { firewall, scope }: FirewallInScope): boolean {
  const [sources, destinations] = [endpointsOf(rule.remote), endpointsOf(rule.local ?? [])];
  const wanted = packetsForAll(rule.services);
  const coversRule = (machine = ""): boolean => {
    const ports = (jitPortsByMachine(scope).get(machine) ?? []).filter(
      (port) => rule.action === "deny" || isRequested(port, sources, scope.time),
    );
    return packetsForAll(ports.flatMap(({ services }) => services)).covers(wanted);
  };
  const addresses = interfacesBehind(firewall, scope)
    .filter(({ addresses: own }) => own.some(({ ranges }) => ranges.overlaps(destinations)))
    .filter(({ machine }) => coversRule(machine))
    .flatMap(({ addresses: own }) => own.map(({ ranges }) => ranges));
  return addresses.length > 0 && Ranges.union(addresses).covers(destinations);
}

/** Defender leaves its Deny behind when a machine is deleted. */
function deniesNoHost(rule: Rule, { firewall, scope }: FirewallInScope): boolean {
  const destinations = endpointsOf(rule.local ?? []);
  const isHeld = ({ addresses }: NetworkInterface): boolean =>
    addresses.some(({ ranges }) => ranges.overlaps(destinations));
  const isOneAddress = IPV4.covers(destinations) && countIpv4(destinations) === 1;
  return (
    rule.action === "deny" &&
    isOneAddress &&
    scope.listed.has("interfaces") &&
    !interfacesBehind(firewall, scope).some(isHeld)
  );
}

/** A cluster's interfaces also carry groups of the customer's. The service's group is there alone, or admits itself. */
function isOnTaggedInterface(key: string, { firewall, scope }: FirewallInScope): boolean {
  const admitsItself = (): boolean =>
    firewall.ingress.rules.some(({ remote }) => remote.some(({ id }) => id === firewall.id));
  return interfacesBehind(firewall, scope).some(
    ({ tags, firewalls }) => tags.has(key) && (firewalls.length === 1 || admitsItself()),
  );
}

function weigh(evidence: Evidence, site: FirewallInScope, rule: Rule | undefined): EvidenceStatus {
  const { firewall, scope, baseline } = site;
  const { listed, topology } = scope;
  switch (evidence.by) {
    case "tag":
      return statusOf(firewall.tags.has(evidence.key));
    case "interface-tag":
      return statusOf(isOnTaggedInterface(evidence.key, site));
    case "code": {
      const entries = handedOver(baseline).filter((entry) => entry.handedTo === evidence.service);
      return statusOf(
        entries.some(
          (entry) => couldHold(firewall.scope, entry) && entry.matches.some((match) => matches(match, firewall)),
        ),
      );
    }
    case "delegation": {
      const isDelegated = subnetsBehind(firewall, scope).some(({ delegations }) => delegations?.includes(evidence.to));
      return statusOf(isDelegated, listed.has("networks"));
    }
    case "directory": {
      const guarded = interfacesBehind(firewall, scope);
      if (guarded.length === 0 && listed.has("interfaces")) return "pending";
      const isOwn = guarded.every(({ directory }) => directory && firewall.name === `${directory}_controllers`);
      return statusOf(guarded.length > 0 && isOwn, listed.has("interfaces"));
    }
    case "jit-policy":
      if (rule && deniesNoHost(rule, site)) return "pending";
      return statusOf(
        rule !== undefined && hasJitPolicy(rule, site),
        topology.jitPorts !== undefined && listed.has("interfaces"),
      );
  }
}

/** Without a rule, the question is whether the service is at work on the firewall as a whole. */
export function weighEvidence({ evidence }: Controller, site: FirewallInScope, rule?: Rule): EvidenceStatus {
  if (!evidence) return "shown";
  const statuses = evidence.map((each) => weigh(each, site, rule));
  return (["shown", "unread", "pending"] as const).find((each) => statuses.includes(each)) ?? "absent";
}
