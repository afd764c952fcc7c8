// A process that adds entries to a folder store: FOLDER NAME COUNT [SIGNAL STEP].
// With a signal, it sends itself that signal at the given step of its first write.
import fs from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import * as z from "zod";
import { openStateStore } from "../../../adapters/state/open.ts";
import { updateDocument } from "../../../shared/util/versioned-document.ts";

const [folder, name, count, signal, step] = process.argv.slice(2);
const { rename, writeFile } = fs;

function interrupt() {
  Object.assign(fs, { rename, writeFile });
  syncBuiltinESMExports();
  console.log("interrupted");
  process.kill(process.pid, signal);
}

if (step === "writing") {
  fs.writeFile = async (path, text) => {
    await writeFile(path, text.slice(0, text.length / 2));
    interrupt();
  };
} else if (step === "publishing") {
  fs.rename = (from, to) => {
    if (to.endsWith(".json")) interrupt();
    return rename(from, to);
  };
}
syncBuiltinESMExports();

const names = { key: "names.json", version: 2, schema: z.array(z.string()), empty: [] };
const store = await openStateStore(folder);
for (let n = 0; n < Number(count); n++) await updateDocument(store, names, (all) => [...all, `${name}${n}`]);
