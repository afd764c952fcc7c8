// Turns proven edits into pull requests, one for each cause.
import type { Baseline } from "../baseline/model/baseline.ts";
import { worst } from "../model/severity.ts";
import { findingId } from "../report/build.ts";
import { groupBy } from "../util/collections.ts";
import type { Files } from "../util/io.ts";
import { buildProposal } from "./describe-proposal.ts";
import { buildEvidence } from "./evidence.ts";
import { type FixSelection, type RefusedGoal, startPass } from "./fix-pass.ts";
import type { FixGoal } from "./goal.ts";
import { collectUnfixed, type Unfixed } from "./plan.ts";
import type { PullResults, PullRun } from "./pull-requests/proposal.ts";
import type { Repository } from "./pull-requests/repository.ts";
import { syncPulls } from "./pull-requests/sync.ts";
import { proveEdits } from "./search.ts";
import type { ScannedEstate, Workspace } from "./workspace.ts";

/** A commit of a repository, and the branch that it is the tip of. */
interface BaseCommit {
  readonly repository: Repository;
  readonly ref: string;
  readonly commit: string;
  /** The baseline paths and variable files that the run was given, from the repository's root. */
  readonly inputs: readonly string[];
}

/** Proves each pull request alone, as they may be merged in any order. Paths start at the repository's root. */
export async function proposeFixes(
  workspace: Workspace,
  { repository, ref, commit, inputs }: BaseCommit,
  selection: FixSelection = {},
): Promise<PullResults & Unfixed> {
  const pass = await startPass(workspace, selection);
  const own = workspace.estate?.only;
  const refused: RefusedGoal[] = [];
  const fulfilled = new Set<FixGoal>();
  const editable = pass.drafts.filter(({ generatedBy }) => !generatedBy);
  const isOwn = ({ result }: FixGoal): boolean => {
    const { about } = result.candidate;
    return !own || ("firewall" in about ? about.scope.id : about.scope) === own;
  };
  const byCause = new Map(
    [...groupBy(editable, ({ goal }) => goal.cause)].filter(([, drafts]) => drafts.some(({ goal }) => isOwn(goal))),
  );

  const proposalFor: PullRun["proposalFor"] = async (cause, { isOpen, isDeclined, isShownElsewhere }) => {
    const drafts = (byCause.get(cause) ?? []).filter(
      ({ goal }) => isOpen || !(fulfilled.has(goal) || isShownElsewhere(findingId(goal.result))),
    );
    const wanted = drafts.filter(({ goal }) => !isDeclined(findingId(goal.result)));
    if (!wanted[0]) return drafts.length > 0 ? "declined" : undefined;
    const { edited, proof, refusals } = await proveEdits(pass, wanted);
    refused.push(...refusals);
    for (const goal of proof?.fulfilled ?? []) fulfilled.add(goal);
    return proof && buildProposal(wanted[0].goal, edited, proof, pass.context);
  };

  const results = await syncPulls(repository, {
    base: { branch: ref, commit },
    inputs,
    causes: new Map(
      [...byCause].map(([cause, drafts]) => [cause, worst(drafts.map(({ goal }) => goal.result.severity))]),
    ),
    proposalFor,
    report: buildEvidence(pass, refused, own),
    settings: pass.settings,
  });
  const { snippets, refusals } = await collectUnfixed(pass);
  return { ...results, snippets, refusals: [...refused, ...refusals] };
}

/** The stateless entry point for a deployed detector, whose baseline is read from the repository. */
export function openFixPulls(
  source: BaseCommit & { readonly files: Files; load(files: Files): Promise<Baseline> },
  { now, selection, ...estate }: ScannedEstate & { readonly now: Date; readonly selection?: FixSelection },
): Promise<PullResults> {
  return proposeFixes({ files: source.files, load: (files) => source.load(files), estate, now }, source, selection);
}
