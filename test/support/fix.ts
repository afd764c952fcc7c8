// Runs `driftwall fix` on files in memory.

import { updateLedger } from "../../shared/analysis/addresses/update.ts";
import { loadBaseline } from "../../shared/baseline/load.ts";
import { planFixes } from "../../shared/fix/plan.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { memoryFiles } from "./memory.ts";
import { NOW } from "./scan.ts";

/** What is known after a scan of each of these in turn, a day apart. Each is one snapshot or several. */
export function estateAfter(...scans) {
  let ledger = {};
  let scopes = [];
  for (const [index, snapshots] of scans.entries()) {
    scopes = [snapshots].flat().map((snapshot) => readScope(snapshot));
    ledger = updateLedger(
      ledger,
      scopes,
      new Date(Number(NOW) - (scans.length - 1 - index) * 86_400_000).toISOString(),
    );
  }
  return { scopes, ledger };
}

/** Fixes the files, and checks that a second run would change nothing. With no estate, it lints. */
export async function fixOf(
  files: Record<string, unknown>,
  estate?,
  { paths = ["."], variableFiles, ...choice }: Record<string, unknown> = {},
) {
  const plan = (contents) =>
    planFixes(
      {
        files: memoryFiles(contents),
        load: (each) => loadBaseline(paths as string[], each, { variableFiles }),
        estate,
        now: NOW,
      },
      choice,
    );
  const { files: edited, fixed, refusals, snippets } = await plan(files);
  const bytes = Object.fromEntries(edited.map(({ path, after }) => [path, Buffer.from(after)]));
  if (edited.length > 0 && (await plan({ ...files, ...bytes })).files.length > 0)
    throw new Error("a second run edits again");
  return {
    edited,
    bytes,
    texts: Object.fromEntries(Object.entries(bytes).map(([path, content]) => [path, content.toString()])),
    fixed: fixed.map(({ result }) => result.check.id),
    snippets: snippets.flatMap(({ lines }) => lines),
    /** Why the findings of a check have no edit. */
    why: (check: string) =>
      refusals.flatMap(({ result, reason }) => (result.check.id === check ? [reason] : [])).join("\n"),
  };
}
