import { createReadStream, readdirSync, readFileSync, statSync } from "node:fs";
import { InputError, messageOf, RefusedRead } from "../shared/util/errors.ts";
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

async function withInputErrors<T>(file: string, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (hasCode(error, "ELOOP")) throw new RefusedRead("is in a loop of symbolic links", { file });
    throw new InputError(hasCode(error, "ENOENT") ? "no such file or folder" : messageOf(error), { file });
  }
}

export function isDiskFull(error: unknown): boolean {
  return hasCode(error, "ENOSPC", "EDQUOT", "EFBIG");
}

/** The names by which a shell hands over input, as in `<(terraform show -json)`. */
export function isStream(path: string): boolean {
  return /^\/(dev\/(stdin|null)|(dev|proc\/self)\/fd\/\d+)$/.test(path);
}

function checkSize(bytes: number, file: string): void {
  if (bytes > MAX_FILE_MEGABYTES * 2 ** 20)
    throw new InputError(`larger than the limit of ${MAX_FILE_MEGABYTES} MB`, { file });
}

async function readStream(file: string): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    size += chunk.length;
    checkSize(size, file);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch (error) {
    return ignoring("ENOENT", "ENOTDIR")(error);
  }
}

function readFile(file: string): Uint8Array {
  const info = statSync(file);
  if (!info.isFile() && !info.isDirectory())
    throw new RefusedRead("is a device, a pipe or a socket, not a file", { file });
  checkSize(info.size, file);
  return readFileSync(file);
}

/** Blocks, as callers read one file after another, and each call through the thread pool would add a wait. */
export const localFiles: Files = {
  kind: (path) => withInputErrors(path, () => kindOf(path)),
  list: (folder) => withInputErrors(folder, () => readdirSync(folder).sort()),
  read: (file) => withInputErrors(file, () => (isStream(file) ? readStream(file) : readFile(file))),
};
