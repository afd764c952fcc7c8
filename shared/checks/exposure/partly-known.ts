// Under `lint`, a source that is open as written is an exposure, even where the rest of its rule is not known.
import type { CheckContext } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { OpenArgument, UnreadSource } from "../../baseline/model/baseline.ts";
import type { Severity } from "../../model/report.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { isAllow, type Rule } from "../../model/rule.ts";
import { worst } from "../../model/severity.ts";
import { packetsFor } from "../../packets/packet-set.ts";
import { parsePorts, TCP } from "../../packets/service.ts";
import { present, unique } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import { listOf } from "../../util/words.ts";
import type { Candidate } from "../check.ts";
import { filesFor, isAside } from "../unresolved/sources.ts";
import { causeNotes, whatToPass } from "../unresolved/wording.ts";
import { couldMatter, possibleExposure } from "../unresolved/worst-value.ts";
import type { Grader } from "./grade.ts";

const NARROW = "Limit the source to the addresses that need access.";

export function isOpenOnUnknownPorts(rule: Rule, fw: FirewallContext, context: CheckContext): boolean {
  if (!rule.unresolved?.unknownService || !isAllow(rule)) return false;
  const remote = rule.remote.filter(({ unresolved }) => !unresolved || unresolved.conditional);
  return !possibleExposure({ rule: { ...rule, remote } }, fw, context).isEmpty();
}

/** It has no traffic: every port would be a wrong answer, and would hide the firewall's other exposures. */
export function fromUnknownPorts(fw: FirewallContext, context: CheckContext): Candidate[] {
  const { baseline } = context;
  const { scope, ingress } = fw.firewall;
  // The code is also checked with each file of values, which gives the ports.
  const rules = ingress.rules
    .filter((rule) => isOpenOnUnknownPorts(rule, fw, context))
    .filter(({ unresolved }) => !filesFor(unresolved?.cause, scope, baseline).some(({ source }) => source));
  if (rules.length === 0) return [];
  const unknowns = present(rules.map(({ unresolved }) => unresolved));
  const reasons = unique(unknowns.map(({ cause, reason }) => cause?.reason ?? reason));
  const toPass = unknowns.map(({ cause }) => whatToPass(cause, filesFor(cause, scope, baseline)));
  const matters = !isAside(scope, baseline) && rules.some((rule) => couldMatter({ rule }, fw, context));
  const describe: Candidate["describe"] = () => ({
    severity: matters ? "medium" : "low",
    summary: `Ports that cannot be known are open to the Internet, as ${listOf(reasons)}`,
    notes: unique(unknowns.flatMap(({ cause }) => causeNotes(cause))),
    remedy: [NARROW, ...unique(present(toPass))].join(" "),
    rules,
  });
  return [{ about: fw, direction: "ingress", cause: "unknown ports", describe }];
}

function gradeArgument({ ports }: OpenArgument, grader: Grader): Severity {
  return ports ? grader.severity(packetsFor({ protocol: TCP, ports: parsePorts(ports) }), "unknown") : "medium";
}

export function fromOpenArguments(unread: UnreadSource, { baseline }: CheckContext, grader: Grader): Candidate[] {
  const { id, source, place, open = [] } = unread;
  if (open.length === 0) return [];
  const where = unique(open.map(({ argument, ports }) => (ports ? `${argument} (port ${ports})` : argument)));
  const places = unique(present(open.map((each) => each.place)).map(formatPlace));
  const describe: Candidate["describe"] = () => ({
    severity: isAside(source, baseline) ? "low" : (worst(open.map((each) => gradeArgument(each, grader))) ?? "medium"),
    summary: `${id} is given the whole Internet as a source, in ${listOf(where)}`,
    notes: [
      "Its own code is not read, so this follows from the names of its arguments.",
      ...(places.length > 0 ? [`The range is written at ${listOf(places)}.`] : []),
    ],
    remedy: NARROW,
    rules: [],
  });
  const about = { id, name: id, kind: "firewall", tags: NO_TAGS, place, scope: source, networks: [] } as const;
  return [{ about, direction: "ingress", cause: "open arguments", describe }];
}
