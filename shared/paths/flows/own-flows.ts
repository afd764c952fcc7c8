// The part of the baseline's flows that can give findings about one scope, so that its worker looks no further.
import type { CheckContext } from "../../analysis/context.ts";
import { findReferenced } from "../../analysis/reference-index.ts";
import type { Flow } from "../../baseline/model/flow.ts";
import type { Scope } from "../../model/estate.ts";
import { grantsAccess, isUntouchedDefault } from "../../model/firewall.ts";
import { escapeGlob } from "../../model/match.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { flattenPeers, type RulePeer } from "../../model/rule.ts";
import { INTERNET, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { lazy } from "../../util/cache.ts";
import { present } from "../../util/collections.ts";
import { publicAddressOf } from "../endpoint.ts";
import { isGroupPeer } from "./flow-references.ts";

function isInUse({ firewalls, topology }: Scope): boolean {
  return topology.interfaces.length > 0 || firewalls.some((each) => grantsAccess(each) && !isUntouchedDefault(each));
}

function addressesIn({ topology: { networks, interfaces } }: Scope): Ranges {
  const own = interfaces.flatMap(({ addresses }) => addresses);
  const ofHosts = own.flatMap((each) => [each.ranges, publicAddressOf(each)]);
  return Ranges.union(present([VIRTUAL_NETWORK, ...[...networks.values()].map(({ ranges }) => ranges), ...ofHosts]));
}

/** A glob of groups is confined to the scope. A single name is not, as a namesake anywhere makes it ambiguous. */
function confined(peers: readonly RulePeer[], scope: Scope): RulePeer[] {
  return flattenPeers(peers).map((peer) => {
    const { reference } = peer;
    if (!reference?.union || !isGroupPeer(peer)) return peer;
    const within = [...(reference.within ?? []), { scope: [escapeGlob(scope.id)] }];
    return { ...peer, reference: { ...reference, within } };
  });
}

/** `isolated` is the scope's context without neighbours. */
export function ownFlows(scope: Scope, { baseline, references }: CheckContext): Flow[] {
  const here = { id: "", name: "", kind: "flow", scope: scope.id, networks: [], tags: NO_TAGS };
  const addresses = lazy(() => addressesIn(scope));
  const isHere = ({ reference, endpoints }: RulePeer): boolean => {
    if (!reference || reference.kind === "self") return !endpoints.equals(INTERNET) && addresses().overlaps(endpoints);
    const index = references.of(reference.kind);
    return findReferenced((match) => index.find(match), reference, here).hits.length > 0;
  };
  return baseline.flows.flatMap((flow): Flow[] => {
    const [from, to] = [flattenPeers(flow.from), flattenPeers(flow.to)];
    const [sends, receives] = [from.some(isHere), to.some(isHere)];
    if (!to.some(isGroupPeer)) {
      if (receives) return [flow];
      return sends || isInUse(scope) ? [{ ...flow, from: confined(from, scope) }] : [];
    }
    // A finding is about the sender only where the destination is an address outside the estate.
    if (sends && !to.every(isGroupPeer)) return [flow];
    return receives ? [{ ...flow, to: confined(to, scope) }] : [];
  });
}
