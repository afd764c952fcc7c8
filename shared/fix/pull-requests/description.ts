// The parts of a description: driftwall's notice at the top, its own text, and what people have written around and in it.
import { sha256 } from "../../util/hash.ts";
import { markdownText } from "../../util/markdown.ts";
import { truncate } from "../../util/words.ts";
import { isMarker, parseMarker } from "./record.ts";

export const MAX_BODY = 65_536;
export const PROPOSE_AGAIN = "Propose this again if it is closed";
export const DIGEST_LENGTH = 5;
const MAX_NOTICE = 1_000;

const BOX = new RegExp(`^[-*] \\[([ xX])\\] ${PROPOSE_AGAIN}`);
const NOTICE_TAG = "<!-- driftwall:notice -->";
/** The second form is the first release's. */
const NOTICE = new RegExp(`^> \\[!\\w+\\]\\n> (?:.*${NOTICE_TAG}|driftwall closed this because .*)\\n*`, "m");

/** The first release kept no digests of its lines, so they are known by their form. */
const FIRST_RELEASE_LINE =
  /^(- |---$|### (Findings|Traffic (before|after)|Files|Proof|Limits of the proof)$|driftwall keeps this pull request up to date)/;

export interface Notes {
  readonly above: string;
  readonly below: string;
  readonly isTicked: boolean;
}

export const NO_NOTES: Notes = { above: "", below: "", isTicked: false };

/** GitHub's editor saves lines with CR LF. */
const unixLines = (body: string): string => body.replaceAll("\r\n", "\n");

export function lineDigest(line: string): string {
  return sha256(line.trim(), "base64url").slice(0, DIGEST_LENGTH);
}

export function asksToProposeAgain(body: string): boolean {
  return body.split("\n").some((line) => BOX.exec(line)?.[1]?.toLowerCase() === "x");
}

/** What was written between driftwall's lines moves to the end, as those lines are about to be replaced. */
export function readNotes(body: string): Notes {
  const lines = withNotice(body, undefined).split("\n");
  const start = lines.findIndex(isMarker);
  const box = lines.findIndex((line, index) => index > start && BOX.test(line));
  const end = box < 0 ? lines.length : box;
  const digests = parseMarker(body)?.lines?.match(new RegExp(`.{${DIGEST_LENGTH}}`, "g"));
  const own = digests && new Set(digests);
  const isOwn = (line: string): boolean => own?.has(lineDigest(line)) ?? FIRST_RELEASE_LINE.test(line);
  const between = lines.slice(start + 1, end).filter((line) => line === "" || !isOwn(line));
  const below = [between.join("\n").replace(/\n{3,}/g, "\n\n"), lines.slice(end + 1).join("\n")];
  return {
    above: lines.slice(0, Math.max(start, 0)).join("\n").trim(),
    below: below
      .map((part) => part.trim())
      .filter(Boolean)
      .join("\n\n"),
    isTicked: asksToProposeAgain(body),
  };
}

export interface Notice {
  readonly kind: "NOTE" | "WARNING";
  /** Plain text. */
  readonly text: string;
}

/** Puts this notice, or none, in place of any that the description has. */
export function withNotice(body: string, notice: Notice | undefined): string {
  const rest = unixLines(body).replace(NOTICE, "");
  if (!notice) return rest;
  const text = markdownText(truncate(notice.text, MAX_NOTICE));
  return truncate(`> [!${notice.kind}]\n> ${text} ${NOTICE_TAG}\n\n${rest}`, MAX_BODY);
}

export function hasNotice(body: string): boolean {
  return NOTICE.test(unixLines(body));
}
