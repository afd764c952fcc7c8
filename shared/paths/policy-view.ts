// Rules name groups and tags, and packets carry addresses. A view is a policy as it applies between two endpoints.
import type { Subnet } from "../model/network.ts";
import { internetRanges, virtualNetworkRanges } from "../model/network-tags.ts";
import { Policy } from "../model/policy.ts";
import { endpointsOf, type Rule, type RulePeer } from "../model/rule.ts";
import { ADDRESSES } from "../packets/address.ts";
import { ANYONE, AZURE_LOAD_BALANCER, INTERNET, VIRTUAL_NETWORK } from "../packets/named-peers.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoiseWeak } from "../util/cache.ts";
import { present } from "../util/collections.ts";
import type { Endpoint } from "./endpoint.ts";

interface PolicyView {
  readonly policy: Policy;
  /** The rules that decide some of the packets, as they are written. */
  deciding(packets: PacketSet): Rule[];
}

function isSymbolic({ endpoints }: RulePeer): boolean {
  return !ADDRESSES.overlaps(endpoints);
}

const virtualNetworkOf = memoiseWeak((subnet: Subnet) => virtualNetworkRanges(subnet));

const symbolIndex = memoiseWeak(({ rules }: Policy) => ({
  remote: endpointsOf(rules.flatMap(({ remote }) => remote.filter(isSymbolic))),
  local: endpointsOf(rules.flatMap(({ local = [] }) => local.filter(isSymbolic))),
  views: new Map<string, PolicyView>(),
}));

interface SymbolBindings {
  readonly remotePeers: Ranges;
  readonly localPeers: Ranges;
  /** Only for an NSG. */
  readonly virtualNetwork: Ranges | undefined;
  /** The network's own ranges, which are not `Internet` even where they are public. */
  readonly own: Ranges;
}

function toView(written: Policy, { remotePeers, localPeers, virtualNetwork, own }: SymbolBindings): PolicyView {
  const resolve = (peer: RulePeer, groups: Ranges): RulePeer => {
    // The probe's address is a public one, but it does not come from the Internet.
    if (peer.endpoints.equals(INTERNET))
      return { ...peer, endpoints: groups.covers(AZURE_LOAD_BALANCER) ? Ranges.NONE : internetRanges(own) };
    if (!isSymbolic(peer)) return peer;
    if (peer.endpoints.overlaps(groups)) return { ...peer, endpoints: ANYONE };
    return virtualNetwork && peer.endpoints.covers(VIRTUAL_NETWORK) ? { ...peer, endpoints: virtualNetwork } : peer;
  };
  const origins = new Map(
    written.rules.map((rule): [Rule, Rule] => {
      const remote = rule.remote.map((peer) => resolve(peer, remotePeers));
      return [{ ...rule, remote, local: rule.local?.map((peer) => resolve(peer, localPeers)) }, rule];
    }),
  );
  const policy = new Policy([...origins.keys()]);
  return { policy, deciding: (packets) => present(policy.deciding(packets).map((rule) => origins.get(rule))) };
}

/** `near` is the endpoint that the policy guards. Endpoints for which the policy resolves alike share one view. */
export function viewBetween(policy: Policy, near: Endpoint, far: Endpoint): PolicyView {
  const { remote, local, views } = symbolIndex(policy);
  const azure = near.map?.traits?.hasServiceTags ?? false;
  const sameVnet = azure && near.subnet !== undefined && near.subnet.network === far.subnet?.network;
  const remotePeers = (sameVnet ? far.peers.union(VIRTUAL_NETWORK) : far.peers).intersect(remote);
  const localPeers = near.peers.intersect(local);
  if (!azure && remotePeers.isEmpty()) return { policy, deciding: (packets) => policy.deciding(packets) };
  const key = JSON.stringify([azure && near.subnet?.id, remotePeers.edges, localPeers.edges]);
  const own = near.map?.network(near.subnet?.network)?.ranges ?? Ranges.NONE;
  const virtualNetwork = azure && near.subnet ? virtualNetworkOf(near.subnet).union(own) : undefined;
  const view = views.get(key) ?? toView(policy, { remotePeers, localPeers, virtualNetwork, own });
  views.set(key, view);
  return view;
}
