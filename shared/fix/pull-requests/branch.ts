// Names a cause's branch, and seals commits so that driftwall can recognise its own.

import { shortHash } from "../../util/hash.ts";
import { inertText } from "../../util/markdown.ts";
import { truncate } from "../../util/words.ts";
import type { PullProposal } from "./proposal.ts";
import type { Commit } from "./repository.ts";

export const BRANCH_PREFIX = "driftwall/";

const MAX_SUBJECT = 200;
const TRAILERS = /^(?<text>.*\nDriftwall-Edit: (?<edit>\w+))\nDriftwall-Seal: (?<seal>\w+)\s*$/s;

/** Open and declined pull requests are found by this name, so it must never change. */
export function branchName(cause: string, base: string): string {
  const words = cause.toLowerCase().match(/[a-z\d]+/g) ?? [];
  const slug = words.join("-").slice(0, 48).replace(/-$/, "") || "fix";
  return `${BRANCH_PREFIX}${slug}-${shortHash(JSON.stringify([base, cause])).slice(0, 10)}`;
}

export function commitSubject({ title }: PullProposal): string {
  return truncate(inertText(title).trim(), MAX_SUBJECT);
}

// An author's name survives an amend, and a token may be a person's own. So the seal is a hash of the commit's
// tree, parents and message, and any change to them breaks it.
function computeSeal({ tree, parents, message }: Commit): string {
  return shortHash(JSON.stringify([tree, parents, message.replace(/\s/g, "")]));
}

export function sealCommit(commit: Commit, edit: string): Commit {
  const message = `${commit.message}\n\nDriftwall-Edit: ${edit}`;
  return { ...commit, message: `${message}\nDriftwall-Seal: ${computeSeal({ ...commit, message })}\n` };
}

/** The digest of the edit in a commit that is just as driftwall made it; `undefined` for any other commit. */
export function readSealedEdit(commit: Commit): string | undefined {
  const { text, edit, seal } = TRAILERS.exec(commit.message)?.groups ?? {};
  return text !== undefined && seal === computeSeal({ ...commit, message: text }) ? edit : undefined;
}

/** True also of a commit of driftwall's that a person has amended. */
export function hasTrailers({ message }: Commit): boolean {
  return TRAILERS.test(message);
}
