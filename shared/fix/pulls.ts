// Turns proven edits into pull requests, one for each cause.
import type { Baseline } from "../baseline/model/baseline.ts";
import { resourceOf } from "../checks/check.ts";
import { remoteField } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { findingId } from "../report/build.ts";
import { groupBy, unique } from "../util/collections.ts";
import type { Files } from "../util/ports.ts";
import { evidenceOf } from "./evidence.ts";
import { type Leftovers, leftoversOf } from "./plan.ts";
import type { Proof } from "./proof.ts";
import type { Proposal, PullResults } from "./pull-requests/proposal.ts";
import type { Repository } from "./pull-requests/repository.ts";
import { syncPulls } from "./pull-requests/sync.ts";
import { type Choice, openRound, type Refusal, type Round, settle } from "./round.ts";
import { gainedIn, lostIn, phrasesFor, type Shift } from "./shifts.ts";
import type { Wish } from "./wish.ts";
import type { Contents, Estate, Workspace } from "./workspace.ts";

/** A commit of a repository, and the branch that it is the tip of. */
export interface Base {
  readonly repository: Repository;
  readonly ref: string;
  readonly commit: string;
}

/** On the ports that change, everyone who gets in. */
function trafficOn(side: "before" | "after", shift: Shift): string[] {
  const { subject, direction, before, after } = shift;
  const services = lostIn(shift).union(gainedIn(shift)).ignoring(remoteField(direction));
  const traffic: PacketSet = shift[side].admitted.intersect(services);
  const pending = shift[side].rules
    .flatMap(({ remote }) => remote)
    .filter(
      ({ unresolved, text }) =>
        unresolved && !before.rules.some(({ remote }) => remote.some((old) => old.text === text)),
    );
  const phrases = [...phrasesFor(traffic, before, after), ...pending.map(({ text }) => `the same ports from ${text}`)];
  return phrases.map((phrase) => `${subject.firewall.name} (${direction}): ${phrase}`);
}

function trafficIn({ shifts, fulfilled }: Proof, side: "before" | "after"): string[] {
  return unique([
    ...shifts.flatMap((shift) => trafficOn(side, shift)),
    ...fulfilled.flatMap(({ effect }) => effect?.[side] ?? []),
  ]);
}

function proofOf({ partly, shifts }: Proof, { context }: Round): string[] {
  const against = context.mode === "scan" ? "on the scanned estate as it would be after an apply" : "on them";
  return [
    `The edited files were read again, and every check was run ${against}.`,
    partly.length > 0
      ? "The part of each finding that the Internet cannot reach is gone. The rest of it stays, and is not touched."
      : "The findings above are gone.",
    "No finding appears or gets worse, so no required flow or health check is lost.",
    ...(shifts.length > 0
      ? ["No firewall in the baseline loses or gains traffic beyond what these findings call for."]
      : []),
  ];
}

function limitsOf({ fulfilled, shifts }: Proof, { context }: Round): string[] {
  const unread = unique(shifts.filter(({ unread }) => unread).map(({ subject }) => subject.firewall.name));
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

function proposalOf(wish: Wish, edited: Contents, proof: Proof, round: Round): Proposal {
  return {
    cause: wish.cause,
    title: wish.title,
    files: [...edited].map(([path, content]) => ({ path, content })),
    findings: proof.fulfilled.map(({ judgement }) => ({
      id: findingId(judgement),
      check: judgement.check.id,
      scope: resourceOf(judgement.lead).scope,
      summary: judgement.verdict.summary,
    })),
    before: trafficIn(proof, "before"),
    after: trafficIn(proof, "after"),
    proof: proofOf(proof, round),
    limits: limitsOf(proof, round),
  };
}

/** Each is proven alone, as they may be merged in any order. The workspace's paths start at the repository's root. */
export async function proposeFixes(
  workspace: Workspace,
  { repository, ref, commit }: Base,
  choice: Choice = {},
): Promise<PullResults & Leftovers> {
  const round = await openRound(workspace, choice);
  const refused: Refusal[] = [];
  const fulfilled = new Set<Wish>();
  const editable = round.drafts.filter(({ generatedBy }) => !generatedBy);
  const byCause = groupBy(editable, ({ wish }) => wish.cause);
  async function proposalFor(cause: string): Promise<Proposal | undefined> {
    const open = (byCause.get(cause) ?? []).filter(({ wish }) => !fulfilled.has(wish));
    const { edited, proof, refusals } = await settle(round, open);
    refused.push(...refusals);
    for (const wish of proof?.fulfilled ?? []) fulfilled.add(wish);
    return proof && open[0] && proposalOf(open[0].wish, edited, proof, round);
  }

  const results = await syncPulls(repository, {
    base: { branch: ref, commit },
    causes: [...byCause.keys()],
    proposalFor,
    report: evidenceOf(round),
    maxOpen: round.settings.maxOpen,
  });
  const { snippets, refusals } = await leftoversOf(round);
  return { ...results, snippets, refusals: [...refused, ...refusals] };
}

/** For a deployed detector, whose baseline is read from the repository. It keeps no state. */
export function openFixPulls(
  source: Base & { readonly files: Files; load(files: Files): Promise<Baseline> },
  { now, ...estate }: Estate & { readonly now: Date },
): Promise<PullResults> {
  return proposeFixes({ files: source.files, load: (files) => source.load(files), estate, now }, source);
}
