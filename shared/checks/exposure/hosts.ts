import type { Firewall } from "../../model/firewall.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import type { Endpoint } from "../../paths/endpoint.ts";
import type { IngressIndex } from "../../paths/ingress-paths.ts";
import type { ReachAssessment } from "../../paths/reach.ts";
import { memoise } from "../../util/cache.ts";
import { unionTraffic } from "../check.ts";
import type { GradedShare } from "./ranking.ts";

/** The hosts at which the traffic can arrive or, for a latent exposure, all those to which the rules admit it. */
export function findExposedHosts(
  firewall: Firewall,
  ranked: readonly GradedShare[],
  { paths, gap }: ReachAssessment,
  index: IngressIndex,
): Endpoint[] {
  const [top] = ranked;
  if (top?.reach === "latent" || (top?.reach === "unknown" && gap))
    return index.endsAdmitting(firewall, unionTraffic(ranked));
  const arriving = unionTraffic(ranked.filter(({ reach }) => reach !== "latent"));
  const brings = memoise((packets: PacketSet) => packets.overlaps(arriving));
  return index.endsOn(
    firewall,
    paths.filter(({ possible }) => brings(possible)),
  );
}
