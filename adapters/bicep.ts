// Runs the `bicep` program on copies of the files that it may read, since the code may be a stranger's.
import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { type BicepCompiler, type BicepJob, type BicepResult, jobKey } from "../shared/baseline/model/bicep.ts";
import { memoiseBy } from "../shared/util/cache.ts";
import { isRecord } from "../shared/util/collections.ts";
import { hasCode } from "./files.ts";

const MAX_SECONDS = 120;
const MAX_MEGABYTES = 64;
/** 2 GB, in the hexadecimal that .NET reads. Modules that call each other twice double the template at each level. */
const HEAP_LIMIT = { DOTNET_GCHeapHardLimit: "0x80000000" };
const MAX_CLIMBS = 300;
/** A parameter file can read the environment, so the compiler gets only what it needs to start. */
const ENVIRONMENT = /^(PATH|HOME|USERPROFILE|SYSTEMROOT|TE?MP|TMPDIR|CONDA_PREFIX|LD_LIBRARY_PATH|DOTNET_\w+)$/i;
/** A call that loads a file by anything but a plain string, or an escape that could spell a dot or a slash. */
const HIDDEN_PATH =
  /\bload(?:\w*Content|FileAsBase64|DirectoryFileInfo)\b(?! +[a-z]|\s*\(\s*(?:\)|'(?! )[^'$%\\\n]+'\s*[,)]))|\\u\{0*(?:2e|2f|5c)\}/i;

/**
 * The compiler takes a path for a URL, so it decodes `%2e` and drops leading spaces. This finds such a path after a
 * keyword that takes one, or after a comment, which may follow the keyword.
 */
const ENCODED_PATH =
  /(?:\b(?:(?:module|test)\s+\w+|from|using|extends|extension|provider|import)|\*\/(?:\s*\w+)?)\s*'(?:''|(?= |[^'\n]*[%\\])[^'\n]*')/;

function hidesPath([file, text]: readonly [string, string]): boolean {
  return /%[\da-f]{2}/i.test(file) || HIDDEN_PATH.test(text) || ENCODED_PATH.test(text) || climbsIn(text) > MAX_CLIMBS;
}

function climbsIn(text: string): number {
  return text.match(/\.\.[/\\]/g)?.length ?? 0;
}

/** The copies lie deeper in `folder` than any path in them climbs, so that none leads out of it. */
async function copyInto(folder: string, { sources }: BicepJob, depth: number): Promise<string> {
  const root = join(folder, "_/".repeat(depth + 1));
  const settings = { cacheRootDirectory: join(folder, "cache"), analyzers: { core: { enabled: false } } };
  await writeFile(join(folder, "bicepconfig.json"), JSON.stringify(settings));
  for (const [file, text] of sources) {
    if (/^bicepconfig\.json/i.test(basename(file))) continue;
    await mkdir(dirname(copyOf(root, file)), { recursive: true });
    await writeFile(copyOf(root, file), text);
  }
  return root;
}

function copyOf(root: string, file: string): string {
  return join(root, file.replace(/^\w:/, ""));
}

/** The compiler's own message may quote the source, so only its code and line are kept. */
function describeFailure(error: unknown): string {
  if (hasCode(error, "ENOENT")) return "the bicep program is not on the path";
  const [, file, line, code] =
    /(?<![^/\\\n])([^/\\\n]+)\((\d+),\d+\) : Error (\w+)/.exec(isRecord(error) ? String(error.stderr) : "") ?? [];
  if (code === undefined) return "the bicep program failed";
  const isRegistry = /^BCP(19[0-2]|21[1-3])$/.test(code);
  return isRegistry
    ? `${file}:${line} uses a registry, and nothing is downloaded`
    : `bicep reports ${code} at ${file}:${line}`;
}

async function compile(job: BicepJob): Promise<BicepResult> {
  const hidden = [...job.sources].find(hidesPath);
  if (hidden) return { failure: `the paths in ${hidden[0]} cannot be checked, so it was not compiled` };
  const depth = Math.max(...[...job.sources].map(([file, text]) => climbsIn(file) + climbsIn(text)));
  const folder = await mkdtemp(join(tmpdir(), "driftwall-bicep-"));
  try {
    const entry = copyOf(await copyInto(folder, job, depth), job.entry);
    const command = /\.bicepparam$/i.test(entry) ? "build-params" : "build";
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => ENVIRONMENT.test(name)));
    const limits = { timeout: MAX_SECONDS * 1000, maxBuffer: MAX_MEGABYTES * 2 ** 20 };
    const args = [command, entry, "--stdout", "--no-restore"];
    const { stdout } = await promisify(execFile)("bicep", args, {
      cwd: folder,
      env: { ...HEAP_LIMIT, ...env },
      ...limits,
    });
    return { output: stdout };
  } catch (error) {
    return { failure: describeFailure(error) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** `fix` loads a baseline many times, so each job is compiled once. */
export const compileBicep: BicepCompiler = memoiseBy(compile, jobKey);
