// Fits a finding's advice to whoever owns the rules: a controller, a cloud service, or a service with its own list.

import type { CheckContext } from "../analysis/context.ts";
import { findManagedRules } from "../analysis/controllers/managed-rules.ts";
import { present } from "../util/collections.ts";
import type { Check } from "./check.ts";
import { lintedServiceRemedy, managedRemedy, withUnconfirmed } from "./controllers/remedy.ts";
import { defaultAcceptRemedy } from "./exposure/talos-remedy.ts";
import { withRequiredRules } from "./required-remedy.ts";
import type { CheckResult } from "./run.ts";
import { inServiceTerms } from "./service-lists/wording.ts";

/** What is left to do about a rule that a service requires. */
const IF_REQUIRED: Partial<Record<Check["id"], string>> = {
  "internet-exposure": "Limit its source to the clients' addresses, or accept it with an exception.",
  "drift-added": "Add it to the baseline.",
};

/** A controller would undo a change to its rules, so points the remedy at the settings that it makes them from. */
function redirectRemedy(result: CheckResult, { baseline }: CheckContext): CheckResult {
  const { check, candidate, details } = result;
  const fw = candidate.about;
  if (!("firewall" in fw)) return result;
  const isExposure = check.id === "internet-exposure";
  const ownRemedy = isExposure && (lintedServiceRemedy(fw, baseline) ?? defaultAcceptRemedy(fw.firewall, details));
  if (ownRemedy) return { ...result, details: { ...details, remedy: ownRemedy } };
  const { managed } = findManagedRules(fw, baseline);
  const owners = present(details.rules.map((rule) => managed.get(rule)));
  const ifRequired = IF_REQUIRED[check.id];
  if (owners.length === 0)
    return ifRequired ? { ...result, details: withRequiredRules(details, fw, result.traffic, ifRequired) } : result;
  const allManaged = details.rules.every((rule) => rule.place ?? rule.builtin ?? managed.has(rule));
  const advice = managedRemedy(owners, fw, baseline, (settings) =>
    isExposure ? `Set ${settings} to the addresses that need access.` : `Make the change in ${settings}.`,
  );
  const general = allManaged ? details.remedy : `${details.remedy} Some of these rules are a controller's.`;
  return {
    ...result,
    details: {
      ...details,
      remedy: allManaged && isExposure ? advice : `${general} ${advice}`,
      sources: allManaged && owners.every(({ controller }) => controller.evidence) ? undefined : details.sources,
    },
    managed: new Set(details.rules.filter((rule) => managed.has(rule))),
  };
}

function reword(result: CheckResult, { addresses }: CheckContext): CheckResult {
  const { check, candidate, traffic, details } = result;
  const fw = candidate.about;
  return "firewall" in fw
    ? { ...result, details: inServiceTerms(check.id, { fw, traffic, details, addresses }) }
    : result;
}

function protectUnconfirmed(result: CheckResult, { baseline }: CheckContext): CheckResult {
  const fw = result.candidate.about;
  if (!("firewall" in fw)) return result;
  const { unconfirmed, pending } = findManagedRules(fw, baseline);
  const rules = result.details.rules.filter((rule) => unconfirmed.has(rule) || pending.has(rule));
  if (rules.length === 0) return result;
  const isUnread = rules.some((rule) => unconfirmed.has(rule));
  const details = isUnread ? withUnconfirmed(result.details, unconfirmed) : result.details;
  return { ...result, details, managed: new Set([...(result.managed ?? []), ...rules]) };
}

export function adaptToOwner(result: CheckResult, context: CheckContext): CheckResult {
  return protectUnconfirmed(redirectRemedy(reword(result, context), context), context);
}
