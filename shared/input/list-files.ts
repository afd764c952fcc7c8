import { posix } from "node:path";
import { InputError } from "../util/errors.ts";
import type { Files } from "../util/io.ts";

const MAX_DEPTH = 24;
const MAX_PATHS = 500_000;

/** The files in a folder tree, sorted, leaving out hidden ones and `node_modules`. */
export async function listFiles(files: Files, root: string): Promise<string[]> {
  const found: string[] = [];
  let paths = 0;
  async function visit(folder: string, depth: number): Promise<void> {
    if (depth > MAX_DEPTH) {
      const reason = `folders are nested deeper than the limit of ${MAX_DEPTH}, as in a loop of symbolic links`;
      throw new InputError(reason, { file: folder });
    }
    for (const name of await files.list(folder)) {
      if (name.startsWith(".") || name === "node_modules") continue;
      if (++paths > MAX_PATHS)
        throw new InputError(`holds more than the limit of ${MAX_PATHS} files and folders`, { file: root });
      const path = posix.join(folder, name);
      const kind = await files.kind(path);
      if (kind === "folder") await visit(path, depth + 1);
      else if (kind) found.push(path);
    }
  }
  await visit(root, 0);
  return found;
}
