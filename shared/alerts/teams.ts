// Alerts as Adaptive Cards.

import { present } from "../util/collections.ts";
import { printable, truncate } from "../util/words.ts";
import { type Batch, isShownWhole } from "./batches.ts";
import type { Card, CardLine } from "./destination.ts";
import { isClosing, type Notification } from "./lifecycle.ts";
import { changeLines, headline, locationOf, markOf, notificationLines } from "./lines.ts";
import { consoleLink } from "./links.ts";
import { type AlertLinks, batchTitle, explainClosing, tallySeverities } from "./wording.ts";

// Teams takes 28 KB with the card's envelope, and drops a larger card after it has answered 202.
const MAX_BYTES = 26_000;
const MAX_SHOWN = 9;

// These keep a card of one alert within the limit, at three bytes a character.
const MAX_LINE_LENGTH = 400;
const MAX_DETAIL_LINES = 9;
const MAX_COMMANDS_LENGTH = 1200;
const MAX_URL_LENGTH = 800;

/** What starts a link, a mention or a date function. */
const ACTIVE = /\](?=[(:[])|:(?=\/\/)|(?<=www)\.|<(?=[a-z/])|\{(?=\{)/gi;

type Style = Omit<CardLine["inlines"][0], "type" | "text">;

/** A text run is not read as Markdown. A zero-width space breaks links all the same, for clients that find their own. */
function textLine(text: string, style: Style = {}, separator = false): CardLine {
  const inert = truncate(printable(text).replace(ACTIVE, "$&\u200b"), MAX_LINE_LENGTH);
  return { type: "RichTextBlock", inlines: [{ type: "TextRun", text: inert, ...style }], separator };
}

/** A command that is cut short or altered could do harm, so they are shown exactly or not at all. */
function commandLines(commands: readonly string[] = []): CardLine[] {
  const exact = commands.map(printable);
  const all = exact.join("\n");
  if (all.length > MAX_COMMANDS_LENGTH || all.search(ACTIVE) >= 0) {
    return [textLine("The commands that mend it are in the report.")];
  }
  return exact.map((text) => ({
    type: "RichTextBlock",
    inlines: [{ type: "TextRun", text, fontType: "Monospace" }],
    separator: false,
  }));
}

/** The first alert is always shown in full, and unless the card is a digest, the title names it. */
function alertLines(notification: Notification, { notifications, digest }: Batch, isShort: boolean): CardLine[] {
  const isFirst = notification === notifications[0];
  const { tracked } = notification;
  const { concern: alert } = tracked;
  const lines =
    isShort || isFirst ? notificationLines(notification) : [changeLines(tracked).at(-1), explainClosing(notification)];
  return [
    isFirst && !digest
      ? textLine(`Severity: ${alert.severity}`)
      : textLine(headline(notification), { weight: "Bolder" }, true),
    ...present(lines)
      .slice(0, MAX_DETAIL_LINES)
      .map((line) => textLine(line)),
    ...(isFirst && !isClosing(notification) ? commandLines(alert.commands) : []),
    textLine(`${locationOf(alert)} · ${alert.check} ${alert.id}`, { size: "Small" }),
  ];
}

function button(title: string, url = ""): Card["actions"] {
  return /^https?:\/\/[!-~]+$/.test(url) && url.length <= MAX_URL_LENGTH
    ? [{ type: "Action.OpenUrl", title, url }]
    : [];
}

function cardOf(batch: Batch, shown: number, links: AlertLinks): Card {
  const { notifications } = batch;
  const [first] = notifications;
  const isShort = isShownWhole(batch);
  const hidden = notifications.length - shown;
  const report = button("Full report", links.reportLocation);
  const where = links.reportLocation ? `The full report is at ${links.reportLocation}` : "Run driftwall scan for all.";
  const footer = hidden > 0 ? `And ${hidden} more. ${report.length > 0 ? "" : where}`.trim() : undefined;
  return {
    body: [
      textLine(`${markOf(first)} ${batchTitle(batch)}`, { weight: "Bolder", size: "Medium" }),
      ...present([isShort ? undefined : tallySeverities(notifications)]).map((line) => textLine(line)),
      ...notifications.slice(0, shown).flatMap((each) => alertLines(each, batch, isShort)),
      ...present([footer]).map((line) => textLine(line, {}, true)),
    ],
    actions: [
      ...button("Open in the console", consoleLink(first.tracked.concern, links)),
      ...button("Fix: pull request", links.links?.get(first.tracked.concern.id)),
      ...report,
    ],
  };
}

/** Shows as many of the worst alerts as fit, and counts the rest. */
export function buildCard(batch: Batch, links: AlertLinks): Card {
  for (let shown = Math.min(batch.notifications.length, MAX_SHOWN); ; shown--) {
    const card = cardOf(batch, shown, links);
    if (shown === 0 || new TextEncoder().encode(JSON.stringify(card)).length <= MAX_BYTES) return card;
  }
}

export function noticeCard(lines: readonly string[]): Card {
  return { body: lines.map((line) => textLine(line)), actions: [] };
}
