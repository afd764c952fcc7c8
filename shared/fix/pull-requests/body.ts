// The description of a pull request.
import { inertText, markdownCode, markdownText } from "../../util/markdown.ts";
import { plural, truncate } from "../../util/words.ts";
import { DIGEST_LENGTH, lineDigest, MAX_BODY, type Notes, PROPOSE_AGAIN } from "./description.ts";
import type { PullProposal } from "./proposal.ts";
import { formatMarker, isRecordable, type PullRecord, recordedFindings } from "./record.ts";

/** For headings, fixed sentences and a notice. */
const RESERVE = 5_000;
const MAX_LINE = 1_000;
const MAX_ITEMS = 60;

const FOOTER = `---

driftwall keeps this pull request up to date, and closes it when its findings are gone or its proof lapses. It changes \
nothing in the cloud. Your title and your notes in this description are kept.

- **Push to the branch** and it is yours: driftwall only says here if its edit is no longer safe. "Update branch" is no push.
- **Close it, or revert it after merging,** and driftwall does not propose a fix for these findings again. To undo that, \
reopen it or tick the box.`;

const prose = (text: string): string => markdownText(truncate(text, MAX_LINE));
// Made inert as well, as a squash merge can copy the description into a commit message.
const code = (text: string): string => markdownCode(inertText(truncate(text, MAX_LINE)));

function section(heading: string, items: readonly string[], room: number): string {
  const lines: string[] = [];
  let used = 0;
  for (const item of items.slice(0, MAX_ITEMS)) {
    used += `- ${item}\n`.length;
    if (used > room) break;
    lines.push(`- ${item}`);
  }
  if (lines.length < items.length) lines.push(`- ${items.length - lines.length} more, left out for length`);
  return `### ${heading}\n\n${lines.join("\n")}`;
}

function recordLimits({ findings }: PullProposal, record: PullRecord): string[] {
  if (!isRecordable(record)) return ["It has too many findings to track, so driftwall will not close it."];
  const unread = recordedFindings(record).length - findings.length;
  return unread > 0 ? [`The proof leaves out ${plural(unread, "earlier finding")} that this run did not check.`] : [];
}

export function describePull(proposal: PullProposal, record: PullRecord, notes: Notes): string {
  const { findings, files, today, before, after, apply, proof, limits } = proposal;
  const traffic = (phrases: readonly string[]): string[] => (phrases.length > 0 ? phrases.map(code) : ["None"]);
  const sections = Object.entries({
    Findings: findings.map(
      ({ id, check, severity, scope, summary, where }) =>
        `**${severity}**: ${prose(`${summary}: ${where}`)} (${code(check)} in ${code(scope)}, ${code(id)})`,
    ),
    Today: today.map(prose),
    "Traffic before": traffic(before),
    "Traffic after": traffic(after),
    Files: files.map(({ path }) => code(path)),
    "After merging": apply.map(prose),
    Proof: proof.map(prose),
    "Limits of the proof": [...recordLimits(proposal, record), ...limits.map(prose)],
  }).filter(([, items]) => items.length > 0);
  // The marker holds a digest of each line, in Base64.
  const digests = (sections.length * (MAX_ITEMS + 2) * DIGEST_LENGTH * 4) / 3;
  const taken = RESERVE + formatMarker(record).length + digests + notes.above.length + notes.below.length;
  // Equal shares, so that a long list of findings cannot push out the limits.
  const room = (MAX_BODY - taken) / sections.length;
  const text = [...sections.map(([heading, items]) => section(heading, items, room)), FOOTER].join("\n\n");
  const marker = formatMarker({ ...record, lines: text.split("\n").filter(Boolean).map(lineDigest).join("") });
  const box = `- [${notes.isTicked ? "x" : " "}] ${PROPOSE_AGAIN}`;
  return [notes.above, marker, text, box, notes.below].filter(Boolean).join("\n\n");
}
