// A gateway is known by its name, else by its subnet or network, so that a rebuilt one has a successor.
import type { Scope } from "../../model/estate.ts";
import { shareNetwork } from "../../model/resource.ts";
import { isGateway, sameFamily, type Tenure } from "./ledger.ts";

/** Those of a scope's tenures by which the traffic of a past one leaves now. `scope` is given if this scan read it. */
export function successorsOf(past: Tenure, tenures: readonly Tenure[], scope: Scope | undefined): Tenure[] {
  const { owner: old, address, lastSeen, goneAt } = past;
  const open = tenures.filter((each) => isGateway(each) && !each.goneAt && sameFamily(each.address, address));
  const sameName = ({ owner }: Tenure): boolean => owner.name === old.name;
  const sameSubnet = ({ owner }: Tenure): boolean =>
    shareNetwork({ networks: owner.subnets }, { networks: old.subnets });
  const sameNetwork = ({ owner }: Tenure): boolean => shareNetwork(owner, old);

  // One that already stood beside the old gateway is a neighbour. If no scan saw the old one alive, all seem newer.
  const newer = open.filter(({ firstSeen }) => firstSeen > lastSeen);
  const wasSeenAlive = lastSeen !== goneAt;
  const networkRemains = old.networks.some(({ id }) => scope?.topology.networks.has(id));
  const tiers = [
    open.filter(({ owner }) => owner.id === old.id),
    open.filter((each) => sameName(each) && sameSubnet(each)),
    newer.filter((each) => sameName(each) && sameNetwork(each)),
    open.filter((each) => sameName(each) && sameNetwork(each)),
    open.filter(sameSubnet),
    wasSeenAlive || !networkRemains ? newer.filter(sameName) : [],
    wasSeenAlive || old.name === old.id ? newer.filter(sameNetwork) : [],
  ];
  return tiers.find((tier) => tier.length > 0) ?? [];
}
