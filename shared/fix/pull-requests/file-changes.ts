// Compares a proposal's files with the base branch as it is now.
import { posix } from "node:path";
import { compareText } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import { shortHash } from "../../util/hash.ts";
import type { Files } from "../../util/io.ts";
import type { PullProposal } from "./proposal.ts";
import type { FileWrite } from "./repository.ts";

export interface FileChanges {
  /** Only the files that change. */
  readonly files: readonly FileWrite[];
  /** A digest of those files before and after. The rest of the base has no part in it. */
  readonly id: string;
}

function toWrite({ path, content }: PullProposal["files"][number]): FileWrite {
  const normal = posix.normalize(path);
  if (/^(\/|\.\.(\/|$))/.test(normal)) throw new InputError("lies outside the repository", { file: path });
  return { path: normal, bytes: typeof content === "string" ? new TextEncoder().encode(content) : content };
}

async function hashFile(files: Files, path: string): Promise<string | undefined> {
  return (await files.kind(path)) === undefined ? undefined : shortHash(await files.read(path));
}

/** Whole files are written, so one that changed since it was read would lose that change: the edit is outdated. */
export async function diffProposal(
  proposal: PullProposal,
  computedFrom: Files,
  current: Files,
): Promise<FileChanges | "awaiting-apply" | "outdated"> {
  const files: FileWrite[] = [];
  const changes: unknown[] = [];
  for (const file of proposal.files.map(toWrite).sort((a, b) => compareText(a.path, b.path))) {
    const before = await hashFile(current, file.path);
    const after = shortHash(file.bytes);
    if (before === after) continue;
    if (before !== (await hashFile(computedFrom, file.path))) return "outdated";
    files.push(file);
    changes.push([file.path, before, after]);
  }
  return files.length === 0 ? "awaiting-apply" : { files, id: shortHash(JSON.stringify(changes)) };
}
