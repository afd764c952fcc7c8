// The words of a pull request: what is wrong today, what the edit changes, and exactly what was proven.

import type { CheckContext } from "../analysis/context.ts";
import { resourceOf } from "../checks/check.ts";
import type { CheckResult } from "../checks/run.ts";
import { CLOUDS, parseScope, UNKNOWN } from "../model/cloud.ts";
import { kindName } from "../model/describe/phrases.ts";
import { activeRanges, describeGateway } from "../model/gateway.ts";
import { remoteField } from "../model/rule.ts";
import { tryCidr } from "../packets/address.ts";
import { findingId } from "../report/build.ts";
import { present, unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { FixGoal } from "./goal.ts";
import { gainedTraffic, lostTraffic, type PolicyDiff, trafficPhrases } from "./policy-diff.ts";
import type { Proof } from "./proof.ts";
import type { PullProposal } from "./pull-requests/proposal.ts";
import type { FileContents } from "./workspace.ts";

/** Describes every peer that is admitted on the ports that change. */
function describeDiff(side: "before" | "after", diff: PolicyDiff): string[] {
  const { fw, direction, before, after } = diff;
  const services = lostTraffic(diff).union(gainedTraffic(diff)).ignoring(remoteField(direction));
  const admitted = trafficPhrases(diff[side].admitted.intersect(services), before, after);
  const known = new Set(before.rules.flatMap(({ remote }) => remote).map(({ text }) => text));
  const pending = diff[side].rules
    .flatMap(({ remote }) => remote)
    .filter(({ unresolved, text }) => unresolved && !known.has(text));
  const phrases = [...admitted, ...pending.map(({ text }) => `the same ports from ${text}`)];
  return phrases.map((phrase) => `${fw.firewall.name} (${direction}): ${phrase}`);
}

function describeSide({ diffs, fulfilled }: Proof, side: "before" | "after"): string[] {
  return unique([
    ...diffs.flatMap((diff) => describeDiff(side, diff)),
    ...fulfilled.flatMap(({ effect }) => effect?.[side] ?? []),
  ]);
}

function describeScope(scope: string): string {
  const { cloud, account, region } = parseScope(scope);
  if (!cloud) return scope;
  return `${CLOUDS[cloud].accountNoun} ${account}${region && region !== UNKNOWN ? `, ${region}` : ""}`;
}

function newSources({ details }: CheckResult): readonly string[] {
  return details.history?.successors ?? details.sources ?? [];
}

/** What the edit lets in, and the firewall refuses today, is locked out. */
function describeLockOuts({ diffs }: Proof, { mode }: CheckContext): string[] {
  const lines = diffs.flatMap((diff) => {
    const { fw, direction, unread, after } = diff;
    const refused = gainedTraffic(diff).subtract(fw.firewall[direction].possible);
    if (unread || refused.isEmpty()) return [];
    const when = mode === "scan" ? "now" : "by the code as it stands";
    return `Locked out ${when}: ${fw.firewall.name} refuses ${listOf(trafficPhrases(refused, after), 4)}.`;
  });
  if (lines.length > 0) return lines;
  return mode === "scan"
    ? ["No one is locked out now by these rules: the edit lets in nothing that is refused today."]
    : ["No cloud was read, so it is not known whether anyone is locked out now."];
}

function describeOwners(result: CheckResult, { addresses }: CheckContext): string[] {
  return newSources(result).flatMap((source) => {
    const range = tryCidr(source);
    const owners = addresses.gateways.filter((each) => range && activeRanges(each).covers(range));
    return owners.map(
      (each) => `${source} belongs to ${describeGateway(each)} (${each.id}) in ${describeScope(each.scope)}.`,
    );
  });
}

function describeLatency({ candidate, details }: CheckResult): string[] {
  const { portions = [], witness, notes = [], sources = [] } = details;
  if (!portions.some(({ reach }) => reach === "latent")) return [];
  const { name, networks } = resourceOf(candidate);
  const hop = witness?.path?.find(({ outcome }) => outcome === "blocks");
  const why = hop
    ? `${kindName(hop.kind)} ${hop.name}: ${hop.detail}`
    : "no path from the Internet leads to these ports";
  const network = listOf(networks.map((each) => each.name));
  return [
    `The Internet cannot reach what is narrowed on ${name} (${why}).`,
    ...(sources.length > 0
      ? [`The new sources, ${listOf(sources, 8)}, are the ranges of ${network} and all else that can get there today.`]
      : []),
    ...notes,
  ];
}

function describeApply({ diffs, fulfilled }: Proof, context: CheckContext): string[] {
  const steps = diffs.flatMap(({ fw: { firewall, declared } }) => {
    const entries =
      declared?.entries ??
      context.baseline.firewalls.filter(({ id, source }) => id === firewall.id && source === firewall.scope);
    const roots = unique(entries.filter(({ single, recorded }) => single && !recorded).map(({ source }) => source));
    const where = declared ? ` in ${describeScope(firewall.scope)}` : "";
    if (roots.length > 0) return roots.map((root) => `Apply ${root === "." ? "the repository's root" : root}${where}.`);
    const paths = listOf(unique(entries.map(({ source }) => source)));
    return `Bring ${firewall.name}${where} into line with ${paths}, unless it is already: merging changes no firewall.`;
  });
  const services = fulfilled.flatMap(({ changes }) =>
    changes.flatMap((change) =>
      change.kind === "preserve" ? `Apply ${change.service.place.file} to its cluster.` : [],
    ),
  );
  return unique([...steps, ...services]);
}

const requiresFlows = ({ baseline }: CheckContext): boolean => baseline.flows.some(({ kind }) => kind === "require");

function describeProof({ partly, diffs }: Proof, context: CheckContext): string[] {
  const isScan = context.mode === "scan";
  const against = isScan ? "on the scanned estate as it would be after an apply" : "on them";
  return present([
    `The edited files were read again, and the checks were run ${against}.`,
    partly.length > 0
      ? "Each finding shrinks. The rest of it stays, and is not touched."
      : "The findings above are gone.",
    "No finding above low is new or worse.",
    isScan
      ? "No sender inside the scanned estate is cut off, other than those that the findings are about."
      : undefined,
    isScan && requiresFlows(context)
      ? "No required flow of the baseline that gets through today is blocked."
      : undefined,
    diffs.length > 0
      ? "No firewall in the baseline loses or gains traffic beyond what these findings call for."
      : undefined,
  ]);
}

function describeLimits({ fulfilled, diffs }: Proof, context: CheckContext): string[] {
  const unread = unique(diffs.filter(({ unread }) => unread).map(({ fw }) => fw.firewall.name));
  return unique([
    ...fulfilled.flatMap(({ limits }) => limits),
    ...unread.map(
      (name) => `${name} shares the value and was not found by this scan. It gets the same exchange of addresses.`,
    ),
    context.mode === "scan"
      ? "Only the scopes of this scan were read. The same code may be deployed elsewhere, or with other variables."
      : "No cloud was read: references were not resolved, and routes and live rules were not seen.",
    ...(requiresFlows(context) ? [] : ["The baseline declares no flows that must get through, so none was checked."]),
    "The proof is about rules and routes. It does not know which traffic is really sent, or who sends from outside the estate.",
  ]);
}

export function buildProposal(goal: FixGoal, edited: FileContents, proof: Proof, context: CheckContext): PullProposal {
  const results = proof.fulfilled.map(({ result }) => result);
  return {
    cause: goal.cause,
    title: goal.title,
    files: [...edited].map(([path, content]) => ({ path, content })),
    findings: results.map((result) => {
      const { scope, name } = resourceOf(result.candidate);
      const { check, severity, details } = result;
      const where = `${name} in ${describeScope(scope)}`;
      return {
        id: findingId(result),
        check: check.id,
        severity,
        scope,
        summary: details.summary,
        where,
        sources: newSources(result),
      };
    }),
    today: unique([
      ...describeLockOuts(proof, context),
      ...results.flatMap((result) => [...describeOwners(result, context), ...describeLatency(result)]),
    ]),
    before: describeSide(proof, "before"),
    after: describeSide(proof, "after"),
    apply: describeApply(proof, context),
    proof: describeProof(proof, context),
    limits: describeLimits(proof, context),
  };
}
