// Alerts in Block Kit.
import type { Severity } from "../model/report.ts";
import { present } from "../util/collections.ts";
import { plural, truncate } from "../util/words.ts";
import type { Batch } from "./batches.ts";
import type { Concern } from "./concern.ts";
import type { SlackBlock, SlackMessage } from "./destination.ts";
import { isClosing, type News, type Notice } from "./lifecycle.ts";
import { consoleLink } from "./links.ts";
import { fallback, link, markup, plain, preformatted } from "./markup.ts";
import type { Tracked } from "./records.ts";
import { counts, explanation, LABELS, REACHES, type References, titleOf } from "./wording.ts";

// Together these keep a message under 13,000 characters, past which Slack has been seen to refuse one.
const MOST_DETAILED = 2;
const MOST_LISTED = 8;
const LONGEST_DETAIL = 1800;
const LONGEST_COMMANDS = 1500;
const LONGEST_ENTRY = 600;

const MARKS: Record<Severity, string> = { critical: "🔴", high: "🟠", medium: "🟡", low: "🔵", info: "⚪" };

const CLOSING_MARKS: Partial<Record<News, string>> = { resolved: "✅", missed: "⚠️", unlisted: "⚠️" };

const FLAPPING = "It keeps coming back, so it will be called resolved only once it has settled, within a day.";

function markOf(notice: Notice): string {
  if (!isClosing(notice)) return MARKS[notice.tracked.concern.severity];
  return CLOSING_MARKS[notice.news] ?? "➖";
}

function section(lines: readonly (string | undefined)[], longest: number): SlackBlock {
  return { type: "section", text: plain(present(lines), longest) };
}

function header(title: string): SlackBlock {
  return { type: "header", text: plain([title], 150) };
}

function placeOf({ resource, scope }: Concern): string {
  const id = resource.id === resource.name || resource.id.includes("/") ? "" : ` (${resource.id})`;
  return resource.id === scope ? scope : `${truncate(resource.name, 80)}${id} · ${scope}`;
}

function changeLines({ changes }: Tracked): string[] {
  return changes.map(({ actor, call, time }) => `Changed by ${truncate(actor, 160)} with ${call} at ${time}`);
}

function trafficLine({ phrases }: Concern): string | undefined {
  return phrases.length > 0 ? `Traffic: ${truncate(phrases.join("; "), 400)}` : undefined;
}

function headline(notice: Notice): string {
  const { severity, summary } = notice.tracked.concern;
  return `${markOf(notice)} ${LABELS[notice.news]}, ${severity}: ${truncate(summary, 240)}`;
}

function linksBlock(concern: Concern, { links }: References): SlackBlock {
  const pages = present([
    link(consoleLink(concern), "Open in the console"),
    link(links?.get(concern.id), "Fix: pull request"),
  ]);
  const facts = plain([`${placeOf(concern)} · ${concern.check} ${concern.id}`], 300);
  return { type: "context", elements: pages.length > 0 ? [facts, markup(pages.join(" · "))] : [facts] };
}

/** A command that is cut short could do harm, so they are shown whole or not at all. */
function commandsBlock(commands: readonly string[]): SlackBlock {
  const note = "The commands that mend it are too long to show here. They are in the report.";
  return { type: "section", text: preformatted(commands, LONGEST_COMMANDS) ?? plain([note], LONGEST_COMMANDS) };
}

function closingLines(notice: Notice): (string | undefined)[] {
  const { news, tracked } = notice;
  if (news === "resolved") return changeLines(tracked);
  return [news === "missed" ? trafficLine(tracked.concern) : undefined, explanation(notice)];
}

function detailBlocks(notice: Notice, withCommands: boolean, references: References): SlackBlock[] {
  const { tracked, flapping } = notice;
  const { concern } = tracked;
  const open = !isClosing(notice);
  const lines = open
    ? [
        trafficLine(concern),
        concern.reach && REACHES[concern.reach],
        ...changeLines(tracked),
        `Remedy: ${truncate(concern.remedy, 300)}`,
        concern.declaredAt && `In the baseline at ${truncate(concern.declaredAt, 200)}`,
        flapping ? FLAPPING : undefined,
        ...concern.notes,
      ]
    : closingLines(notice);
  return [
    section([headline(notice), ...lines], LONGEST_DETAIL),
    ...(open && withCommands && concern.commands ? [commandsBlock(concern.commands)] : []),
    linksBlock(concern, references),
  ];
}

function entryBlock(notice: Notice): SlackBlock {
  const { concern } = notice.tracked;
  const under = [`${placeOf(concern)} · ${concern.id}`, changeLines(notice.tracked).at(-1), explanation(notice)];
  return section([headline(notice), ...present(under).map((line) => `      ${line}`)], LONGEST_ENTRY);
}

function footerBlock(hidden: number, { reportLocation }: References): SlackBlock {
  const page = link(reportLocation, "Full report");
  const where = reportLocation ? `The full report is at ${reportLocation}` : "Run driftwall scan for the full report.";
  const words = [hidden > 0 ? `And ${hidden} more.` : undefined, page ? undefined : where];
  const text = present(words).join(" ");
  return {
    type: "context",
    elements: present([text ? plain([text], 400) : undefined, page ? markup(page) : undefined]),
  };
}

/** One rule is often both drift and exposure, and its commands would fail the second time. */
function isMendedBy(earlier: Notice | undefined, { tracked }: Notice): boolean {
  return tracked.concern.commands?.every((command) => earlier?.tracked.concern.commands?.includes(command)) ?? false;
}

export function slackAlert(batch: Batch, references: References): SlackMessage {
  const { notices, digest, thread } = batch;
  const title = `${markOf(notices[0])} ${titleOf(batch)}`;
  const isShort = !digest && notices.length <= MOST_DETAILED;
  // In a long message, the worst is still told in full.
  const detailed = notices.slice(0, isShort ? MOST_DETAILED : 1);
  const listed = notices.slice(detailed.length, detailed.length + MOST_LISTED);
  const totals = isShort ? undefined : counts(notices);
  return {
    text: fallback(title),
    blocks: [
      ...(thread ? [] : [header(title)]),
      ...(totals ? [section([totals], LONGEST_ENTRY)] : []),
      ...detailed.flatMap((notice, index) =>
        detailBlocks(notice, !isMendedBy(detailed[index - 1], notice), references),
      ),
      ...listed.map(entryBlock),
      ...(isShort ? [] : [footerBlock(notices.length - detailed.length - listed.length, references)]),
    ],
  };
}

/** What a first message becomes once all that it announced is over. Its commands go, as they no longer apply. */
export function slackClosed(last: Notice, concerns: readonly Concern[], now: string): SlackMessage {
  const subject = concerns.length > 1 ? plural(concerns.length, "finding") : last.tracked.concern.summary;
  const title = `${markOf(last)} ${LABELS[last.news]}: ${subject}`;
  const was = (concern: Concern): SlackBlock =>
    section(
      [`Was ${concern.severity}: ${truncate(concern.summary, 240)}`, placeOf(concern), trafficLine(concern)],
      LONGEST_ENTRY,
    );
  return {
    text: fallback(title),
    blocks: [
      header(title),
      ...concerns.slice(0, MOST_LISTED).map(was),
      { type: "context", elements: [plain([`Closed at ${now}.`], 100)] },
    ],
  };
}
