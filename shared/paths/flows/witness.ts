import { describeRule } from "../../model/describe/phrases.ts";
import { examplePacket, formatEndpoints, telling } from "../../model/describe/traffic.ts";
import type { Hop, Witness } from "../../model/report.ts";
import type { Rule } from "../../model/rule.ts";
import { formatAddress } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { type Breach, blockersOf, type Ruling, rulingsAt } from "./breach.ts";
import { type End, type Gate, seesReplies } from "./gates.ts";

const CLIENT_PORT = Ranges.inclusive(49152);

function hostAt({ passage }: Breach, end: End, number: Point): string {
  const [entry] = passage.rosters[end].at(Ranges.inclusive(Number(number)));
  if (!entry) return "*";
  const { hosts, addresses } = entry;
  if (hosts.unplaced) return hosts.party?.text ?? formatEndpoints(addresses, new Map()).join();
  return formatAddress(telling(PacketSet.of({ source: addresses })).first()?.source as number | bigint);
}

function hopAt(gate: Gate, rulings: readonly Ruling[], blocks: boolean): Hop[] {
  const decides = ({ action }: Rule): boolean => action === (blocks ? "deny" : "allow");
  const { firewall, rules } = rulings.find((each) => each.rules.some(decides)) ?? rulings[0] ?? {};
  if (!firewall) return [];
  const rule = rules?.find(decides);
  const what = `${gate.direction}${seesReplies(gate) ? ", the reply" : ""}`;
  const why = rule ? describeRule(rule) : blocks ? "no rule allows it" : "a rule that is not known may allow it";
  const outcome = blocks ? "blocks" : rule ? "passes" : "unknown";
  const name = rule ? firewall.name : gate.firewalls.map((each) => each.name).join(", ");
  return [{ kind: firewall.kind, id: firewall.id, name, outcome, detail: `${what}: ${why}` }];
}

/** One packet of the breach, from its source as far as it gets. */
export function witnessOf(breach: Breach): Witness | undefined {
  const { passage, faults, trial } = breach;
  const dropped = trial.kind === "require" ? blockersOf(breach)[0]?.dropped : undefined;
  const all = dropped ?? faults;
  const usual = all.where({ sourcePort: CLIENT_PORT });
  const candidates = telling(usual.isEmpty() ? all : usual);
  const first = candidates.first();
  if (!first) return undefined;
  const one = PacketSet.of(
    Object.fromEntries(Object.entries(first).map(([field, value]) => [field, Ranges.inclusive(Number(value))])),
  );
  const hops = passage
    .gatesFor(one)
    .flatMap((gate) => hopAt(gate, rulingsAt(passage, gate, one), passage.stoppedBy(gate).has(first)));
  const stop = hops.findIndex(({ outcome }) => outcome === "blocks");
  const packet = examplePacket(one, new Map());
  const [source, destination] = [
    hostAt(breach, "source", first.source),
    hostAt(breach, "destination", first.destination),
  ];
  return packet && { packet: { ...packet, source, destination }, path: stop < 0 ? hops : hops.slice(0, stop + 1) };
}
