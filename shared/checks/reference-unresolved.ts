import type { Context } from "../analysis/context.ts";
import type { Pairing } from "../analysis/pairing.ts";
import { candidateScopes } from "../analysis/placement.ts";
import type { Subject } from "../analysis/subjects.ts";
import type { DesiredFirewall, Gap } from "../baseline/model/baseline.ts";
import { describeRule } from "../model/describe/phrases.ts";
import { ESTATE, NO_TAGS } from "../model/resource.ts";
import {
  DIRECTIONS,
  type Direction,
  endpointsOf,
  literalsOf,
  type Party,
  type Rule,
  trafficOf,
  type Unresolved,
} from "../model/rule.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Check, Lead } from "./check.ts";
import { flowDoubts } from "./flows/flow-doubts.ts";

export const referenceUnresolved: Check = {
  id: "reference-unresolved",
  summary:
    "A reference or expression has no value, or several. The traffic that it might stand for is not called drift.",
  grading: "medium",
  lints: true,
  run: (context) => [
    ...context.subjects.flatMap((subject) => DIRECTIONS.flatMap((direction) => leadsFor(subject, direction, context))),
    ...context.baseline.gaps.map((gap) => unread(gap, context)),
    ...context.unmatched.flatMap((entry) => unnamed(entry, context) ?? []),
    ...context.ambiguous.map(ambiguous),
    ...flowDoubts(context),
  ],
};

function unread({ id, reason, remedy, source, place }: Gap, { mode }: Context): Lead {
  return {
    about: {
      id,
      name: id,
      kind: "firewall",
      tags: NO_TAGS,
      place,
      scope: mode === "lint" ? source : ESTATE,
      networks: [],
    },
    direction: "ingress",
    cause: source,
    judge: () => ({
      severity: "medium",
      summary: reason,
      notes: ["Whatever firewalls and rules it declares are not checked."],
      remedy: remedy ?? "Make it readable, or use a plan or the output of `driftwall baseline export` as the baseline.",
      rules: [],
    }),
  };
}

function unpaired(entry: DesiredFirewall, reason: string, candidates?: readonly string[]): Lead {
  const { id, name, kind, tags, place, source } = entry;
  return {
    about: { id, name, kind, tags, place, scope: ESTATE, networks: [] },
    direction: "ingress",
    cause: source,
    judge: () => ({
      severity: "medium",
      summary: `${name} cannot be paired with a live firewall: ${reason}`,
      notes: ["Until it can, changes to it are not drift."],
      remedy:
        "Supply the values that its name is made of or the state that holds its id, or give it a name of its own.",
      rules: entry.rules.ingress ?? [],
      candidates,
    }),
  };
}

function unnamed(entry: DesiredFirewall, { scopes, baseline }: Context): Lead | undefined {
  const isHere = entry.unnamed && candidateScopes(entry, scopes, baseline.scopes).read.length > 0;
  return isHere ? unpaired(entry, entry.unnamed) : undefined;
}

function ambiguous({ entry, rivals }: Pairing): Lead {
  const candidates = rivals.map(({ id, name, scope }) => `${name} (${id}) in ${scope}`);
  return unpaired(entry, `${listOf(candidates)} fit it equally well`, candidates);
}

interface Doubt extends Unresolved {
  readonly text: string;
  readonly rule: Rule;
}

function leadsFor(subject: Subject, direction: Direction, { mode }: Context): Lead[] {
  const declared = subject.declared?.[direction];
  // Live egress is judged only against a baseline, so elsewhere its gaps hide nothing.
  const live = direction === "ingress" || declared || mode === "lint" ? subject.firewall[direction].rules : [];
  const doubts = [...live, ...(declared?.rules ?? [])].flatMap((rule) => doubtsIn(rule, subject));
  const reported = doubts.filter(({ needsScan }) => mode === "scan" || !needsScan);
  return [...groupBy(reported, ({ text }) => text)].map(([text, same]): Lead => {
    const { reason, candidates } = same[0] as Doubt;
    return {
      about: subject,
      direction,
      cause: text,
      judge: () => ({
        severity: "medium",
        summary: reason.startsWith(`${text} `)
          ? reason
          : `${text} has no ${candidates ? "single " : ""}value: ${reason}`,
        notes: ["Until it has one, the traffic that it might stand for is not checked."],
        remedy: remedyFor(reason, candidates),
        rules: unique(same.map(({ rule }) => rule)),
        candidates,
      }),
    };
  });
}

function remedyFor(reason: string, candidates: readonly string[] | undefined): string {
  if (candidates) return "Say which is meant: use its id, add @ACCOUNT or @SCOPE, or write a glob for all of them.";
  if (/\bvar\.\S+ has no value/.test(reason))
    return "Give the variable a value with --var or --var-file, or with `vars` or `varFiles` in its `include` entry.";
  if (reason.endsWith("known only to the cloud")) return "Give the Terraform state beside the source, for this value.";
  return "Correct the reference, supply its value, or let the scan read what it names.";
}

function doubtsIn(rule: Rule, subject: Subject): Doubt[] {
  const isPlain = (party: Party): boolean => !party.possibly && !party.unresolved;
  if (!rule.unresolved && rule.remote.every(isPlain) && (rule.local?.every(isPlain) ?? true)) return [];
  const parties = literalsOf([...rule.remote, ...(rule.local ?? [])]).filter(
    (party) => !agreesWithMemory(party, rule, subject) && !keepsSecret(party, rule, subject),
  );
  return present([
    rule.unresolved && { ...rule.unresolved, text: rule.name ?? describeRule(rule), rule },
    ...parties.map(({ unresolved, text }) => unresolved && { ...unresolved, text, rule }),
  ]);
}

/** A sensitive address is compared without being shown, and is no worry while the firewall treats it as declared. */
function keepsSecret({ unresolved, possibly }: Party, rule: Rule, { firewall }: Subject): boolean {
  if (!unresolved?.secret || !possibly) return false;
  const live = firewall[rule.direction];
  const wanted = trafficOf(rule, possibly);
  if (rule.action === "allow" && !wanted.isEmpty()) return live.admitted.covers(wanted);
  const named = live.rules.filter(({ builtin }) => !builtin).flatMap(({ remote, local = [] }) => [...remote, ...local]);
  return endpointsOf(named).covers(possibly);
}

/** A gateway that only the ledger knows is no worry while the firewall admits what the ledger says. */
function agreesWithMemory({ gateways, endpoints }: Party, rule: Rule, { firewall }: Subject): boolean {
  const remembered = gateways?.some(({ rememberedFrom }) => rememberedFrom) && gateways.every(({ gap }) => !gap);
  return Boolean(remembered) && firewall[rule.direction].admitted.covers(trafficOf(rule, endpoints));
}
