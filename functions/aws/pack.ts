// Run by the construct at synth, as a process, since constructs cannot wait: pack.mjs OUT [BASELINE...]
import { writeFile } from "node:fs/promises";
import { packLocal } from "../../adapters/pack.ts";
import { InputError } from "../../shared/util/errors.ts";

const [out = "", ...paths] = process.argv.slice(2);
try {
  const { packed, needs } = await packLocal(paths);
  await writeFile(out, JSON.stringify(packed));
  process.stdout.write(JSON.stringify(needs));
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  process.stderr.write(error.message);
  process.exitCode = 2;
}
