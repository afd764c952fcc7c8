import { readdir, readFile, stat } from "node:fs/promises";
import { InputError, messageOf } from "../shared/util/errors.ts";
import type { Files } from "../shared/util/io.ts";

const MAX_FILE_MEGABYTES = 256;

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** For `catch`: turns the system errors with these codes into `undefined`. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

async function withInputErrors<T>(file: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(hasCode(error, "ENOENT") ? "no such file or folder" : messageOf(error), { file });
  }
}

export const localFiles: Files = {
  kind: (path) =>
    withInputErrors(path, async () => {
      const info = await stat(path).catch(ignoring("ENOENT", "ENOTDIR"));
      return info && (info.isDirectory() ? "folder" : "file");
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
