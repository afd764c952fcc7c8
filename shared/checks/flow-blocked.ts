import { describeServices } from "../model/describe/phrases.ts";
import { blockersOf, rulingsAt } from "../paths/flows/breach.ts";
import { type Gate, seesReplies } from "../paths/flows/gates.ts";
import { unique } from "../util/collections.ts";
import { capitalise, listOf } from "../util/words.ts";
import type { Check, Verdict } from "./check.ts";
import { hostLockOuts } from "./flows/host-lock-outs.ts";
import { allBreaches, type Charge, toLeads } from "./flows/leads.ts";

export const flowBlocked: Check = {
  id: "flow-blocked",
  summary: "A flow that a baseline or profile requires is not possible.",
  grading: "medium",
  lints: true,
  run: (context) => [...toLeads(allBreaches(context, "require"), verdictOn), ...hostLockOuts(context)],
};

/** "the ingress of web or shared". Any one of a gate's firewalls would do. */
function placeOf({ direction, firewalls }: Gate): string {
  return `the ${direction} of ${firewalls.map(({ name }) => name).join(" or ")}`;
}

function verdictOn({ breaches, traffic, from, to, label }: Charge): Verdict {
  const blockers = breaches.flatMap((breach) =>
    blockersOf(breach).map((each) => ({ ...each, passage: breach.passage })),
  );
  const places = (replies: boolean): string =>
    listOf(unique(blockers.filter(({ gate }) => seesReplies(gate) === replies).map(({ gate }) => placeOf(gate))));
  const services = describeServices(traffic);
  const steps = [
    places(false) && `allow ${services} from ${from} to ${to} in ${places(false)}`,
    places(true) && `allow the replies, to ports 1024-65535, in ${places(true)}`,
  ];
  const rulings = blockers.flatMap(({ passage, gate, dropped }) => rulingsAt(passage, gate, dropped));
  return {
    severity: "medium",
    summary: `${from} cannot reach ${to} on ${services}${label}`,
    remedy: `${capitalise(steps.filter(Boolean).join(", and "))}.`,
    rules: unique(rulings.flatMap(({ rules }) => rules)).filter(({ action }) => action === "deny"),
  };
}
