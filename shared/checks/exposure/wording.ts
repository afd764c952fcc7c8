// The words of an exposure finding.

import type { ExposureThreshold } from "../../analysis/exposure-threshold.ts";
import { describeEndpoints, describeServices, isOrAre, kindName } from "../../model/describe/phrases.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Witness } from "../../model/report.ts";
import type { Named } from "../../model/resource.ts";
import { isCustomDeny, type Rule, type RulePeer } from "../../model/rule.ts";
import { IPV4, IPV6, toCidrs } from "../../packets/address.ts";
import { PUBLIC_TAGS } from "../../packets/named-peers.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import type { BalancerPath } from "../../paths/balancer-paths.ts";
import type { Endpoint } from "../../paths/endpoint.ts";
import { AZURE_PROBE, isProbed } from "../../paths/health-checks.ts";
import type { IngressIndex } from "../../paths/ingress-paths.ts";
import type { NetworkMap } from "../../paths/network-map.ts";
import type { ReachAssessment } from "../../paths/reach.ts";
import { findRoutedRanges } from "../../paths/routed-ranges.ts";
import { groupBy, present, unique } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import { type FindingDetails, unionTraffic } from "../check.ts";
import { toListener } from "../lb-common.ts";
import { wordedOn } from "../wording.ts";
import { assumptionNote } from "./assumptions.ts";
import { frontEndRemedy } from "./front-ends.ts";
import type { Grader } from "./grade.ts";
import type { ProxiedExposure } from "./proxied.ts";
import type { GradedShare } from "./ranking.ts";

const MAX_NAMES = 3;

/** "SSH (TCP 22)" and "is", or "SSH and other services (TCP 22, 8000-9000)" and "are". */
function describeExposed(traffic: PacketSet, grader: Grader): [subject: string, verb: string] {
  const services = describeServices(traffic);
  const names = grader.names(traffic);
  if (names.length === 0) return [services, isOrAre(traffic)];
  const most = grader.known?.length ?? MAX_NAMES;
  const hasMore = names.length > most || !grader.named.covers(traffic);
  const shown = hasMore ? [...names.slice(0, most), "other services"] : names;
  return [`${listOf(shown, shown.length)} (${services})`, shown.length === 1 ? "is" : "are"];
}

/** A balancer by its name, with the ports that clients call where those are not the targets'. */
function describeBalancer(paths: readonly BalancerPath[]): string {
  const name = paths[0]?.entry.balancer.name ?? "";
  if (paths.every(({ entry, target }) => entry.listener.port === target.port)) return name;
  const listeners = unique(paths.map(({ entry }) => entry.listener));
  return `${name} (${describeServices(PacketSet.union(listeners.map((each) => toListener(each))))})`;
}

function describeEntryPoints({ through }: GradedShare): string {
  const direct = through.flatMap(({ end, via, unmodelled }) => (via || unmodelled ? [] : [end]));
  const balanced = groupBy(present(through.map(({ via }) => via)), ({ entry }) => entry.balancer);
  const frontends = unique([
    ...direct.filter(({ kind }) => kind !== "interface").map(({ name }) => name),
    ...[...balanced.values()].map(describeBalancer),
    ...through.flatMap(({ unmodelled }) => (unmodelled ? `a ${unmodelled.name}` : [])),
  ]);
  const address = direct.find(({ kind }) => kind === "interface")?.public?.text;
  const throughFrontends = frontends.length > 0 ? ` through ${listOf(frontends, 3)}` : undefined;
  return present([address && ` at ${address}`, throughFrontends]).join(" and");
}

export function wordExposed(on: Named, top: GradedShare, grader: Grader, ending = ""): ReturnType<typeof wordedOn> {
  const [what, verb] = describeExposed(top.worst, grader);
  if (top.reach === "reachable")
    return wordedOn(on, what, `${verb} reachable from the Internet${describeEntryPoints(top)}${ending}`);
  const tail = {
    unknown: "",
    latent: ", but cannot be reached today",
    unattached: ", but the firewall is not attached to any host",
  };
  return wordedOn(on, what, `${verb} open to the Internet${tail[top.reach]}${ending}`);
}

export function exposureNotes(
  firewall: Firewall,
  ranked: readonly GradedShare[],
  assessment: ReachAssessment,
  index: IngressIndex,
  witness: Witness | undefined,
): string[] {
  const [top] = ranked;
  const unknownHops = (witness?.path ?? []).filter(({ outcome }) => outcome === "unknown");
  const reasons = [
    ...present([assessment.gap]),
    ...unknownHops.map(({ kind, name, detail }) => `${kindName(kind)} ${name}: ${detail}`),
  ];
  const few = ranked.find(({ narrow }) => narrow)?.traffic;
  const latent = ranked.find(({ reach }) => reach === "latent")?.traffic;
  return present([
    top?.reach === "unknown" && reasons.length > 0 ? `Its reach is unknown: ${reasons.join("; ")}.` : undefined,
    few &&
      `Something ahead of this firewall lets ${describeServices(few)} in from ${describeEndpoints(few, "source", [])} only.`,
    latent && assumptionNote(firewall, latent, assessment.ends, index),
  ]);
}

/** A tag looks like a narrow source, so a finding says why it is not. */
export function sharedTagNotes(rules: readonly Rule[], threshold: ExposureThreshold): string[] {
  const isShared = ({ endpoints }: RulePeer): boolean => PUBLIC_TAGS.covers(endpoints) && threshold.isBroad(endpoints);
  const tags = unique(rules.flatMap(({ remote }) => remote.filter(isShared).map(({ text }) => text)));
  return tags.length > 0 ? [`Any customer of Azure can send from ${listOf(tags)}.`] : [];
}

type ExposureRemedy = Pick<FindingDetails, "remedy" | "sources">;

const REPLACE = "Replace the open source with the addresses that need access, or remove the rule.";

/** Azure's default rule admits the health probe, unless a custom Deny comes before it. */
function probeToKeep({ id, ingress }: Firewall, latent: PacketSet, map: NetworkMap): Ranges {
  const denies = ingress.rules.some(isCustomDeny);
  return denies && isProbed(map, id, latent) ? AZURE_PROBE.addresses : Ranges.NONE;
}

/** The narrower rule admits every range that has a route there today. */
function narrowingRemedy(
  firewall: Firewall,
  latent: PacketSet,
  ranked: readonly GradedShare[],
  ends: readonly Endpoint[],
  index: IngressIndex,
): ExposureRemedy {
  const subnets = ends.map(({ subnet }) => subnet?.id);
  const { ranges, gap } = findRoutedRanges(index.map, subnets, index.settingsOf);
  const few = ranked.find(({ narrow }) => narrow)?.traffic.values("source") ?? Ranges.NONE;
  const open = latent.values("source");
  const families = Ranges.union([IPV4, IPV6].filter((family) => family.overlaps(open)));
  const probe = probeToKeep(firewall, latent, index.map);
  const sources = toCidrs(Ranges.union([ranges, few, probe]).intersect(families));
  const services = describeServices(latent);
  if (gap) {
    const known = sources.length > 0 ? `, which include ${listOf(sources, 8)}` : "";
    const tag = index.map.traits?.hasServiceTags ? " use the VirtualNetwork tag, or" : "";
    return {
      remedy: `Narrow the source of ${services} to the ranges that can reach this network${known}. They cannot be listed in full (${gap}), so${tag} give them as \`routedIn\` under \`networks\` in the baseline.`,
    };
  }
  if (sources.length === 0)
    return { remedy: `Remove the open source of ${services}: the network has no such addresses.` };
  const remedy = `Narrow the source of ${services} to ${listOf(sources, 8)}. No other source can reach it today.`;
  return { remedy, sources };
}

/** Closing the front end leaves a host's own public address open. */
function proxiedRemedy(proxied: readonly ProxiedExposure[], top: GradedShare | undefined): string {
  const remedy = frontEndRemedy(proxied.map(({ path }) => path));
  const isDirect = top?.through.some(({ via, unmodelled }) => !via && !unmodelled);
  return isDirect
    ? `${remedy} It is also reachable directly: keep only the front end and the addresses that need access in the rule.`
    : remedy;
}

function unproxiedRemedy(top: GradedShare | undefined): string {
  const hubs = unique(
    (top?.through ?? []).flatMap(({ throughHub, unmodelled }) => (throughHub && unmodelled ? unmodelled.name : [])),
  );
  if (top?.reach !== "unknown" || hubs.length === 0) return REPLACE;
  return `Find out whether ${listOf(hubs, 3, "or")} forwards it from the Internet. If so, limit its clients there, as a rule for private ranges would still admit them. If not, replace the open source with the addresses that need access.`;
}

export function exposureRemedy(
  firewall: Firewall,
  ranked: readonly GradedShare[],
  { ends }: ReachAssessment,
  proxied: readonly ProxiedExposure[],
  index: IngressIndex,
): ExposureRemedy {
  const [top] = ranked;
  if (top?.reach === "unattached")
    return { remedy: `Remove the rule, or delete ${firewall.name} if nothing needs it.` };
  // A service that is reachable in one address family is meant to be public, even if the other family is latent.
  const meant = ranked.filter(({ reach, narrow }) => reach !== "latent" && !narrow);
  const allLatent = ranked.find(({ reach }) => reach === "latent")?.traffic;
  const latent = allLatent?.subtract(unionTraffic(meant).ignoring("source"));
  const canNarrow = latent && !latent.isEmpty() && ends.length > 0;
  const narrowed = canNarrow ? narrowingRemedy(firewall, latent, ranked, ends, index) : undefined;
  if (top?.reach === "latent") return narrowed ?? { remedy: REPLACE };
  const worstProxied = proxied.filter(({ traffic }) => top?.worst.overlaps(traffic));
  const first = worstProxied.length > 0 ? proxiedRemedy(worstProxied, top) : unproxiedRemedy(top);
  return narrowed ? { ...narrowed, remedy: `${first} ${narrowed.remedy}` } : { remedy: first };
}
