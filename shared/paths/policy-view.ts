// Rules name groups and tags, and packets carry addresses. A view is a policy as it applies between two endpoints.
import type { Network, Subnet } from "../model/network.ts";
import { internetRanges, PROBE_ADDRESS, unlistedRanges, virtualNetworkRanges } from "../model/network-tags.ts";
import { isVirtualNetwork } from "../model/nsg-rules.ts";
import { Policy } from "../model/policy.ts";
import { endpointsOf, type Rule, type RulePeer } from "../model/rule.ts";
import { ADDRESSES, IPV4, PUBLIC } from "../packets/address.ts";
import { ANYONE, AZURE_LOAD_BALANCER, GROUPS, INTERNET, PUBLIC_TAGS, VIRTUAL_NETWORK } from "../packets/named-peers.ts";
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

const PROBE_TAGS = AZURE_LOAD_BALANCER.union(VIRTUAL_NETWORK);

function isSymbolic({ endpoints }: RulePeer): boolean {
  return !ADDRESSES.overlaps(endpoints);
}

type TagValue = Pick<RulePeer, "endpoints" | "possibly">;

/** With a user-defined default route the tag holds every IPv4 address, and so the service tags too. */
function virtualNetworkAt(subnet: Subnet, network: Network | undefined): TagValue {
  const withTags = (ranges: Ranges): Ranges => (ranges.covers(IPV4) ? ranges.union(PUBLIC_TAGS) : ranges);
  const endpoints = withTags(virtualNetworkRanges(subnet).union(network?.ranges ?? Ranges.NONE));
  const unlisted = withTags(unlistedRanges(subnet, network));
  return { endpoints, possibly: endpoints.covers(unlisted) ? undefined : unlisted };
}

function namesIn({ endpoints, possibly }: RulePeer): Ranges[] {
  return present([endpoints, possibly?.intersect(GROUPS)]);
}

const symbolIndex = memoiseWeak(({ rules }: Policy) => ({
  remote: Ranges.union(rules.flatMap(({ remote }) => remote.filter(isSymbolic).flatMap(namesIn))),
  local: endpointsOf(rules.flatMap(({ local = [] }) => local.filter(isSymbolic))),
  views: new Map<string, PolicyView>(),
}));

interface SymbolBindings {
  readonly remotePeers: Ranges;
  readonly localPeers: Ranges;
  /** Only for an NSG. */
  readonly virtualNetwork: TagValue | undefined;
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
    if (peer.possibly?.overlaps(groups.intersect(GROUPS))) return { ...peer, possibly: ANYONE };
    return virtualNetwork && peer.endpoints.covers(VIRTUAL_NETWORK) ? { ...peer, ...virtualNetwork } : peer;
  };
  // The tag holds every host behind the NSG, but not a public floating front end.
  const resolveLocal = (peer: RulePeer): RulePeer =>
    virtualNetwork && isVirtualNetwork(peer)
      ? { ...peer, ...virtualNetwork, endpoints: virtualNetwork.endpoints.union(ANYONE.subtract(PUBLIC)) }
      : resolve(peer, localPeers);
  const origins = new Map(
    written.rules.map((rule): [Rule, Rule] => {
      const remote = rule.remote.map((peer) => resolve(peer, remotePeers));
      return [{ ...rule, remote, local: rule.local?.map(resolveLocal) }, rule];
    }),
  );
  const policy = new Policy([...origins.keys()]);
  return { policy, deciding: (packets) => present(policy.deciding(packets).map((rule) => origins.get(rule))) };
}

/** A learnt route puts its addresses into the tag, so a private host that only such a route could reach counts too. */
function isInVirtualNetwork({ map, subnet }: Endpoint, far: Endpoint): boolean {
  if (!subnet || !far.subnet) return false;
  if (subnet.network === far.subnet.network) return true;
  const learnsRoutes = map?.network(subnet.network)?.unlisted !== undefined && !subnet.routeTable?.ignoresBgp;
  return learnsRoutes && !PUBLIC.overlaps(far.addresses);
}

/** `near` is the endpoint that the policy guards. Endpoints for which the policy resolves alike share one view. */
export function viewBetween(policy: Policy, near: Endpoint, far: Endpoint): PolicyView {
  const { remote, local, views } = symbolIndex(policy);
  const azure = near.map?.traits?.hasServiceTags ?? false;
  const isInTag = azure && isInVirtualNetwork(near, far);
  const isProbe = azure && !far.map && far.addresses.equals(PROBE_ADDRESS);
  const tags = isProbe ? PROBE_TAGS : VIRTUAL_NETWORK;
  const remotePeers = (isInTag || isProbe ? far.peers.union(tags) : far.peers).intersect(remote);
  const localPeers = near.peers.intersect(local);
  if (!azure && remotePeers.isEmpty() && localPeers.isEmpty())
    return { policy, deciding: (packets) => policy.deciding(packets) };
  const key = JSON.stringify([azure && near.subnet?.id, remotePeers.edges, localPeers.edges]);
  const known = views.get(key);
  if (known) return known;
  const network = near.map?.network(near.subnet?.network);
  const virtualNetwork = azure && near.subnet ? virtualNetworkAt(near.subnet, network) : undefined;
  const view = toView(policy, { remotePeers, localPeers, virtualNetwork, own: network?.ranges ?? Ranges.NONE });
  views.set(key, view);
  return view;
}
