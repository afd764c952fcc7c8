import type { Context } from "../../analysis/context.ts";
import type { Subject } from "../../analysis/subjects.ts";
import type { FixSettings } from "../../baseline/model/fix.ts";
import { resourceOf } from "../../checks/check.ts";
import type { Judgement } from "../../checks/run.ts";
import type { CheckId } from "../../model/report.ts";
import type { Reason, Wish } from "../wish.ts";
import { adoptDrift } from "./adopt.ts";
import { admitNodes, narrowLatent } from "./narrow.ts";
import { addMissing, replaceStale, scopeToGateway } from "./nat.ts";
import { preserveClients } from "./preserve.ts";

type Wisher = (judgement: Judgement, subject: Subject, context: Context) => Wish | Reason;

const FOR_FIREWALLS: Partial<Record<CheckId, Wisher>> = {
  "nat-unscoped": scopeToGateway,
  "nat-stale": replaceStale,
  "nat-missing": addMissing,
  "internet-exposure": narrowLatent,
  "pod-cidr-source": admitNodes,
  "drift-added": adoptDrift,
};

export function wishFor(judgement: Judgement, context: Context, { adopt }: FixSettings): Wish | Reason {
  const { check, lead } = judgement;
  if (check.id === "drift-added" && !adopt) return "drift is adopted only on request (--adopt)";
  const wisher = FOR_FIREWALLS[check.id];
  if (!wisher && check.id !== "lb-allowlist-bypassed") return "the remedy is a choice that only you can make";
  const subject = "firewall" in lead.about ? lead.about : undefined;
  const scope = subject?.scope ?? context.scopes.find(({ id }) => id === resourceOf(lead).scope);
  if (scope?.status !== "complete") return `${scope?.id ?? "its scope"} was not read in full, so no edit can be proven`;
  return wisher && subject ? wisher(judgement, subject, context) : preserveClients(judgement, scope, context);
}
