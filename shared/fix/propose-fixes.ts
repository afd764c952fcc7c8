// Turns proven edits into pull requests, one for each cause.
import type { Baseline } from "../baseline/model/baseline.ts";
import { resourceOf } from "../checks/check.ts";
import { remoteField } from "../model/rule.ts";
import { findingId } from "../report/build.ts";
import { groupBy, unique } from "../util/collections.ts";
import type { Files } from "../util/io.ts";
import { buildEvidence } from "./evidence.ts";
import { type FixPass, type FixSelection, proveEdits, type Refusal, startPass } from "./fix-pass.ts";
import type { FixGoal } from "./goal.ts";
import { collectUnfixed, type Unfixed } from "./plan.ts";
import { gainedTraffic, lostTraffic, type PolicyDiff, trafficPhrases } from "./policy-diff.ts";
import type { Proof } from "./proof.ts";
import type { Proposal, PullResults } from "./pull-requests/proposal.ts";
import type { Repository } from "./pull-requests/repository.ts";
import { syncPulls } from "./pull-requests/sync.ts";
import type { FileContents, ScannedEstate, Workspace } from "./workspace.ts";

/** A commit of a repository, and the branch that it is the tip of. */
interface BaseCommit {
  readonly repository: Repository;
  readonly ref: string;
  readonly commit: string;
}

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

function describeProof({ partly, diffs }: Proof, { context }: FixPass): string[] {
  const against = context.mode === "scan" ? "on the scanned estate as it would be after an apply" : "on them";
  return [
    `The edited files were read again, and every check was run ${against}.`,
    partly.length > 0
      ? "The part of each finding that the Internet cannot reach is gone. The rest of it stays, and is not touched."
      : "The findings above are gone.",
    "No finding appears or gets worse, so no required flow or health check is lost.",
    ...(diffs.length > 0
      ? ["No firewall in the baseline loses or gains traffic beyond what these findings call for."]
      : []),
  ];
}

function describeLimits({ fulfilled, diffs }: Proof, { context }: FixPass): string[] {
  const unread = unique(diffs.filter(({ unread }) => unread).map(({ fw }) => fw.firewall.name));
  return unique([
    ...fulfilled.flatMap(({ limits }) => limits),
    ...unread.map(
      (name) => `${name} shares the value and was not found by this scan. It gets the same exchange of addresses.`,
    ),
    context.mode === "scan"
      ? "Only the scopes of this scan were read. The same code may be deployed elsewhere, or with other variables."
      : "No cloud was read: references were not resolved, and routes and live rules were not seen.",
    "The proof is about rules and routes. It does not know which traffic is really sent.",
  ]);
}

function buildProposal(goal: FixGoal, edited: FileContents, proof: Proof, pass: FixPass): Proposal {
  return {
    cause: goal.cause,
    title: goal.title,
    files: [...edited].map(([path, content]) => ({ path, content })),
    findings: proof.fulfilled.map(({ result }) => ({
      id: findingId(result),
      check: result.check.id,
      scope: resourceOf(result.candidate).scope,
      summary: result.details.summary,
    })),
    before: describeSide(proof, "before"),
    after: describeSide(proof, "after"),
    proof: describeProof(proof, pass),
    limits: describeLimits(proof, pass),
  };
}

/** Proves each pull request alone, as they may be merged in any order. Paths start at the repository's root. */
export async function proposeFixes(
  workspace: Workspace,
  { repository, ref, commit }: BaseCommit,
  selection: FixSelection = {},
): Promise<PullResults & Unfixed> {
  const pass = await startPass(workspace, selection);
  const refused: Refusal[] = [];
  const fulfilled = new Set<FixGoal>();
  const editable = pass.drafts.filter(({ generatedBy }) => !generatedBy);
  const byCause = groupBy(editable, ({ goal }) => goal.cause);
  async function proposalFor(cause: string): Promise<Proposal | undefined> {
    const open = (byCause.get(cause) ?? []).filter(({ goal }) => !fulfilled.has(goal));
    const { edited, proof, refusals } = await proveEdits(pass, open);
    refused.push(...refusals);
    for (const goal of proof?.fulfilled ?? []) fulfilled.add(goal);
    return proof && open[0] && buildProposal(open[0].goal, edited, proof, pass);
  }

  const results = await syncPulls(repository, {
    base: { branch: ref, commit },
    causes: [...byCause.keys()],
    proposalFor,
    report: buildEvidence(pass),
    maxOpen: pass.settings.maxOpen,
  });
  const { snippets, refusals } = await collectUnfixed(pass);
  return { ...results, snippets, refusals: [...refused, ...refusals] };
}

/** The stateless entry point for a deployed detector, whose baseline is read from the repository. */
export function openFixPulls(
  source: BaseCommit & { readonly files: Files; load(files: Files): Promise<Baseline> },
  { now, ...estate }: ScannedEstate & { readonly now: Date },
): Promise<PullResults> {
  return proposeFixes({ files: source.files, load: (files) => source.load(files), estate, now }, source);
}
