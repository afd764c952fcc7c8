// What an edit changes in the traffic that code admits, and whether the findings call for all of it.
import type { Context } from "../analysis/context.ts";
import { type Subject, surveyBaseline } from "../analysis/subjects.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { partPhrases } from "../model/describe/phrases.ts";
import { labelsIn, toParts } from "../model/describe/traffic.ts";
import { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, literalsOf, type Party, type Rule, remoteField } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import { keyOf } from "./applied.ts";
import { codeOf } from "./code.ts";
import { copiesOn } from "./services.ts";
import type { Reason, Wish } from "./wish.ts";

/** One direction of one firewall, as one baseline declares it. */
export interface Declaration {
  readonly subject: Subject;
  readonly direction: Direction;
  readonly policy: Policy;
  /** The scan found no firewall for it. */
  readonly unread: boolean;
}

export interface Shift extends Omit<Declaration, "policy"> {
  readonly before: Policy;
  readonly after: Policy;
}

export function declarationsIn({ subjects, unmatched, ambiguous, baseline }: Context): Map<string, Declaration> {
  const copied = new Set(subjects.flatMap((subject) => copiesOn(subject, baseline)).map(({ service }) => service.id));
  const unpaired = [...unmatched, ...ambiguous.map(({ entry }) => entry)].filter(({ id }) => !copied.has(id));
  const unread = new Set(surveyBaseline({ ...baseline, firewalls: unpaired }).subjects);
  const all = new Map<string, Declaration>();
  for (const subject of [...subjects, ...unread]) {
    for (const [source, policies] of codeOf(subject, baseline)) {
      for (const direction of DIRECTIONS) {
        const policy = policies[direction];
        const key = `${keyOf(subject.firewall)} ${direction} ${source}`;
        if (policy) all.set(key, { subject, direction, policy, unread: unread.has(subject) });
      }
    }
  }
  return all;
}

const texts = (parties: readonly Party[] = []): string[] => literalsOf(parties).map(({ text }) => text);
const servicesIn = ({ services }: Rule): string =>
  services.map((each) => `${each.protocol}/${each.ports.edges.join()}`).join();

function spelling({ rules }: Policy): string {
  return JSON.stringify(
    rules.map((rule) => [
      rule.action,
      rule.priority,
      rule.optional,
      servicesIn(rule),
      rule.sourcePorts?.edges.join(),
      texts(rule.remote),
      texts(rule.local),
    ]),
  );
}

export function shiftsBetween(
  before: ReadonlyMap<string, Declaration>,
  after: ReadonlyMap<string, Declaration>,
): Shift[] {
  return [...new Map([...after, ...before])].flatMap(([key, { subject, direction, unread }]) => {
    const [old, edited] = [before, after].map((all) => all.get(key)?.policy ?? Policy.CLOSED) as [Policy, Policy];
    return spelling(old) === spelling(edited) ? [] : [{ subject, direction, unread, before: old, after: edited }];
  });
}

export function phrasesFor(traffic: PacketSet, ...policies: Policy[]): string[] {
  return partPhrases(toParts(traffic, labelsIn(policies.flatMap(({ rules }) => rules))));
}

export function lostIn({ before, after }: Pick<Shift, "before" | "after">): PacketSet {
  return before.admitted.subtract(after.admitted).union(before.possible.subtract(after.possible));
}

export function gainedIn({ before, after }: Shift): PacketSet {
  return lostIn({ before: after, after: before });
}

/** AWS refuses a rule that a group has already. */
function repeats({ rules }: Policy): number {
  const keys = rules.flatMap((rule) =>
    literalsOf(rule.remote)
      .filter(({ endpoints }) => !endpoints.isEmpty())
      .map(({ endpoints }) => `${servicesIn(rule)} ${endpoints.edges.join()}`),
  );
  return keys.length - new Set(keys).size;
}

/** Azure refuses two rules with one priority or one name. */
function clashes({ rules }: Policy): number {
  const keys = present(rules.flatMap(({ priority, name }) => [priority, name?.toLowerCase()]));
  return keys.length - new Set(keys).size;
}

function boundsFor(shift: Shift, wishes: readonly Wish[]): Pick<Wish, "loses" | "gains"> {
  const { direction, unread, before } = shift;
  if (!unread) {
    const own = wishes.filter(({ judgement }) => judgement.lead.direction === direction);
    return {
      loses: PacketSet.union(own.map(({ loses }) => loses)),
      gains: PacketSet.union(own.map(({ gains }) => gains)),
    };
  }
  const field = remoteField(direction);
  const exchanges = present(wishes.map(({ exchange }) => exchange));
  const taken = ({ old, current }: { old: Ranges; current: Ranges }): PacketSet =>
    before.possible
      .where({ [field]: old })
      .ignoring(field)
      .where({ [field]: current });
  return {
    loses: PacketSet.of({ [field]: Ranges.union(exchanges.map(({ old }) => old)) }),
    gains: PacketSet.union(exchanges.map(taken)),
  };
}

/** `wishes` are all the run's for that firewall, or for any if it is unread: a value that two findings share is fixed for both at once. */
export function whyUncalledFor(shift: Shift, wishes: readonly Wish[]): Reason | undefined {
  const { subject, before, after, unread } = shift;
  const { loses, gains } = boundsFor(shift, wishes);
  const name = `${subject.firewall.name}${unread ? ", which this scan did not find," : ""}`;
  const describe = (traffic: PacketSet): string => listOf(phrasesFor(traffic, before, after), 3);
  const lost = lostIn(shift).subtract(loses);
  if (!lost.isEmpty()) return `${name} would lose ${describe(lost)}, which no finding calls for`;
  const gained = gainedIn(shift).subtract(gains);
  if (!gained.isEmpty()) return `${name} would gain ${describe(gained)}, which no finding calls for`;
  if (subject.firewall.kind === "security-group" && repeats(after) > repeats(before))
    return `${name} would have the same rule twice`;
  if (subject.firewall.kind === "network-security-group" && clashes(after) > clashes(before))
    return `${name} would have two rules with one name or priority`;
  return undefined;
}

/** Named addresses also serve flows and exceptions, and an edit must not move the goalposts of its own proof. */
export function whyIntentChanged(before: Baseline, after: Baseline, wishes: readonly Wish[]): Reason | undefined {
  const exchanged = Ranges.union(wishes.flatMap(({ exchange }) => (exchange ? [exchange.old, exchange.current] : [])));
  const isExchanged = ({ endpoints, reference }: Party): boolean =>
    !exchanged.isEmpty() && (reference ? reference.kind === "nat" : exchanged.covers(endpoints));
  const ends = (parties: readonly Party[] = []): string[] =>
    texts(literalsOf(parties).filter((party) => !isExchanged(party)));
  const intent = ({ flows, exceptions }: Baseline): string =>
    JSON.stringify([...flows, ...exceptions].map(({ from, to }) => [ends(from), ends(to)]));
  return intent(before) === intent(after) ? undefined : "a flow or an exception uses the same value";
}
