// Keeps outside text, such as a name from a cloud, as text in GitHub's Markdown.
import { printable } from "./words.ts";

const ZERO_WIDTH_SPACE = "\u200b";

/** Each pattern matches the start of something that GitHub acts on, up to where the zero-width space goes. */
const TRIGGERS = [
  /@(?=\S)/, // a mention or an e-mail address
  /(?:#|\bgh-)(?=\d)/, // an issue, which a word such as "fixes" would close
  /:(?=\/\/)|\bwww(?=\.)/, // a link
  /\/(?=(?:issues|pull)\/\d)/, // an issue by its path
  /(?<![\w:]):(?=[\w+-]+:)/, // an emoji, but no part of an IPv6 address
  /\[(?=skip |(?:ci|actions) skip|no ci)/, // an order to skip the checks of a commit
];
const TRIGGER = new RegExp(TRIGGERS.map(({ source }) => source).join("|"), "gi");

const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&vert;" };

/**
 * One line for a title or a commit message. GitHub finds mentions and references after it has undone Markdown's
 * escapes, so they are broken with a zero-width space.
 */
export function inertText(text: string): string {
  return printable(text).replace(TRIGGER, `$&${ZERO_WIDTH_SPACE}`);
}

/** One line of Markdown that shows the text as it is, in a paragraph, heading, list item or table cell. */
export function markdownText(text: string): string {
  return inertText(text)
    .trim()
    .replace(/[\\`*[\]~$#]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&")
    .replace(/[&<>|]/g, (character) => ENTITIES[character] ?? character)
    .replace(/^[-+=]/, "\\$&")
    .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}

/** A code span. Nothing is added to the text, so it can be copied. */
export function markdownCode(text: string): string {
  const code = printable(text) || " ";
  const longestRun = (code.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  const fence = "`".repeat(longestRun + 1);
  const padding = longestRun > 0 ? " " : "";
  return `${fence}${padding}${code}${padding}${fence}`;
}
