// Alerts in Block Kit.
import type { Severity } from "../model/report.ts";
import { present } from "../util/collections.ts";
import { plural, truncate } from "../util/words.ts";
import type { Alert } from "./alert.ts";
import type { Batch } from "./batches.ts";
import type { SlackBlock, SlackMessage } from "./destination.ts";
import { isClosing, type Notification, type NotifyReason } from "./lifecycle.ts";
import { consoleLink } from "./links.ts";
import { fallbackText, link, markup, plain, preformatted } from "./markup.ts";
import type { TrackedAlert } from "./records.ts";
import type { AlertLinks } from "./wording.ts";
import { batchTitle, explainClosing, REACH_SENTENCES, REASON_LABELS, tallySeverities } from "./wording.ts";

// Together these keep a message under 13,000 characters, past which Slack has been seen to refuse one.
const MAX_DETAILED = 2;
const MAX_LISTED = 8;
const MAX_DETAIL_LENGTH = 1800;
const MAX_COMMANDS_LENGTH = 1500;
const MAX_ENTRY_LENGTH = 600;

const MARKS: Record<Severity, string> = { critical: "🔴", high: "🟠", medium: "🟡", low: "🔵", info: "⚪" };

const CLOSING_MARKS: Partial<Record<NotifyReason, string>> = { resolved: "✅", missed: "⚠️", unlisted: "⚠️" };

const FLAPPING = "It keeps coming back, so it will be called resolved only once it has settled, within a day.";

function markOf(notification: Notification): string {
  if (!isClosing(notification)) return MARKS[notification.tracked.concern.severity];
  return CLOSING_MARKS[notification.reason] ?? "➖";
}

function section(lines: readonly (string | undefined)[], maxLength: number): SlackBlock {
  return { type: "section", text: plain(present(lines), maxLength) };
}

function header(title: string): SlackBlock {
  return { type: "header", text: plain([title], 150) };
}

function locationOf({ resource, scope }: Alert): string {
  const id = resource.id === resource.name || resource.id.includes("/") ? "" : ` (${resource.id})`;
  return resource.id === scope ? scope : `${truncate(resource.name, 80)}${id} · ${scope}`;
}

function changeLines({ changes }: TrackedAlert): string[] {
  return changes.map(({ actor, call, time }) => `Changed by ${truncate(actor, 160)} with ${call} at ${time}`);
}

function trafficLine({ phrases }: Alert): string | undefined {
  return phrases.length > 0 ? `Traffic: ${truncate(phrases.join("; "), 400)}` : undefined;
}

function headline(notification: Notification): string {
  const { severity, summary } = notification.tracked.concern;
  return `${markOf(notification)} ${REASON_LABELS[notification.reason]}, ${severity}: ${truncate(summary, 240)}`;
}

function linksBlock(alert: Alert, alertLinks: AlertLinks): SlackBlock {
  const pull = link(alertLinks.links?.get(alert.id), "Fix: pull request");
  const pages = present([link(consoleLink(alert, alertLinks), "Open in the console"), pull]);
  const facts = plain([`${locationOf(alert)} · ${alert.check} ${alert.id}`], 300);
  return { type: "context", elements: pages.length > 0 ? [facts, markup(pages.join(" · "))] : [facts] };
}

/** A command that is cut short could do harm, so they are shown whole or not at all. */
function commandsBlock(commands: readonly string[]): SlackBlock {
  const note = "The commands that mend it are too long to show here. They are in the report.";
  return { type: "section", text: preformatted(commands, MAX_COMMANDS_LENGTH) ?? plain([note], MAX_COMMANDS_LENGTH) };
}

function closingLines(notification: Notification): (string | undefined)[] {
  const { reason, tracked } = notification;
  if (reason === "resolved") return changeLines(tracked);
  return [reason === "missed" ? trafficLine(tracked.concern) : undefined, explainClosing(notification)];
}

function detailBlocks(notification: Notification, withCommands: boolean, links: AlertLinks): SlackBlock[] {
  const { tracked, flapping } = notification;
  const { concern: alert } = tracked;
  const open = !isClosing(notification);
  const lines = open
    ? [
        trafficLine(alert),
        alert.reach && REACH_SENTENCES[alert.reach],
        ...changeLines(tracked),
        `Remedy: ${truncate(alert.remedy, 300)}`,
        alert.declaredAt && `In the baseline at ${truncate(alert.declaredAt, 200)}`,
        flapping ? FLAPPING : undefined,
        ...alert.notes,
      ]
    : closingLines(notification);
  return [
    section([headline(notification), ...lines], MAX_DETAIL_LENGTH),
    ...(open && withCommands && alert.commands ? [commandsBlock(alert.commands)] : []),
    linksBlock(alert, links),
  ];
}

function entryBlock(notification: Notification): SlackBlock {
  const { tracked } = notification;
  const identity = `${locationOf(tracked.concern)} · ${tracked.concern.id}`;
  const under = [identity, changeLines(tracked).at(-1), explainClosing(notification)];
  return section([headline(notification), ...present(under).map((line) => `      ${line}`)], MAX_ENTRY_LENGTH);
}

function footerBlock(hidden: number, { reportLocation }: AlertLinks): SlackBlock {
  const page = link(reportLocation, "Full report");
  const where = reportLocation ? `The full report is at ${reportLocation}` : "Run driftwall scan for the full report.";
  const text = present([hidden > 0 ? `And ${hidden} more.` : undefined, page ? undefined : where]).join(" ");
  const elements = present([text ? plain([text], 400) : undefined, page ? markup(page) : undefined]);
  return { type: "context", elements };
}

/** One rule is often both drift and exposure, and its commands would fail the second time. */
function repeatsCommands(earlier: Notification | undefined, { tracked }: Notification): boolean {
  return tracked.concern.commands?.every((command) => earlier?.tracked.concern.commands?.includes(command)) ?? false;
}

export function buildSlackMessage(batch: Batch, links: AlertLinks): SlackMessage {
  const { notifications, digest, thread } = batch;
  const title = `${markOf(notifications[0])} ${batchTitle(batch)}`;
  const isShort = !digest && notifications.length <= MAX_DETAILED;
  // In a long message, the worst alert is still shown in full.
  const detailed = notifications.slice(0, isShort ? MAX_DETAILED : 1);
  const listed = notifications.slice(detailed.length, detailed.length + MAX_LISTED);
  const totals = isShort ? undefined : tallySeverities(notifications);
  return {
    text: fallbackText(title),
    blocks: [
      ...(thread ? [] : [header(title)]),
      ...(totals ? [section([totals], MAX_ENTRY_LENGTH)] : []),
      ...detailed.flatMap((notification, index) =>
        detailBlocks(notification, !repeatsCommands(detailed[index - 1], notification), links),
      ),
      ...listed.map(entryBlock),
      ...(isShort ? [] : [footerBlock(notifications.length - detailed.length - listed.length, links)]),
    ],
  };
}

/** Replaces a thread's first message once all its alerts are closed. Omits the commands, which no longer apply. */
export function buildClosedMessage(last: Notification, alerts: readonly Alert[], now: string): SlackMessage {
  const topic = alerts.length > 1 ? plural(alerts.length, "finding") : last.tracked.concern.summary;
  const title = `${markOf(last)} ${REASON_LABELS[last.reason]}: ${topic}`;
  const entries = alerts.slice(0, MAX_LISTED).map((alert) => {
    const was = `Was ${alert.severity}: ${truncate(alert.summary, 240)}`;
    return section([was, locationOf(alert), trafficLine(alert)], MAX_ENTRY_LENGTH);
  });
  const footer: SlackBlock = { type: "context", elements: [plain([`Closed at ${now}.`], 100)] };
  return { text: fallbackText(title), blocks: [header(title), ...entries, footer] };
}
