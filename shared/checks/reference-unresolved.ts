import type { CheckContext } from "../analysis/context.ts";
import { entryResource } from "../analysis/declared.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Pairing } from "../analysis/pairing.ts";
import { findPossibleScopes } from "../analysis/placement.ts";
import type { DesiredFirewall, UnreadSource } from "../baseline/model/baseline.ts";
import { describeRule } from "../model/describe/phrases.ts";
import { describeResource, ESTATE, NO_TAGS } from "../model/resource.ts";
import type { RootCause } from "../model/root-cause.ts";
import {
  DIRECTIONS,
  type Direction,
  endpointsOf,
  flattenPeers,
  type Rule,
  type RulePeer,
  trafficOf,
  type Unresolved,
} from "../model/rule.ts";
import { resolvedFlows } from "../paths/flows/all-flows.ts";
import { flowCause } from "../paths/flows/declared-flow.ts";
import { groupBy, present, unique, uniqueBy } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Candidate, Check, FindingDetails } from "./check.ts";

export const referenceUnresolved: Check = {
  id: "reference-unresolved",
  summary:
    "A reference or expression has no value, or several. The traffic that it might stand for is not called drift.",
  grading: "medium",
  lints: true,
  run: (context) => [
    ...context.firewallContexts.flatMap((fw) => DIRECTIONS.flatMap((direction) => checkRules(fw, direction, context))),
    ...context.baseline.unreadSources.map((source) => fromUnreadSource(source, context)),
    ...context.unmatched.flatMap((entry) => fromUnnamed(entry, context) ?? []),
    ...context.ambiguous.map(fromAmbiguous),
    ...fromFlows(context),
  ],
};

function fromUnreadSource({ id, reason, remedy, source, place }: UnreadSource, { mode }: CheckContext): Candidate {
  const scope = mode === "lint" ? source : ESTATE;
  return {
    about: { id, name: id, kind: "firewall", tags: NO_TAGS, place, scope, networks: [] },
    direction: "ingress",
    cause: source,
    describe: () => ({
      severity: "medium",
      summary: reason,
      notes: ["Whatever firewalls and rules it declares are not checked."],
      remedy: remedy ?? "Make it readable, or use a plan or the output of `driftwall baseline export` as the baseline.",
      rules: [],
    }),
  };
}

function fromUnpaired(entry: DesiredFirewall, reason: string, candidates?: readonly string[]): Candidate {
  return {
    about: entryResource(entry, ESTATE),
    direction: "ingress",
    cause: entry.source,
    describe: () => ({
      severity: "medium",
      summary: `${entry.name} cannot be paired with a live firewall: ${reason}`,
      notes: ["Until it can, changes to it are not drift."],
      remedy:
        "Supply the values that its name is made of or the state that holds its id, or give it a name of its own.",
      rules: entry.rules.ingress ?? [],
      hasMatch: candidates !== undefined,
      candidates,
    }),
  };
}

function fromUnnamed(entry: DesiredFirewall, { scopes, baseline }: CheckContext): Candidate | undefined {
  const isHere = entry.unnamed && findPossibleScopes(entry, scopes, baseline.scopes).read.length > 0;
  return isHere ? fromUnpaired(entry, entry.unnamed.reason) : undefined;
}

function fromAmbiguous({ entry, ambiguousMatches }: Pairing): Candidate {
  const candidates = ambiguousMatches.map(describeResource);
  return fromUnpaired(entry, `${listOf(candidates)} fit it equally well`, candidates);
}

function fromFlows(context: CheckContext): Candidate[] {
  const isScan = context.mode === "scan";
  const unresolved = resolvedFlows(context).unresolved.filter(({ needsScan }) => isScan || !needsScan);
  return uniqueBy(unresolved, ({ flow, peer }) => `${flowCause(flow)}\0${peer.text}`).map(({ flow, peer, ...why }) => {
    const [name, scope] = [flowCause(flow), isScan ? ESTATE : flow.source];
    return {
      about: { id: name, name, kind: "flow", tags: NO_TAGS, place: flow.place, scope, networks: [] },
      direction: "ingress",
      cause: peer.text,
      describe: () => ({
        ...describeUnresolved(peer.text, why, "Correct the reference, or let the scan read what it names."),
        notes: ["Until it has one, that end of the flow is not checked."],
        rules: [],
      }),
    };
  });
}

function describeUnresolved(text: string, unresolved: Unresolved, remedy: string): Omit<FindingDetails, "rules"> {
  const { reason, cause, candidates, hasMatch } = unresolved;
  return {
    severity: "medium",
    summary: cause?.about === text ? reason : `${text} has no ${candidates ? "single " : ""}value: ${reason}`,
    remedy: candidates
      ? "Say which is meant: use its id, add @ACCOUNT or @SCOPE, or write a glob for all of them."
      : remedy,
    candidates,
    hasMatch,
  };
}

interface UnresolvedUse extends Unresolved {
  readonly text: string;
  readonly rule: Rule;
}

function checkRules(fw: FirewallContext, direction: Direction, { mode }: CheckContext): Candidate[] {
  const declared = fw.declared?.[direction];
  // Live egress is checked only against a baseline, so without one its unresolved references hide nothing.
  const live = direction === "ingress" || declared || mode === "lint" ? fw.firewall[direction].rules : [];
  const uses = [...live, ...(declared?.rules ?? [])].flatMap((rule) => findUnresolved(rule, fw));
  const reported = uses.filter(({ needsScan }) => mode === "scan" || !needsScan);
  return [...groupBy(reported, ({ text }) => text)].map(([text, same]): Candidate => {
    const unresolved = same[0] as UnresolvedUse;
    return {
      about: fw,
      direction,
      cause: text,
      describe: () => ({
        ...describeUnresolved(text, unresolved, REMEDIES[unresolved.cause?.needs ?? "apply"]),
        notes: ["Until it has one, the traffic that it might stand for is not checked."],
        rules: unique(same.map(({ rule }) => rule)),
      }),
    };
  });
}

const REMEDIES: Record<NonNullable<RootCause["needs"]>, string> = {
  variable: "Give the variable a value with --var or --var-file, or with `vars` or `varFiles` in its `include` entry.",
  workspace: "Name the workspace with --workspace, or with `workspace` in its `include` entry.",
  state: "Give the Terraform state beside the source, for this value.",
  apply: "Correct the reference, supply its value, or let the scan read what it names.",
};

function findUnresolved(rule: Rule, fw: FirewallContext): UnresolvedUse[] {
  const isPlain = (peer: RulePeer): boolean => !peer.possibly && !peer.unresolved;
  if (!rule.unresolved && rule.remote.every(isPlain) && (rule.local?.every(isPlain) ?? true)) return [];
  const peers = flattenPeers([...rule.remote, ...(rule.local ?? [])]).filter(
    (peer) => !ledgerMatchesLive(peer, rule, fw) && !secretMatchesLive(peer, rule, fw),
  );
  return present([
    rule.unresolved && { ...rule.unresolved, text: rule.name ?? describeRule(rule), rule },
    ...peers.map(({ unresolved, text }) => unresolved && { ...unresolved, text, rule }),
  ]);
}

/** A sensitive address is compared but never shown. It is not reported while the firewall treats it as declared. */
function secretMatchesLive({ unresolved, possibly }: RulePeer, rule: Rule, { firewall }: FirewallContext): boolean {
  if (!unresolved?.secret || !possibly) return false;
  const live = firewall[rule.direction];
  const wanted = trafficOf(rule, possibly);
  if (rule.action === "allow" && !wanted.isEmpty()) return live.admitted.covers(wanted);
  const named = live.rules.filter(({ builtin }) => !builtin).flatMap(({ remote, local = [] }) => [...remote, ...local]);
  return endpointsOf(named).covers(possibly);
}

/** A gateway that only the ledger knows is not reported while the firewall admits its recorded addresses. */
function ledgerMatchesLive({ gateways, endpoints }: RulePeer, rule: Rule, { firewall }: FirewallContext): boolean {
  const remembered = gateways?.some(({ rememberedFrom }) => rememberedFrom) && gateways.every(({ gap }) => !gap);
  return Boolean(remembered) && firewall[rule.direction].admitted.covers(trafficOf(rule, endpoints));
}
