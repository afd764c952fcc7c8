import { readdir, readFile, stat } from "node:fs/promises";
import { InputError, messageOf } from "../shared/util/errors.ts";
import type { Files } from "../shared/util/ports.ts";

const MAX_FILE_MEGABYTES = 256;

function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

async function withInputErrors<T>(file: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(codeOf(error) === "ENOENT" ? "no such file or folder" : messageOf(error), { file });
  }
}

export const localFiles: Files = {
  kind: (path) =>
    withInputErrors(path, async () => {
      try {
        return (await stat(path)).isDirectory() ? "folder" : "file";
      } catch (error) {
        if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
        throw error;
      }
    }),

  list: (folder) => withInputErrors(folder, async () => (await readdir(folder)).sort()),

  read: (file) =>
    withInputErrors(file, async () => {
      const { size } = await stat(file);
      if (size > MAX_FILE_MEGABYTES * 2 ** 20)
        throw new InputError(`larger than the limit of ${MAX_FILE_MEGABYTES} MB`, { file });
      return readFile(file);
    }),
};
