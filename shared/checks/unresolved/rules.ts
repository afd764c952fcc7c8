// The unknowns in one direction of a firewall.
import type { CheckContext } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import { isKnownFromLedger } from "../../analysis/peer-values.ts";
import { describeRule } from "../../model/describe/phrases.ts";
import { causeKey } from "../../model/root-cause.ts";
import {
  type Direction,
  endpointsOf,
  flattenPeers,
  hasUnknowns,
  isAllow,
  type Rule,
  type RulePeer,
  trafficOf,
  type Unresolved,
} from "../../model/rule.ts";
import { groupBy, present, unique } from "../../util/collections.ts";
import type { Candidate } from "../check.ts";
import { isOpenOnUnknownPorts } from "../exposure/partly-known.ts";
import { filesFor, isAside, LIBRARY_ROOT, lintedCauseKey } from "./sources.ts";
import { causeNotes, describeUnresolved } from "./wording.ts";
import { couldBeReported, couldMatter, possibleExposure, type UnknownPart } from "./worst-value.ts";

interface UnresolvedUse extends Unresolved, UnknownPart {
  readonly text: string;
}

const REMEDY = "Correct the reference, supply its value, or let the scan read what it names.";

/** A reference or a placeholder is its own cause, wherever it is used. */
function rootOf({ cause, peer, secret, text, reason }: UnresolvedUse): string | undefined {
  if (cause) return causeKey(cause);
  return peer && !secret ? JSON.stringify([text, reason, peer.reference ? undefined : peer.place?.file]) : undefined;
}

/** `lint` takes a condition to be met, and so has already reported an open rule as an exposure. */
function isLinted(use: UnresolvedUse, fw: FirewallContext, context: CheckContext): boolean {
  if (use.needsScan || (!use.peer && isOpenOnUnknownPorts(use.rule, fw, context))) return false;
  // The code is checked with each of these files, and a variable that one leaves out is reported there.
  if (filesFor(use.cause, fw.firewall.scope, context.baseline).some(({ source }) => source)) return false;
  if (use.cause && !couldBeReported(use, fw, context)) return false;
  return !(use.conditional && isAllow(use.rule) && !possibleExposure(use, fw, context).isEmpty());
}

/** A rule that stands for a list of rules: one cause hides both whether it exists and whom it admits. */
function isWhollyUnknown({ rule, cause }: UnresolvedUse): boolean {
  const causes = [rule, ...rule.remote].map(({ unresolved }) => unresolved?.cause);
  if (!cause || rule.name || !rule.optional || !rule.remote.every(({ endpoints }) => endpoints.isEmpty())) return false;
  return causes.every((each) => each && causeKey(each) === causeKey(cause));
}

export function checkRules(fw: FirewallContext, direction: Direction, context: CheckContext): Candidate[] {
  const isScan = context.mode === "scan";
  const declared = fw.declared?.[direction];
  // Live egress is checked only against a baseline, so without one its unresolved references hide nothing.
  const live = direction === "ingress" || declared || !isScan ? fw.firewall[direction] : undefined;
  if (!live?.summary.hasUnknowns && !declared?.summary.hasUnknowns) return [];
  const uncertain = [...(live?.rules ?? []), ...(declared?.rules ?? [])].filter(hasUnknowns);
  const uses = uncertain.flatMap((rule) => findUnresolved(rule, fw));
  const reported = uses.filter((use) => isScan || isLinted(use, fw, context));
  return [...groupBy(reported, (use) => `${use.text}\0${rootOf(use)}`).values()].map((same): Candidate => {
    const first = same[0] as UnresolvedUse;
    const aside = !isScan && isAside(fw.firewall.scope, context.baseline);
    const files = (fw.declared?.entries ?? []).flatMap(({ source }) => filesFor(first.cause, source, context.baseline));
    return {
      about: fw,
      direction,
      cause: first.text,
      root: aside ? LIBRARY_ROOT : !isScan && first.cause ? lintedCauseKey(first.cause) : rootOf(first),
      describe: () => ({
        ...describeUnresolved(first.text, first, REMEDY, files),
        ...(isWhollyUnknown(first) && {
          summary: `Rules of ${fw.firewall.name} cannot be known, as ${first.cause?.reason}`,
        }),
        // In a scan, any unknown may hide drift.
        severity: isScan || (!aside && same.some((use) => couldMatter(use, fw, context))) ? "medium" : "low",
        notes: ["Traffic that depends on this value is not checked until it is known.", ...causeNotes(first.cause)],
        rules: unique(same.map(({ rule }) => rule)),
      }),
    };
  });
}

function findUnresolved(rule: Rule, fw: FirewallContext): UnresolvedUse[] {
  const peers = flattenPeers([...rule.remote, ...(rule.local ?? [])]).filter(
    (peer) => !ledgerMatchesLive(peer, rule, fw) && !secretMatchesLive(peer, rule, fw),
  );
  return present([
    rule.unresolved && { ...rule.unresolved, text: rule.name ?? describeRule(rule), rule },
    ...peers.map((peer) => peer.unresolved && { ...peer.unresolved, text: peer.text, rule, peer }),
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
  return isKnownFromLedger(gateways) && firewall[rule.direction].admitted.covers(trafficOf(rule, endpoints));
}
