// On Azure, a Basic public IP, an Application Gateway or a DNAT rule can lead to a host with no NSG.
// No firewall is there to report it on.

import type { ExposureThreshold } from "../../analysis/exposure-threshold.ts";
import { asResource } from "../../model/estate.ts";
import type { Named, Resource } from "../../model/resource.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Endpoint, FAMILY_SOURCES } from "../../paths/endpoint.ts";
import { type IngressIndex, type IngressPath, toIngressPath } from "../../paths/ingress-paths.ts";
import { publicPathsThrough } from "../../paths/public-paths.ts";
import { findWitness } from "../../paths/witness.ts";
import { present } from "../../util/collections.ts";
import type { Candidate, FindingDetails } from "../check.ts";
import { findAdminCause, hasAlwaysAllow } from "./beyond-rules.ts";
import { frontEndRemedy } from "./front-ends.ts";
import type { Grader } from "./grade.ts";
import { type GradedShare, gradeShares } from "./ranking.ts";
import { wordExposed } from "./wording.ts";

const ATTACH =
  "Attach an NSG to the interface or its subnet, and move to a Standard public IP, which is closed by default.";

function isUnguarded({ firewalls, subnet, interface: holder }: Endpoint): boolean {
  return firewalls.length === 0 && subnet?.firewalls?.length === 0 && holder?.attached === true;
}

function mayBeOpen(end: Endpoint): boolean {
  return end.public?.openByDefault === true || hasAlwaysAllow(end);
}

function describeUnguarded(
  host: Named,
  traffic: PacketSet,
  paths: readonly IngressPath[],
  grader: Grader,
): FindingDetails {
  const assessment = { shares: [{ reach: "reachable", traffic }] as const, ends: [], paths };
  const top = gradeShares(assessment, grader)[0] as GradedShare;
  const [admin] = paths.flatMap(({ end }) => (end.map && findAdminCause(end.map, end, traffic)) ?? []);
  const proxied = present(top.through.map(({ via }) => (via?.hidesClient ? via : undefined)));
  return {
    severity: top.severity,
    ...wordExposed(host, top, grader, ", with no NSG in the way"),
    notes: admin && [admin.note],
    remedy: proxied.length > 0 ? frontEndRemedy(proxied) : (admin?.remedy ?? ATTACH),
    hosts: () => paths.filter(({ certain }) => certain.overlaps(traffic)).flatMap(({ via, end }) => via?.ends ?? end),
    rules: [],
    witness: findWitness({ ...top, traffic: top.worst }, grader.sensitive, assessment, new Map()),
    portions: assessment.shares,
  };
}

export function findUnguarded(index: IngressIndex, threshold: ExposureThreshold, grader: Grader): Candidate[] {
  const { map } = index;
  const { interfaces } = map.scope.topology;
  if (map.traits?.groupsAddUp) return [];
  const toCandidate = (about: Resource, paths: readonly IngressPath[]): Candidate => {
    const open = paths.map(({ certain, end }) =>
      threshold.broadPart(certain).ignoring("source").where({ source: FAMILY_SOURCES[end.family] }),
    );
    const traffic = PacketSet.union(open);
    return { about, direction: "ingress", traffic, describe: (left) => describeUnguarded(about, left, paths, grader) };
  };
  const hosts = interfaces
    .filter((each) => each.addresses.some((address) => address.public) && map.endsOf(each).some(mayBeOpen))
    .map((each) => {
      const network = map.network(each.network);
      const about = { ...asResource(each, map.scope), region: network?.region, networks: network ? [network] : [] };
      const ends = map.endsOf(each).filter(isUnguarded);
      const paths = ends.flatMap((end) => index.findDirect(end)).filter(({ unmodelled }) => !unmodelled);
      return toCandidate(about, paths);
    });
  const frontends = map.balancers().map((balancer) => {
    const paths = publicPathsThrough(map, balancer).filter(({ end }) => isUnguarded(end));
    return toCandidate(balancer, paths.map(toIngressPath));
  });
  return [...hosts, ...frontends];
}
