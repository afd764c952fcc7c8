// Alerts in Block Kit.

import { cloudOf, isPlaceholder } from "../model/cloud.ts";
import { present, unique } from "../util/collections.ts";
import { plural, truncate } from "../util/words.ts";
import type { Alert } from "./alert.ts";
import { type Batch, isShownWhole } from "./batches.ts";
import type { SlackBlock, SlackMessage } from "./destination.ts";
import { isClosing, type Notification } from "./lifecycle.ts";
import { changeLines, headline, locationOf, markOf, notificationLines, trafficLine } from "./lines.ts";
import { consoleLink } from "./links.ts";
import { fallbackText, link, mrkdwn, plain, preformatted, verbatimLine } from "./markup.ts";
import {
  type AlertLinks,
  batchTitle,
  explainClosing,
  REASON_LABELS,
  sentenceOf,
  snoozeCommandLine,
  tallySeverities,
} from "./wording.ts";

// Together these keep a message under 13,000 characters, past which Slack has been seen to refuse one.

const MAX_LISTED = 8;
const MAX_DETAIL_LENGTH = 1800;
const MAX_COMMANDS_LENGTH = 1500;
const MAX_ENTRY_LENGTH = 600;
const MAX_HEADER_LENGTH = 150;
const MAX_SNOOZE_LENGTH = 400;

const ACCEPT_FINDING = "To accept it, copy its exception from the HTML or JSON report into the baseline.";
const ACCEPT_SCOPE = "To stop watching it, add it to scopes.exclude in the baseline.";

function section(lines: readonly (string | undefined)[], maxLength: number): SlackBlock {
  return { type: "section", text: plain(present(lines), maxLength) };
}

/** The body does not repeat the title, so one that a header would cut short is a section. So is a reply's. */
function titleBlock(title: string, isReply = false): SlackBlock {
  const text = plain([title], MAX_ENTRY_LENGTH);
  return { type: isReply || text.text.length > MAX_HEADER_LENGTH ? "section" : "header", text };
}

function linksBlock(alert: Alert, alertLinks: AlertLinks): SlackBlock {
  const pull = link(alertLinks.links?.get(alert.id), "Fix: pull request");
  const pages = present([link(consoleLink(alert, alertLinks), "Open in the console"), pull]);
  const facts = plain([`${locationOf(alert)} · ${alert.check} ${alert.id}`], 400);
  return { type: "context", elements: pages.length > 0 ? [facts, mrkdwn(pages.join(" · "))] : [facts] };
}

/** How to hear no more of the alerts that are shown in full. */
function silencingBlocks(detailed: readonly Notification[], hasMore: boolean, links: AlertLinks): SlackBlock[] {
  const open = detailed.filter((each) => !isClosing(each)).map(({ tracked }) => tracked.concern);
  const commands = present(open.map((alert) => snoozeCommandLine(alert, links)));
  const lead =
    open.length > 1 ? "To snooze them:" : hasMore ? "To snooze the first (or another, by its id):" : "To snooze it:";
  const shown = commands.map(
    (command) =>
      verbatimLine(command, MAX_SNOOZE_LENGTH) ??
      plain(["Run driftwall snooze with its id and the --state of this scan."], MAX_SNOOZE_LENGTH),
  );
  const accept = unique(
    open.flatMap(({ resource, scope }) =>
      resource.kind !== "scope" ? ACCEPT_FINDING : isPlaceholder(scope) || !cloudOf(scope) ? [] : ACCEPT_SCOPE,
    ),
  );
  const elements = [
    ...(shown.length > 0 ? [plain([lead], MAX_SNOOZE_LENGTH)] : []),
    ...shown,
    ...accept.map((text) => plain([text], MAX_SNOOZE_LENGTH)),
  ];
  return elements.length > 0 ? [{ type: "context", elements }] : [];
}

/** A command that is cut short could do harm, so they are shown whole or not at all. */
function commandsBlock(commands: readonly string[]): SlackBlock {
  const note = "The commands that mend it are too long to show here. They are in the report.";
  return { type: "section", text: preformatted(commands, MAX_COMMANDS_LENGTH) ?? plain([note], MAX_COMMANDS_LENGTH) };
}

interface DetailOptions {
  readonly isInTitle: boolean;
  readonly withCommands: boolean;
}

function detailBlocks(
  notification: Notification,
  { isInTitle, withCommands }: DetailOptions,
  links: AlertLinks,
): SlackBlock[] {
  const { concern: alert } = notification.tracked;
  const open = !isClosing(notification);
  const lines = notificationLines(notification);
  const severity = notification.reason === "resolved" ? `It was ${alert.severity}.` : `Severity: ${alert.severity}`;
  return [
    section([isInTitle ? severity : headline(notification), ...lines], MAX_DETAIL_LENGTH),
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
  const elements = present([text ? plain([text], 400) : undefined, page ? mrkdwn(page) : undefined]);
  return { type: "context", elements };
}

/** One rule is often both drift and exposure, and its commands would fail the second time. */
function repeatsCommands(earlier: Notification | undefined, { tracked }: Notification): boolean {
  return tracked.concern.commands?.every((command) => earlier?.tracked.concern.commands?.includes(command)) ?? false;
}

export function buildSlackMessage(batch: Batch, links: AlertLinks): SlackMessage {
  const { notifications, digest, thread } = batch;
  const title = `${markOf(notifications[0])} ${batchTitle(batch)}`;
  const isShort = isShownWhole(batch);
  // In a long message, the worst alert is still shown in full.
  const detailed = isShort ? notifications : notifications.slice(0, 1);
  const listed = notifications.slice(detailed.length, detailed.length + MAX_LISTED);
  const totals = isShort ? undefined : tallySeverities(notifications);
  return {
    text: fallbackText(title),
    blocks: [
      titleBlock(title, thread !== undefined),
      ...(totals ? [section([totals], MAX_ENTRY_LENGTH)] : []),
      ...detailed.flatMap((notification, index) =>
        detailBlocks(
          notification,
          { isInTitle: index === 0 && !digest, withCommands: !repeatsCommands(detailed[index - 1], notification) },
          links,
        ),
      ),
      ...listed.map(entryBlock),
      ...(isShort ? [] : [footerBlock(notifications.length - detailed.length - listed.length, links)]),
      ...silencingBlocks(
        detailed,
        listed.some((each) => !isClosing(each)),
        links,
      ),
    ],
  };
}

/** Replaces a thread's first message once all its alerts are closed. Omits the commands, which no longer apply. */
export function buildClosedMessage(last: Notification, alerts: readonly Alert[], now: string): SlackMessage {
  const topic = alerts.length > 1 ? plural(alerts.length, "finding") : sentenceOf(last.tracked.concern);
  const title = `${markOf(last)} ${REASON_LABELS[last.reason]}: ${topic}`;
  const entries = alerts.slice(0, MAX_LISTED).map((alert) => {
    const was =
      alerts.length > 1 ? `Was ${alert.severity}: ${truncate(alert.summary, 240)}` : `It was ${alert.severity}.`;
    return section([was, locationOf(alert), trafficLine(alert)], MAX_ENTRY_LENGTH);
  });
  const footer: SlackBlock = { type: "context", elements: [plain([`Closed at ${now}.`], 100)] };
  return { text: fallbackText(title), blocks: [titleBlock(title), ...entries, footer] };
}

/** A message of one line. */
export function buildLine(text: string): SlackMessage {
  return { text: fallbackText(text), blocks: [section([text], MAX_ENTRY_LENGTH)] };
}
