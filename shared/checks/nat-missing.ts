import type { AddressBook } from "../analysis/addresses/address-book.ts";
import { byAddress } from "../analysis/addresses/by-address.ts";
import { sameFamily } from "../analysis/addresses/ledger.ts";
import { declaredLockOuts, type LockOut, mergeLockOuts } from "../analysis/addresses/nat-duties.ts";
import type { Subject } from "../analysis/subjects.ts";
import { describeServices } from "../model/describe/phrases.ts";
import type { NatAddress, NatGateway } from "../model/estate.ts";
import { shareNetwork } from "../model/resource.ts";
import { DIRECTIONS, type Direction, literalsOf, type Rule, trafficOf } from "../model/rule.ts";
import { cidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";
import { memoise } from "../util/cache.ts";
import { groupBy, unique } from "../util/collections.ts";
import type { Check, Lead } from "./check.ts";

export const natMissing: Check = {
  id: "nat-missing",
  summary:
    "An allowlist names some of a network's NAT addresses and lacks another that is in use, or lacks one that its baseline declares.",
  grading: "medium",
  lints: false,
  claimsFrom: ["drift-removed"],
  run({ subjects, addresses }) {
    if (addresses.gateways.length === 0) return [];
    const siblingsOf = siblingFinder(addresses);
    return subjects.flatMap((subject) =>
      DIRECTIONS.flatMap((direction) => {
        const forgotten = direction === "ingress" ? forgottenSiblings(subject, siblingsOf) : [];
        return mergeLockOuts([...declaredLockOuts(subject, direction), ...forgotten]).map((lockOut) =>
          toLead(subject, direction, lockOut),
        );
      }),
    );
  },
};

interface Sender {
  readonly address: string;
  readonly state: NatAddress["state"];
  readonly ranges: Ranges;
  readonly gateway: NatGateway;
}

/** For a source that is a NAT address, finds the addresses by which the same network's traffic also leaves. */
function siblingFinder({ gateways, current }: AddressBook): (source: Ranges) => Sender[] {
  const senders = gateways.flatMap((gateway) =>
    gateway.addresses
      .filter(({ state }) => state !== "gone")
      .map(({ cidr: address, state }) => ({ address, state, ranges: cidr(address), gateway })),
  );
  const sendersAt = byAddress(senders);
  const byScope = groupBy(senders, ({ gateway }) => gateway.scope);
  const beside = memoise((named: Sender) =>
    (byScope.get(named.gateway.scope) ?? []).filter((sender) => isNeededBeside(sender, named)),
  );
  return (source) => (source.isEmpty() || !current.covers(source) ? [] : unique(sendersAt(source).flatMap(beside)));
}

function isNeededBeside({ address, state, gateway }: Sender, named: Sender): boolean {
  if (state !== "active" || !sameFamily(address, named.address)) return false;
  // A gateway sends from all its addresses, so naming one is reason enough to need the rest.
  if (gateway === named.gateway) return gateway.inUse !== false;
  return gateway.inUse === true && shareNetwork(gateway, named.gateway);
}

function forgottenSiblings({ firewall: { ingress } }: Subject, siblingsOf: (source: Ranges) => Sender[]): LockOut[] {
  const mentions = (action: Rule["action"]): { rule: Rule; source: Ranges; siblings: Sender[] }[] =>
    ingress.rules
      .filter((rule) => rule.action === action)
      .flatMap((rule) =>
        literalsOf(rule.remote).flatMap(({ endpoints: source }) => {
          const siblings = siblingsOf(source);
          return siblings.length > 0 ? [{ rule, source, siblings }] : [];
        }),
      );
  const allowed = mentions("allow");
  if (allowed.length === 0) return [];
  // A deny that names the very address is a decision, not an oversight.
  const settled = PacketSet.union([
    ingress.possible,
    ...mentions("deny").map(({ rule, source }) => trafficOf(rule, source)),
  ]);
  return allowed.flatMap(({ rule, source, siblings }) => {
    const services = trafficOf(rule, source).intersect(ingress.admitted).ignoring("source");
    return siblings.map(({ address, ranges, gateway }) => ({
      address,
      gateway,
      rules: [rule],
      traffic: services.where({ source: ranges }).subtract(settled),
    }));
  });
}

function toLead(subject: Subject, direction: Direction, { address, gateway, traffic, rules }: LockOut): Lead {
  return {
    about: subject,
    direction,
    cause: address,
    traffic,
    judge: (left) => ({
      severity: "medium",
      summary: `${subject.firewall.name} drops ${describeServices(left)} ${direction === "ingress" ? "from" : "to"} ${address}, an address of NAT gateway ${gateway.name}`,
      notes: [`Workloads whose traffic leaves by that address, in ${gateway.scope}, are locked out.`],
      remedy: `Allow ${address} as well.`,
      sources: [address],
      rules,
    }),
  };
}
