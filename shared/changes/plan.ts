// Works out the edits that mend a finding, and tries them on the model. One that is not exact is not offered.

import type { Subject } from "../analysis/subjects.ts";
import { Grader } from "../checks/exposure/grade.ts";
import type { Judgement } from "../checks/run.ts";
import { Policy } from "../model/policy.ts";
import type { CheckId } from "../model/report.ts";
import {
  addressParty,
  endpointsOf,
  literalsOf,
  type Party,
  possibleTrafficOf,
  type Rule,
  remoteField,
  trafficOf,
} from "../model/rule.ts";
import { atLeast } from "../model/severity.ts";
import { tryCidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { ANYONE } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import type { Service } from "../packets/service.ts";
import { present } from "../util/collections.ts";
import { applied, type Edit, listIdOf } from "./edit.ts";
import { isAtFault, narrow, type Unwanted, withEntries } from "./narrow.ts";
import { placed } from "./place.ts";

/** One finding on one direction of a live firewall. */
interface Job {
  readonly judgement: Judgement;
  readonly subject: Subject;
  readonly live: Policy;
  readonly declared: Policy;
  /** The live rules that may be touched. */
  readonly blamed: readonly Rule[];
  readonly successors: readonly Party[];
}

const MENDABLE: readonly CheckId[] = [
  "internet-exposure",
  "drift-added",
  "drift-removed",
  "nat-stale",
  "nat-missing",
  "nat-unscoped",
];
// Past these, trying a plan takes long, and nobody would paste the result.
const MOST_BLAMED = 20;
const MOST_ORDERED = 200;

const GRADER = new Grader([]);

/** Closing SSH must not take down the web site beside it, whose own finding would be low. */
function withoutWeb({ judgement: { traffic, severity, verdict }, blamed }: Job): PacketSet {
  const sites = PacketSet.union(present((verdict.portions ?? []).map(({ site }) => site)));
  const isWeb = (packets: PacketSet): boolean =>
    GRADER.severity(packets, "reachable") === "low" || sites.ignoring("source").covers(packets.intersect(traffic));
  const entries = blamed.flatMap((rule) =>
    rule.services.flatMap(({ protocol, ports }) =>
      ports
        .spans()
        .map(({ start, end }) => trafficOf({ ...rule, services: [{ protocol, ports: Ranges.span(start, end) }] })),
    ),
  );
  const rest = traffic.subtract(PacketSet.union(entries.filter(isWeb)));
  // Web ports that are graded higher hold something else, such as a cluster's API.
  return rest.isEmpty() && atLeast(severity, "medium") ? traffic : rest;
}

function unwantedIn(job: Job): Unwanted | undefined {
  const { judgement, subject, successors } = job;
  const { check, lead, traffic } = judgement;
  const isBroad = ({ endpoints }: Party): boolean => subject.breadth.isBroad(endpoints);
  const basis = { traffic, successors, editsList: () => false };
  if (check.id === "drift-added") return { ...basis, blames: () => true };
  if (check.id === "nat-unscoped") return successors.length > 0 ? { ...basis, blames: isBroad } : undefined;
  if (check.id === "nat-stale") {
    const stale = traffic.values(remoteField(lead.direction));
    return { ...basis, blames: ({ endpoints }) => stale.covers(endpoints), editsList: () => true };
  }
  const editsList = ({ entries = [] }: Party): boolean => entries.some(isBroad) && !entries.every(isBroad);
  return { traffic: withoutWeb(job), successors, blames: isBroad, editsList };
}

/** driftwall's own YAML only describes. Code that is applied puts back what it declares. */
function isInCode(rule: Rule, { declared }: Subject): boolean {
  return (declared?.entries ?? []).some(
    ({ single, partial, rules }) =>
      (single ?? partial) && rules[rule.direction]?.some(({ place }) => place === rule.place),
  );
}

function written({ rules }: Policy, action: Rule["action"]): Rule[] {
  return rules.filter((rule) => rule.action === action && rule.place && !rule.optional);
}

function hasEqual({ rules }: Policy, rule: Rule): boolean {
  return rules.some((each) => each.action === rule.action && trafficOf(each).equals(trafficOf(rule)));
}

/** Adds the declared rules that admit some of the packets, where the firewall would not. */
function restoring(packets: PacketSet, rules: readonly Rule[], after: Policy, { declared }: Job): Edit[] {
  const lacking = packets.intersect(declared.admitted).subtract(after.admitted);
  return rules.filter((rule) => trafficOf(rule).overlaps(lacking)).map((rule) => ({ after: rule }));
}

function closing(job: Job, unwanted: Unwanted): Edit[] | undefined {
  const { subject, live, declared, blamed } = job;
  const isFaulty = (rule: Rule, party: Party): boolean => isAtFault(rule, party, unwanted);
  const culprits = written(declared, "allow").filter(
    (rule) =>
      trafficOf(rule).intersect(declared.admitted).overlaps(unwanted.traffic) &&
      literalsOf(rule.remote).some((party) => isFaulty(rule, party)),
  );
  if (culprits.some((rule) => isInCode(rule, subject))) return undefined;

  const lostDenies = written(declared, "deny").filter(
    (rule) => trafficOf(rule).overlaps(unwanted.traffic) && !hasEqual(live, rule),
  );
  const denies: Edit[] = lostDenies.map((rule) => ({ after: rule }));
  const left = denies.length > 0 ? applied(live, placed(denies, live) ?? []).admitted : live.admitted;
  const edits = [...denies];
  const still = denies.length > 0 ? { ...unwanted, traffic: unwanted.traffic.intersect(left) } : unwanted;
  for (const rule of blamed.filter(({ action }) => action === "allow")) {
    const own = narrow(rule, still, left);
    if (!own) return undefined;
    edits.push(...own);
  }
  // A wide rule may have been put in the place of the narrow one that is declared.
  const sound = written(declared, "allow").filter((rule) => !culprits.includes(rule));
  if (sound.length === 0) return edits;
  const needed = live.admitted.union(job.judgement.lead.claim ?? PacketSet.NONE);
  return [...edits, ...restoring(needed, sound, applied(live, edits), job)];
}

function opening(job: Job): Edit[] {
  const { judgement, live, declared, blamed, successors } = job;
  const strayDenies = blamed.filter((rule) => rule.action === "deny" && !hasEqual(declared, rule));
  const edits: Edit[] = strayDenies.map((rule) => ({ before: rule }));
  if (successors.length === 0 || declared.admitted.covers(judgement.traffic)) {
    return [...edits, ...restoring(judgement.traffic, written(declared, "allow"), applied(live, edits), job)];
  }
  // A forgotten NAT address goes where its siblings are.
  const widened = ({ remote }: Rule): Party[] =>
    remote[0]?.entries && listIdOf(remote[0])
      ? [withEntries(remote[0], [...remote[0].entries, ...successors])]
      : [...remote, ...successors];
  return blamed
    .filter(({ action }) => action === "allow")
    .map((rule) => ({ before: rule, after: { ...rule, remote: widened(rule) } }));
}

/** It lets in nobody new unasked, and shuts out nobody who is, or might be, meant to get in. */
function isHarmless(after: Policy, { judgement, subject, live, declared, successors }: Job): boolean {
  const { lead, accepted } = judgement;
  const isOwnedByCode = subject.declared?.entries.some(
    ({ single, partial, rules }) => single && !partial && rules[lead.direction],
  );
  // Code that owns the firewall would take away again what it does not declare.
  const welcome = isOwnedByCode ? Ranges.NONE : endpointsOf(successors);
  const gained = after.admitted.subtract(live.admitted).subtract(declared.possible);
  if (!gained.where({ [remoteField(lead.direction)]: ANYONE.subtract(welcome) }).isEmpty()) return false;
  const doubtful = declared.rules.filter(
    (rule) => rule.unresolved ?? literalsOf(rule.remote).some(({ unresolved }) => unresolved),
  );
  const mustStay = [...accepted.map(({ traffic }) => traffic), ...doubtful.map(possibleTrafficOf)];
  return mustStay.every((traffic) => after.admitted.covers(traffic.intersect(live.admitted)));
}

function attempt(job: Job, drafts: Edit[] | undefined, isMended: (admitted: PacketSet) => boolean): Edit[] | undefined {
  const edits = drafts && job.subject.firewall.kind === "network-security-group" ? placed(drafts, job.live) : drafts;
  if (!edits?.length) return undefined;
  const after = applied(job.live, edits);
  return isMended(after.admitted) && isHarmless(after, job) ? edits : undefined;
}

function shareService(a: Rule, b: Rule): boolean {
  const meet = (x: Service, y: Service): boolean =>
    x.protocol === "all" || y.protocol === "all" || (x.protocol === y.protocol && x.ports.overlaps(y.ports));
  return a.services.some((x) => b.services.some((y) => meet(x, y)));
}

export function planFor(judgement: Judgement, subject: Subject): Edit[] | undefined {
  const { check, lead, verdict, traffic, severity } = judgement;
  const whole = subject.firewall[lead.direction];
  const isNsg = subject.firewall.kind === "network-security-group";
  if (severity === "info" || !MENDABLE.includes(check.id)) return undefined;
  if (verdict.rules.length > MOST_BLAMED || (isNsg && whole.rules.length > MOST_ORDERED)) return undefined;
  // Where rules only add up, those for other ports have no bearing.
  const live = isNsg
    ? whole
    : new Policy(whole.rules.filter((rule) => verdict.rules.some((each) => shareService(rule, each))));
  const job: Job = {
    judgement,
    subject,
    live,
    declared: subject.declared?.[lead.direction] ?? Policy.CLOSED,
    blamed: verdict.rules.filter((rule) => !rule.builtin && live.rules.includes(rule)),
    successors: (verdict.sources ?? []).flatMap((text) => (tryCidr(text) ? addressParty(text) : [])),
  };
  if (check.id === "drift-removed" || check.id === "nat-missing") {
    return attempt(job, opening(job), (admitted) => admitted.covers(traffic));
  }
  const unwanted = unwantedIn(job);
  if (!unwanted || unwanted.traffic.isEmpty()) return undefined;
  // An office that keeps its access is still some of the Internet.
  const mayLeaveSome = check.id === "internet-exposure" || check.id === "nat-unscoped";
  return attempt(job, closing(job, unwanted), (admitted) => {
    const left = admitted.intersect(unwanted.traffic);
    return left.isEmpty() || (mayLeaveSome && subject.breadth.broadPart(left).isEmpty());
  });
}
