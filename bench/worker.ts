// Checks one scope as a deployment's worker does, from the documents in a folder, which it leaves as they are.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FanOut } from "../shared/fanout/fan-out.ts";

const [, , folder, scope] = process.argv;
const read = async (key: string) =>
  existsSync(join(folder, key)) ? { text: readFileSync(join(folder, key), "utf8"), revision: "1" } : undefined;

await new FanOut({
  state: { location: folder, read, write: async () => true },
  now: () => new Date(),
  log(entry) {
    if (entry.level === "error") throw new Error(JSON.stringify(entry));
  },
}).run({ kind: "judge", scope });
