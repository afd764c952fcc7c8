import { posix } from "node:path";
import { attempt, type InputError, LimitError } from "../util/errors.ts";
import type { Files } from "../util/io.ts";

const MAX_DEPTH = 24;
const MAX_PATHS = 500_000;

/** The files in a folder tree, sorted, less hidden ones and `node_modules`. `onFault` lets it go on past a bad path. */
export async function listFiles(
  files: Files,
  root: string,
  onFault?: (path: string, error: InputError) => void,
): Promise<string[]> {
  const found: string[] = [];
  let paths = 0;
  async function add(path: string, depth: number): Promise<void> {
    const kind = await files.kind(path);
    if (kind === "folder") await visit(path, depth);
    else if (kind) found.push(path);
  }
  async function visit(folder: string, depth: number): Promise<void> {
    if (depth > MAX_DEPTH) {
      const reason = `folders are nested deeper than the limit of ${MAX_DEPTH}, as in a loop of symbolic links`;
      throw new LimitError(reason, { file: folder });
    }
    for (const name of await files.list(folder)) {
      if (name.startsWith(".") || name === "node_modules") continue;
      if (++paths > MAX_PATHS)
        throw new LimitError(`holds more than the limit of ${MAX_PATHS} files and folders`, { file: root });
      const path = posix.join(folder, name);
      const fault = await attempt(() => add(path, depth + 1));
      if (!fault) continue;
      if (!onFault || paths > MAX_PATHS) throw fault;
      onFault(path, fault);
    }
  }
  await visit(root, 0);
  return found;
}
