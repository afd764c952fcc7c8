// The words of an exposure finding.

import { describeEnd, describeServices, kindName } from "../../model/describe/phrases.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Witness } from "../../model/report.ts";
import { IPV4, IPV6, toCidrs } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import type { Arrivals } from "../../paths/arrivals.ts";
import type { End } from "../../paths/end.ts";
import { only } from "../../paths/gate.ts";
import type { NetworkMap } from "../../paths/map.ts";
import { isDefault, leadsInward, neighboursOf } from "../../paths/neighbours.ts";
import { AZURE_PROBE, isProbed } from "../../paths/probes.ts";
import type { Assessment } from "../../paths/reach.ts";
import { describeRoute } from "../../paths/routes.ts";
import type { Way } from "../../paths/ways.ts";
import { groupBy, present, unique } from "../../util/collections.ts";
import { capitalise, listOf } from "../../util/words.ts";
import type { Grader } from "./grade.ts";
import type { Hidden } from "./hidden.ts";
import type { Ranked } from "./ranking.ts";

const MOST_NAMES = 3;

/** "SSH (TCP 22) is", or "SSH, FTP and other services (TCP 0-1024) are". */
function subjectOf(traffic: PacketSet, grader: Grader): string {
  const services = describeServices(traffic);
  const names = grader.names(traffic);
  if (names.length === 0) return `${services} ${/, | and /.test(services) ? "are" : "is"}`;
  const most = grader.known?.length ?? MOST_NAMES;
  const hasMore = names.length > most || !grader.named.covers(traffic);
  const shown = hasMore ? [...names.slice(0, most), "other services"] : names;
  return `${listOf(shown, shown.length)} (${services}) ${shown.length === 1 ? "is" : "are"}`;
}

/** A balancer by its name, with the ports that clients call where those are not the targets'. */
function nameFront(ways: readonly Way[]): string {
  const name = ways[0]?.entrance.balancer.name ?? "";
  if (ways.every(({ entrance, target }) => entrance.listener.port === target.port)) return name;
  const listeners = unique(ways.map(({ entrance }) => entrance.listener));
  const called = listeners.map(({ protocol, port }) => PacketSet.of({ protocol: only(protocol), port: only(port) }));
  return `${name} (${describeServices(PacketSet.union(called))})`;
}

function waysIn({ through }: Ranked): string {
  const direct = through.flatMap(({ end, way, door }) => (way || door ? [] : [end]));
  const balanced = groupBy(present(through.map(({ way }) => way)), ({ entrance }) => entrance.balancer);
  const fronts = unique([
    ...direct.filter(({ kind }) => kind !== "interface").map(({ name }) => name),
    ...[...balanced.values()].map(nameFront),
    ...through.flatMap(({ door }) => (door ? `a ${door.name}` : [])),
  ]);
  const address = direct.find(({ kind }) => kind === "interface")?.public?.text;
  return present([address && ` at ${address}`, fronts.length > 0 ? ` through ${listOf(fronts, 3)}` : undefined]).join(
    " and",
  );
}

export function summaryOf(top: Ranked, grader: Grader): string {
  const what = capitalise(subjectOf(top.worst, grader));
  if (top.reach === "reachable") return `${what} reachable from the Internet${waysIn(top)}`;
  const tail = {
    unknown: "",
    latent: ", but cannot be reached today",
    unattached: ", but the firewall guards nothing",
  };
  return `${what} open to the Internet${tail[top.reach]}`;
}

function assumption(ends: readonly End[], { settingsOf }: Arrivals): string | undefined {
  const route = unique(
    ends
      .filter(({ subnet }) => !settingsOf(subnet?.network).some(({ ingress }) => ingress))
      .map(({ subnet }) => subnet?.routeTable),
  )
    .flatMap((table) => table?.routes ?? [])
    .find((each) => leadsInward(each) && isDefault(each));
  return (
    route &&
    `${capitalise(describeRoute(route))}. This assumes that no Internet traffic comes in that way; if some does, set \`ingress\` for the network under \`networks\` in the baseline.`
  );
}

export function notesOn(
  ranked: readonly Ranked[],
  assessment: Assessment,
  index: Arrivals,
  witness: Witness | undefined,
): string[] {
  const [top] = ranked;
  const doubts = (witness?.path ?? []).filter(({ outcome }) => outcome === "unknown");
  const reasons = [
    ...present([assessment.gap]),
    ...doubts.map(({ kind, name, detail }) => `${kindName(kind)} ${name}: ${detail}`),
  ];
  const few = ranked.find(({ narrow }) => narrow)?.traffic;
  return present([
    top?.reach === "unknown" && reasons.length > 0 ? `Its reach is unknown: ${reasons.join("; ")}.` : undefined,
    few &&
      `Something ahead of this firewall lets ${describeServices(few)} in from ${describeEnd(few, "source", [])} only.`,
    ranked.some(({ reach }) => reach === "latent") ? assumption(assessment.ends, index) : undefined,
  ]);
}

export function hiddenNote(hidden: readonly Hidden[]): string[] {
  const names = unique(hidden.map(({ way }) => way.balancer.name));
  if (names.length === 0) return [];
  if (hidden.every(({ way }) => way.hides === false))
    return [`A rule that names the group of ${listOf(names)} admits all that the balancer forwards.`];
  const verb = hidden.every(({ way }) => way.hides) ? "" : "may ";
  return [
    `Clients of ${listOf(names)} ${verb}arrive with the balancer's own address, so a rule that admits it admits them all.`,
  ];
}

export interface Advice {
  readonly remedy: string;
  readonly sources?: readonly string[];
}

const REPLACE = "Replace the open source with the addresses that need access, or remove the rule.";

/** Azure's default rule admits the health probe, unless a custom Deny comes before it. */
function probeToKeep({ id, ingress }: Firewall, latent: PacketSet, map: NetworkMap): Ranges {
  const denies = ingress.rules.some(({ action, builtin }) => action === "deny" && !builtin);
  return map.cloud === "azure" && denies && isProbed(map, id, latent) ? AZURE_PROBE.addresses : Ranges.NONE;
}

/** The narrower rule admits everyone who can get there today, so that it locks nobody out. */
function narrower(
  firewall: Firewall,
  latent: PacketSet,
  ranked: readonly Ranked[],
  ends: readonly End[],
  index: Arrivals,
): Advice {
  const { ranges, gap } = neighboursOf(
    index.map,
    ends.map(({ subnet }) => subnet?.id),
    index.settingsOf,
  );
  const few = ranked.find(({ narrow }) => narrow)?.traffic.values("source") ?? Ranges.NONE;
  const open = latent.values("source");
  const families = Ranges.union([IPV4, IPV6].filter((family) => family.overlaps(open)));
  const probe = probeToKeep(firewall, latent, index.map);
  const sources = toCidrs(Ranges.union([ranges, few, probe]).intersect(families));
  const services = describeServices(latent);
  if (gap) {
    const known = sources.length > 0 ? ` (${listOf(sources, 8)} so far)` : "";
    const tag = index.map.cloud === "azure" ? " use the VirtualNetwork tag, or" : "";
    return {
      remedy: `Narrow the source of ${services} to the network's own ranges and all that is routed in${known}. Those cannot be listed, as ${gap}:${tag} give them as \`routedIn\` under \`networks\` in the baseline.`,
    };
  }
  if (sources.length === 0)
    return { remedy: `Remove the open source of ${services}: the network has no such addresses.` };
  return {
    remedy: `Narrow the source of ${services} to ${listOf(sources, 8)}, which is all that can get there today.`,
    sources,
  };
}

export function adviceOn(
  firewall: Firewall,
  ranked: readonly Ranked[],
  { ends }: Assessment,
  hidden: readonly Hidden[],
  index: Arrivals,
): Advice {
  const [top] = ranked;
  if (top?.reach === "unattached")
    return { remedy: `Remove the rule, or delete ${firewall.name} if nothing needs it.` };
  // What is reachable in one address family is meant to be public, though the other family is not in use.
  const latent = ranked
    .filter(({ reach, narrow }) => reach !== "latent" && !narrow)
    .reduce(
      (left, { traffic }) => left?.subtract(traffic.ignoring("source")),
      ranked.find(({ reach }) => reach === "latent")?.traffic,
    );
  const narrowed =
    latent && !latent.isEmpty() && ends.length > 0 ? narrower(firewall, latent, ranked, ends, index) : undefined;
  if (top?.reach === "latent") return narrowed ?? { remedy: REPLACE };
  const fronts = unique(
    hidden.filter(({ traffic }) => top?.worst.overlaps(traffic)).map(({ way }) => way.entrance.balancer.name),
  );
  const first =
    fronts.length > 0
      ? `Limit the clients of ${listOf(fronts)} with its own security group, or make it internal.`
      : REPLACE;
  return narrowed ? { ...narrowed, remedy: `${first} ${narrowed.remedy}` } : { remedy: first };
}
