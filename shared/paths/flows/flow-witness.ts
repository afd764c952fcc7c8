import { describeRule } from "../../model/describe/phrases.ts";
import { examplePacket, formatEndpoints, preferredExamples } from "../../model/describe/traffic.ts";
import type { Hop, Witness } from "../../model/report.ts";
import type { Rule } from "../../model/rule.ts";
import { formatAddress } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { toPacketSet, untilBlocked } from "../hop-filter.ts";
import { type FlowEnd, type FlowHop, seesReplies } from "./flow-hops.ts";
import { type FirewallDecision, findBlockers, findDecisions, type Violation } from "./violation.ts";

const CLIENT_PORT = Ranges.inclusive(49152);

function hostAt({ path }: Violation, end: FlowEnd, number: Point): string {
  const [entry] = path.numbering[end].at(Ranges.inclusive(Number(number)));
  if (!entry) return "*";
  const { hosts, addresses } = entry;
  if (hosts.unplaced) return hosts.peer?.text ?? formatEndpoints(addresses, new Map()).join();
  return formatAddress(preferredExamples(PacketSet.of({ source: addresses })).first()?.source as number | bigint);
}

function describeHop(hop: FlowHop, decisions: readonly FirewallDecision[], blocks: boolean): Hop[] {
  const decides = ({ action }: Rule): boolean => action === (blocks ? "deny" : "allow");
  const { firewall, rules } = decisions.find((each) => each.rules.some(decides)) ?? decisions[0] ?? {};
  if (!firewall) return [];
  const rule = rules?.find(decides);
  const what = `${hop.direction}${seesReplies(hop) ? ", the reply" : ""}`;
  const why = rule ? describeRule(rule) : blocks ? "no rule allows it" : "a rule that is not known may allow it";
  const outcome = blocks ? "blocks" : rule ? "passes" : "unknown";
  const name = rule ? firewall.name : hop.firewalls.map((each) => each.name).join(", ");
  return [{ kind: firewall.kind, id: firewall.id, name, outcome, detail: `${what}: ${why}` }];
}

/** One packet of the violation, from its source as far as it gets. */
export function violationWitness(violation: Violation): Witness | undefined {
  const { path, faults, flow } = violation;
  const dropped = flow.kind === "require" ? findBlockers(violation)[0]?.dropped : undefined;
  const all = dropped ?? faults;
  const usual = all.where({ sourcePort: CLIENT_PORT });
  const candidates = preferredExamples(usual.isEmpty() ? all : usual);
  const first = candidates.first();
  if (!first) return undefined;
  const one = toPacketSet(first);
  const hops = path
    .hopsFor(one)
    .flatMap((hop) => describeHop(hop, findDecisions(path, hop, one), path.stoppedBy(hop).has(first)));
  const packet = examplePacket(one, new Map());
  const source = hostAt(violation, "source", first.source);
  const destination = hostAt(violation, "destination", first.destination);
  return packet && { packet: { ...packet, source, destination }, path: untilBlocked(hops) };
}
