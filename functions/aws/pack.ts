// Run by the construct at synth, as a process, since constructs cannot wait: pack.mjs OUT [--allow-path=PATH...] [BASELINE...]
import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { packLocal } from "../../adapters/pack.ts";
import { InputError } from "../../shared/util/errors.ts";

const { values, positionals } = parseArgs({
  options: { "allow-path": { type: "string", multiple: true } },
  allowPositionals: true,
});
const [out = "", ...paths] = positionals;
try {
  const { packed, needs } = await packLocal(paths, values["allow-path"]);
  await writeFile(out, JSON.stringify(packed));
  process.stdout.write(JSON.stringify(needs));
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  process.stderr.write(error.message);
  process.exitCode = 2;
}
