// Block Kit's text objects, made so that outside text stays text.
import { printable, truncate } from "../util/words.ts";
import type { SlackText } from "./destination.ts";

const MAX_LINK_LENGTH = 600;

function plainText(text: string): SlackText {
  return { type: "plain_text", text, emoji: false };
}

/**
 * Slack never parses plain text, so a name from a cloud can become neither a mention, a link nor formatting.
 * A zero-width space breaks mentions and links all the same, for the bots and bridges that pass a message on.
 */
export function plain(lines: readonly string[], maxLength: number): SlackText {
  const text = lines.map(printable).join("\n");
  return plainText(truncate(text.replace(/<(?=[!@#]|\w+:)|@(?=(?:here|channel|everyone)\b)/gi, "$&\u200b"), maxLength));
}

function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** For text that is escaped already. Without `verbatim`, a bare @here would still be a mention. */
export function mrkdwn(text: string): SlackText {
  return { type: "mrkdwn", text, verbatim: true };
}

/** A message's `text` is always parsed. A zero-width space keeps words from becoming mentions and links. */
export function fallbackText(text: string): string {
  return escaped(truncate(printable(text), 300)).replace(/@|:(?=\/\/)|(?<=www)\./gi, "$&\u200b");
}

/** Markup for a link, if this is a web address of a length that Slack takes. */
export function link(url: string | undefined, label: string): string | undefined {
  if (!url || !/^https?:\/\/\S+$/.test(url)) return undefined;
  const text = `<${escaped(url).replaceAll("|", "%7C")}|${label}>`;
  return text.length <= MAX_LINK_LENGTH ? text : undefined;
}

/** One line to copy from among small print, unless it does not fit or could not be shown as it is. */
export function verbatimLine(line: string, maxLength: number): SlackText | undefined {
  const shown = plain([line], maxLength);
  return shown.text === line ? shown : undefined;
}

/** Lines to copy, unless they do not fit. A backtick could end a code block, so such lines are shown plain. */
export function preformatted(lines: readonly string[], maxLength: number): SlackText | undefined {
  const exact = lines.map(printable).join("\n");
  const text = escaped(exact);
  if (text.length > maxLength) return undefined;
  return text.includes("`") ? plainText(exact) : mrkdwn(`\`\`\`\n${text}\n\`\`\``);
}
