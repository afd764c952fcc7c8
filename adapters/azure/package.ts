// The zip file that is published to a function app.
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Zippable, zipSync } from "fflate";
import type { PackedBaseline } from "../../shared/fanout/packed-baseline.ts";
import { InputError, messageOf } from "../../shared/util/errors.ts";
import { isDiskFull } from "../files.ts";

// The app runs on Linux as another user, who must be able to read the files. A fixed time makes builds repeatable.
const FILE = { os: 3, attrs: 0o100644 << 16, mtime: new Date(2000, 0) };

export async function writePackage(bundle: string, baseline: PackedBaseline, file: string): Promise<void> {
  const names = await readdir(bundle).catch(() => {
    throw new InputError("the Azure bundle is missing: run npm run build");
  });
  const files: Zippable = { "baseline.json": Buffer.from(JSON.stringify(baseline)) };
  for (const name of names.sort()) files[name] = await readFile(join(bundle, name));
  const zip = zipSync(files, FILE);
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, zip);
  } catch (error) {
    if (isDiskFull(error)) await rm(file, { force: true });
    throw new InputError(`could not write the package: ${messageOf(error)}`, { file });
  }
}
