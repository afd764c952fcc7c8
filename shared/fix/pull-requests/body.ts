// The description of a pull request.
import { inertText, markdownCode, markdownText } from "../../util/markdown.ts";
import { plural, truncate } from "../../util/words.ts";
import type { Proposal } from "./proposal.ts";
import { formatMarker, isRecordable, type PullRecord, recordedFindings, withoutMarker } from "./record.ts";

const MAX_BODY = 65_536;
/** For headings, fixed sentences and the note that is added on closing. */
const RESERVE = 2_500;
const MAX_LINE = 1_000;

const PROPOSE_AGAIN = "Propose this again if it is closed";
const PROPOSE_AGAIN_TICKED = new RegExp(`^[-*] \\[[xX]\\] ${PROPOSE_AGAIN}`, "m");

const FOOTER = `---

driftwall keeps this pull request up to date, and closes it when its findings are gone. It changes nothing in the \
cloud: apply the edit as usual after merging.

- **Push to the branch** and it is yours: driftwall no longer updates or closes it.
- **Close it** and driftwall does not propose a fix for this cause again. To undo that, reopen it or tick the box.

- [ ] ${PROPOSE_AGAIN}`;

const CLOSING_NOTE = `> [!NOTE]
> driftwall closed this because its findings are gone. If they return, it opens a new pull request.`;

const prose = (text: string): string => markdownText(truncate(text, MAX_LINE));
// Made inert as well, as a squash merge can copy the description into a commit message.
const code = (text: string): string => markdownCode(inertText(truncate(text, MAX_LINE)));

function section(heading: string, items: readonly string[], room: number): string {
  const lines: string[] = [];
  let used = 0;
  for (const item of items) {
    used += `- ${item}\n`.length;
    if (used > room) break;
    lines.push(`- ${item}`);
  }
  if (lines.length < items.length) lines.push(`- ${items.length - lines.length} more, left out for length`);
  return `### ${heading}\n\n${lines.join("\n")}`;
}

function recordLimits({ findings }: Proposal, record: PullRecord): string[] {
  if (!isRecordable(record)) return ["It has too many findings to track, so driftwall will not close it."];
  const unread = recordedFindings(record).length - findings.length;
  return unread > 0 ? [`The proof leaves out ${plural(unread, "earlier finding")} whose scope was not read.`] : [];
}

export function describePull(proposal: Proposal, record: PullRecord): string {
  const { findings, files, before, after, proof, limits } = proposal;
  const traffic = (phrases: readonly string[]): string[] => (phrases.length > 0 ? phrases.map(code) : ["None"]);
  const sections = Object.entries({
    Findings: findings.map(
      ({ id, check, scope, summary }) => `${prose(summary)} (${code(check)} in ${code(scope)}, ${code(id)})`,
    ),
    "Traffic before": traffic(before),
    "Traffic after": traffic(after),
    Files: files.map(({ path }) => code(path)),
    Proof: proof.map(prose),
    "Limits of the proof": [...recordLimits(proposal, record), ...limits.map(prose)],
  }).filter(([, items]) => items.length > 0);
  const marker = formatMarker(record);
  // Equal shares, so that a long list of findings cannot push out the limits.
  const room = (MAX_BODY - RESERVE - marker.length) / sections.length;
  return [marker, ...sections.map(([heading, items]) => section(heading, items, room)), FOOTER].join("\n\n");
}

export function describeClosed(body: string, record: PullRecord): string {
  const parts = [formatMarker({ ...record, closedByUs: true }), CLOSING_NOTE, withoutMarker(body)];
  return truncate(parts.join("\n\n"), MAX_BODY);
}

export function asksToProposeAgain(body: string): boolean {
  return PROPOSE_AGAIN_TICKED.test(body);
}
