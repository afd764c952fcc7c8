import type { TrafficPart } from "../model/report.ts";
import { toCidrs, tryCidr } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { formatPorts, parsePorts } from "../packets/service.ts";
import { groupBy, present, unique } from "../util/collections.ts";

const MAX_PARTS = 200;

/** Bounds the size of stored traffic: too many parts become one per protocol that covers them all. */
export function coarsenTraffic(parts: readonly TrafficPart[]): readonly TrafficPart[] {
  if (parts.length <= MAX_PARTS) return parts;
  return [...groupBy(parts, ({ protocol }) => protocol)].map(([protocol, same]) => {
    // Parts share their lists, so there are far fewer lists than parts.
    const all = (field: "sources" | "destinations" | "ports"): string[] =>
      unique(unique(same.map((part) => part[field] ?? [])).flat());
    const merged = (texts: string[]): string[] => {
      const blocks = present(texts.map(tryCidr));
      return [...texts.filter((text) => !tryCidr(text)), ...toCidrs(Ranges.union(blocks))];
    };
    return {
      protocol,
      sources: merged(all("sources")),
      destinations: merged(all("destinations")),
      ports: same[0]?.ports && formatPorts(Ranges.union(all("ports").map(parsePorts))),
    };
  });
}
