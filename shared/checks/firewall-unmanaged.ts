import { managementOf } from "../analysis/controllers/management.ts";
import { couldHold } from "../analysis/placement.ts";
import type { Subject } from "../analysis/subjects.ts";
import type { Controller } from "../baseline/model/controller.ts";
import { isGroup, isUntouchedDefault } from "../model/firewall.ts";
import { PacketSet } from "../packets/packet-set.ts";
import type { Check, Lead } from "./check.ts";
import { managedShare } from "./controllers/drift.ts";

export const firewallUnmanaged: Check = {
  id: "firewall-unmanaged",
  summary:
    "A firewall is in no baseline, in a scope that has one. Untouched default groups and controllers' own are left out.",
  grading: "info",
  lints: false,
  run({ subjects, scopes, unmatched, baseline }) {
    const matched = new Set(subjects.filter(({ declared }) => declared).map(({ scope }) => scope));
    const managed = new Set(
      scopes.filter(
        (scope) =>
          matched.has(scope) || unmatched.some((entry) => entry.matches.length > 0 && couldHold(scope.id, entry)),
      ),
    );
    return subjects
      .filter(
        ({ firewall, scope, declared }) =>
          managed.has(scope) && !declared && isGroup(firewall) && !isUntouchedDefault(firewall),
      )
      .map((subject) => toLead(subject, managementOf(subject, baseline).owner));
  },
};

function toLead(subject: Subject, owner: Controller | undefined): Lead {
  const about = { about: subject, direction: "ingress" } as const;
  if (owner) return { ...about, managed: [managedShare(owner, PacketSet.NONE)], judge: () => undefined };
  return {
    ...about,
    judge: () => ({
      severity: "info",
      summary: `${subject.firewall.name} is in no baseline, so changes to it are not drift`,
      remedy: "Add it to the baseline (`driftwall baseline init` prints an entry), or delete it.",
      rules: [],
    }),
  };
}
