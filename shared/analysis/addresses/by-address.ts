import { countIpv4, countIpv6 } from "../../packets/address.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { groupBy } from "../../util/collections.ts";

export function countAddresses(ranges: Ranges): number {
  return countIpv4(ranges) + Number(countIpv6(ranges));
}

/** Finds the items that overlap some addresses. Nearly all are single hosts, which are found without a search. */
export function indexByAddress<T extends { readonly ranges: Ranges }>(items: readonly T[]): (ranges: Ranges) => T[] {
  const hostIn = (ranges: Ranges): unknown => (countAddresses(ranges) === 1 ? ranges.edges[0] : undefined);
  const byHost = groupBy(items, ({ ranges }) => hostIn(ranges));
  const blocks = byHost.get(undefined) ?? [];
  return (ranges) => {
    const host = hostIn(ranges);
    const candidates = host === undefined ? items : [...(byHost.get(host) ?? []), ...blocks];
    return candidates.filter((item) => item.ranges.overlaps(ranges));
  };
}
