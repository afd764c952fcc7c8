// A baseline as one document, so that it can be bundled, and stored for workers that must all use the same one.
import { posix } from "node:path";
import * as z from "zod";
import { loadBaseline } from "../baseline/load.ts";
import { type BicepCompiler, type BicepResult, jobKey, NO_COMPILER } from "../baseline/model/bicep.ts";
import type { RemoteReader } from "../baseline/sources.ts";
import { compareText } from "../util/collections.ts";
import { InputError, RefusedRead } from "../util/errors.ts";
import { hashJson } from "../util/hash.ts";
import type { Files } from "../util/io.ts";
import { texts } from "../util/schemas.ts";

const entries = <T>(value: z.ZodType<T>): z.ZodType<[string, T][]> => z.array(z.tuple([z.string(), value]));

export const packedBaselineSchema = z.object({
  paths: texts,
  kinds: entries(z.enum(["file", "folder"])),
  folders: entries(z.array(z.string())),
  /** In base64. */
  files: entries(z.string()),
  /** Terraform state at a URL holds secrets, so it is not copied: this is only its fingerprint. */
  remotes: entries(z.string()),
  /** Why an operation failed, by its name and path, so that the copy leaves the same parts unread. */
  faults: entries(z.string()).optional(),
  /** What the Bicep compiler gave for each job, since a deployment has no compiler. */
  compiled: entries(z.union([z.object({ output: z.string() }), z.object({ failure: z.string() })])).optional(),
});

/** Every file operation made while loading a baseline, with its result. */
export type PackedBaseline = z.output<typeof packedBaselineSchema>;

function faultKey(operation: keyof Files, path: string): string {
  return `${operation} ${posix.normalize(path)}`;
}

/** Loads the baseline, so its errors are thrown here. Every file that it includes is packed, in any format. */
export async function packBaseline(
  paths: readonly string[],
  source: Files,
  readRemote?: RemoteReader,
  compile: BicepCompiler = NO_COMPILER,
): Promise<PackedBaseline> {
  const kinds = new Map<string, "file" | "folder">();
  const folders = new Map<string, string[]>();
  const files = new Map<string, string>();
  const remotes = new Map<string, string>();
  const faults = new Map<string, string>();
  const recordFault =
    (operation: keyof Files, path: string) =>
    (error: unknown): never => {
      if (error instanceof InputError) faults.set(faultKey(operation, path), error.reason);
      throw error;
    };
  const recorder: Files = {
    async kind(path) {
      const kind = await source.kind(path).catch(recordFault("kind", path));
      if (kind) kinds.set(posix.normalize(path), kind);
      return kind;
    },
    async list(folder) {
      const names = await source.list(folder).catch(recordFault("list", folder));
      folders.set(posix.normalize(folder), names);
      return [...names];
    },
    async read(path) {
      const bytes = await source.read(path).catch(recordFault("read", path));
      files.set(posix.normalize(path), Buffer.from(bytes).toString("base64"));
      return bytes;
    },
  };
  const remote: RemoteReader = async (url) => {
    const text = await readRemote?.(url);
    remotes.set(url, hashJson([text]));
    return text;
  };
  const compiled = new Map<string, BicepResult>();
  const bicep: BicepCompiler = async (job) => {
    const result = await compile(job);
    compiled.set(jobKey(job), result);
    return result;
  };
  await loadBaseline(paths, recorder, { remote, bicep });
  const sorted = <T>(map: Map<string, T>): [string, T][] => [...map].sort(([a], [b]) => compareText(a, b));
  const read = {
    paths,
    kinds: sorted(kinds),
    folders: sorted(folders),
    files: sorted(files),
    remotes: sorted(remotes),
    ...(faults.size > 0 && { faults: sorted(faults) }),
  };
  return compiled.size > 0 ? { ...read, compiled: sorted(compiled) } : read;
}

export function packedCompiler(packed: PackedBaseline): BicepCompiler {
  const compiled = new Map(packed.compiled);
  return async (job) => compiled.get(jobKey(job)) ?? NO_COMPILER(job);
}

export function packedFiles(packed: PackedBaseline): Files {
  const [kinds, folders, files] = [new Map(packed.kinds), new Map(packed.folders), new Map(packed.files)];
  const need = <T>(map: Map<string, T>, file: string): T => {
    const found = map.get(posix.normalize(file));
    if (found === undefined) throw new InputError("no such file or folder", { file });
    return found;
  };
  const faults = new Map(packed.faults);
  const allowed = (operation: keyof Files, file: string): string => {
    const reason = faults.get(faultKey(operation, file));
    if (reason !== undefined) throw new RefusedRead(reason, { file });
    return file;
  };
  return {
    kind: async (path) => kinds.get(posix.normalize(allowed("kind", path))),
    list: async (folder) => [...need(folders, allowed("list", folder))],
    read: async (path) => Buffer.from(need(files, allowed("read", path)), "base64"),
  };
}
