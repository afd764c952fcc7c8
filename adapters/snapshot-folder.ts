import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseJson } from "../shared/input/json.ts";
import { readText } from "../shared/input/text.ts";
import { buildManifest, MANIFEST_FILE, readManifest } from "../shared/snapshot/manifest.ts";
import type { Snapshot } from "../shared/snapshot/snapshot.ts";
import { InputError, messageOf } from "../shared/util/errors.ts";
import { isDiskFull, localFiles } from "./files.ts";

/** Old replies would pass for current ones, so a folder is replaced whole, and must hold only a snapshot. */
async function refuseUnknownFiles(folder: string): Promise<void> {
  if ((await localFiles.kind(folder)) === undefined) return;
  const names = await readdir(folder);
  const path = join(folder, MANIFEST_FILE);
  const manifest = names.includes(MANIFEST_FILE)
    ? readManifest(parseJson(await readText(localFiles, path), path))
    : undefined;
  const ours = manifest ? [MANIFEST_FILE, ...manifest.files] : [];
  const unknown = names.find((name) => !ours.includes(name) && name !== ".DS_Store");
  const advice = "move it, or choose another --out";
  if (unknown) throw new InputError(`"${unknown}" is not part of an earlier snapshot: ${advice}`, { file: folder });
}

/** Saves a scope's replies and its manifest in a folder of their own, under `root`. */
export async function saveSnapshot(root: string, snapshot: Snapshot): Promise<void> {
  const name = snapshot.scope.replace(/[^\w-]+/g, "-");
  // Hidden until it is whole, so that a scan never reads half of it.
  const [folder, draft] = [join(root, name), join(root, `.${name}`)];
  try {
    await refuseUnknownFiles(folder);
    await rm(draft, { recursive: true, force: true });
    await mkdir(draft, { recursive: true });
    for (const { file, body } of [...snapshot.replies, buildManifest(snapshot)])
      await writeFile(join(draft, file), `${JSON.stringify(body, undefined, 2)}\n`);
    await rm(folder, { recursive: true, force: true });
    await rename(draft, folder);
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (isDiskFull(error)) await rm(draft, { recursive: true, force: true });
    throw new InputError(`could not save the snapshot: ${messageOf(error)}`, { file: root });
  }
}
