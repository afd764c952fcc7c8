import { posix } from "node:path";
import { InputError } from "../util/errors.ts";
import type { Files } from "../util/io.ts";

// The limit also ends a loop of symbolic links.
const MAX_DEPTH = 24;

/** The files in a folder tree, sorted, leaving out hidden ones and `node_modules`. */
export async function listFiles(files: Files, folder: string, depth = 0): Promise<string[]> {
  if (depth > MAX_DEPTH)
    throw new InputError(`folders are nested deeper than the limit of ${MAX_DEPTH}`, { file: folder });
  const found: string[][] = [];
  for (const name of await files.list(folder)) {
    if (name.startsWith(".") || name === "node_modules") continue;
    const path = posix.join(folder, name);
    const kind = await files.kind(path);
    if (kind) found.push(kind === "folder" ? await listFiles(files, path, depth + 1) : [path]);
  }
  return found.flat();
}
