import type { ReportedHost } from "../model/report.ts";
import { toAddresses } from "../packets/address.ts";
import type { Endpoint } from "../paths/endpoint.ts";
import { compareText, groupAlike, unique } from "../util/collections.ts";

/** One entry for each interface or balancer, by name. Addresses outside the estate are no hosts. */
export function reportedHosts(ends: readonly Endpoint[]): ReportedHost[] | undefined {
  const hosts = groupAlike(ends, ({ id }) => id).flatMap((same): ReportedHost[] => {
    const [{ id, name, map, interface: holder }] = same;
    if (!id || !map) return [];
    const addresses = unique(same.flatMap((end) => toAddresses(end.addresses)));
    return [{ id, name, scope: map.scope.id, machine: holder?.machine, addresses }];
  });
  return hosts.length > 0 ? hosts.sort((a, b) => compareText(a.name, b.name) || compareText(a.id, b.id)) : undefined;
}
