import { describeServices } from "../model/describe/phrases.ts";
import { type FlowHop, seesReplies } from "../paths/flows/flow-hops.ts";
import { findBlockers, findDecisions } from "../paths/flows/violation.ts";
import { unique } from "../util/collections.ts";
import { capitalise, listOf } from "../util/words.ts";
import type { Check, FindingDetails } from "./check.ts";
import { allViolations, toCandidates, type ViolationSummary } from "./flows/flow-candidates.ts";
import { findHostLockOuts } from "./flows/host-lock-outs.ts";

export const flowBlocked: Check = {
  id: "flow-blocked",
  summary: "A flow that a baseline or profile requires is not possible.",
  grading: "medium",
  lints: true,
  run: (context) => [...toCandidates(allViolations(context, "require"), describeBlocked), ...findHostLockOuts(context)],
};

/** "the ingress of web or shared". A rule in any one of the hop's firewalls would do. */
function describeHop({ direction, firewalls }: FlowHop): string {
  return `the ${direction} of ${firewalls.map(({ name }) => name).join(" or ")}`;
}

function describeBlocked({ violations, traffic, from, to, label }: ViolationSummary): FindingDetails {
  const blockers = violations.flatMap((violation) =>
    findBlockers(violation).map((each) => ({ ...each, path: violation.path })),
  );
  const places = (replies: boolean): string =>
    listOf(unique(blockers.filter(({ hop }) => seesReplies(hop) === replies).map(({ hop }) => describeHop(hop))));
  const services = describeServices(traffic);
  const steps = [
    places(false) && `allow ${services} from ${from} to ${to} in ${places(false)}`,
    places(true) && `allow the replies, to ports 1024-65535, in ${places(true)}`,
  ];
  const decisions = blockers.flatMap(({ path, hop, dropped }) => findDecisions(path, hop, dropped));
  return {
    severity: "medium",
    summary: `${from} cannot reach ${to} on ${services}${label}`,
    remedy: `${capitalise(steps.filter(Boolean).join(", and "))}.`,
    rules: unique(decisions.flatMap(({ rules }) => rules)).filter(({ action }) => action === "deny"),
  };
}
