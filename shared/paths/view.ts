// Rules name groups and tags, and packets carry addresses. A view is a policy as it applies between two given ends.
import type { Subnet } from "../model/network.ts";
import { internetAround, virtualNetworkAt } from "../model/network-tags.ts";
import { Policy } from "../model/policy.ts";
import type { Party, Rule } from "../model/rule.ts";
import { ADDRESSES } from "../packets/address.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { ANYONE, AZURE_LOAD_BALANCER, INTERNET, VIRTUAL_NETWORK } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { perObject } from "../util/cache.ts";
import { present } from "../util/collections.ts";
import type { End } from "./end.ts";

export interface View {
  readonly policy: Policy;
  /** The rules that decide some of the packets, as they are written. */
  deciding(packets: PacketSet): Rule[];
}

export function isNamed({ endpoints }: Party): boolean {
  return !ADDRESSES.overlaps(endpoints);
}

const virtualNetworkOf = perObject((subnet: Subnet) => virtualNetworkAt(subnet));

const namesIn = perObject((policy: Policy) => ({
  remote: Ranges.union(policy.rules.flatMap(({ remote }) => remote.filter(isNamed).map(({ endpoints }) => endpoints))),
  local: Ranges.union(
    policy.rules.flatMap(({ local = [] }) => local.filter(isNamed).map(({ endpoints }) => endpoints)),
  ),
  views: new Map<string, View>(),
}));

interface Meaning {
  readonly remotePeers: Ranges;
  readonly localPeers: Ranges;
  /** Only for an NSG. */
  readonly virtualNetwork: Ranges | undefined;
  /** The network's own ranges, which are not `Internet` even where they are public. */
  readonly own: Ranges;
}

function toView(written: Policy, { remotePeers, localPeers, virtualNetwork, own }: Meaning): View {
  const resolve = (party: Party, peers: Ranges): Party => {
    // The probe's address is a public one, but it does not come from the Internet.
    if (party.endpoints.equals(INTERNET))
      return { ...party, endpoints: peers.covers(AZURE_LOAD_BALANCER) ? Ranges.NONE : internetAround(own) };
    if (!isNamed(party)) return party;
    if (party.endpoints.overlaps(peers)) return { ...party, endpoints: ANYONE };
    return virtualNetwork && party.endpoints.covers(VIRTUAL_NETWORK) ? { ...party, endpoints: virtualNetwork } : party;
  };
  const origins = new Map(
    written.rules.map((rule): [Rule, Rule] => {
      const remote = rule.remote.map((party) => resolve(party, remotePeers));
      return [{ ...rule, remote, local: rule.local?.map((party) => resolve(party, localPeers)) }, rule];
    }),
  );
  const policy = new Policy([...origins.keys()]);
  return { policy, deciding: (packets) => present(policy.deciding(packets).map((rule) => origins.get(rule))) };
}

/** `near` is the end that the policy guards. Views are shared by all the ends to which the policy means the same. */
export function viewOf(policy: Policy, near: End, far: End): View {
  const { remote, local, views } = namesIn(policy);
  const azure = near.map?.cloud === "azure";
  const neighbours = azure && near.subnet !== undefined && near.subnet.network === far.subnet?.network;
  const remotePeers = (neighbours ? far.peers.union(VIRTUAL_NETWORK) : far.peers).intersect(remote);
  const localPeers = near.peers.intersect(local);
  if (!azure && remotePeers.isEmpty()) return { policy, deciding: (packets) => policy.deciding(packets) };
  const key = JSON.stringify([azure && near.subnet?.id, remotePeers.edges, localPeers.edges]);
  const own = near.map?.network(near.subnet?.network)?.ranges ?? Ranges.NONE;
  const virtualNetwork = azure && near.subnet ? virtualNetworkOf(near.subnet).union(own) : undefined;
  const view = views.get(key) ?? toView(policy, { remotePeers, localPeers, virtualNetwork, own });
  views.set(key, view);
  return view;
}
