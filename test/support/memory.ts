// The core's ports, kept in memory.
import { posix } from "node:path";
import { InputError } from "../../shared/util/errors.ts";
import type { Files, StateStore } from "../../shared/util/io.ts";

/** Text and bytes are stored as they are, and anything else as JSON. */
export function memoryFiles(contents: Record<string, unknown>): Files {
  const under = (folder: string) => {
    const prefix = posix.normalize(`${folder}/`).replace(/^\.\/$/, "");
    return Object.keys(contents).flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
  };
  return {
    kind: async (path) =>
      Object.hasOwn(contents, posix.normalize(path)) ? "file" : under(path).length > 0 ? "folder" : undefined,
    list: async (folder) => [...new Set(under(folder).map((rest) => rest.split("/")[0] ?? ""))].sort(),
    async read(file) {
      const content = contents[posix.normalize(file)];
      if (content === undefined) throw new InputError("no such file or folder", { file });
      return content instanceof Uint8Array
        ? content
        : Buffer.from(typeof content === "string" ? content : JSON.stringify(content, undefined, 2));
    },
  };
}

export function memoryStore(): StateStore & { texts: Map<string, string> } {
  const texts = new Map<string, string>();
  return {
    texts,
    location: "memory",
    async read(key) {
      const text = texts.get(key);
      return text === undefined ? undefined : { text, revision: text };
    },
    async write(key, text, revision) {
      if (texts.get(key) !== revision) return false;
      texts.set(key, text);
      return true;
    },
  };
}
