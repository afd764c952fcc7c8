import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import { openStateStore } from "../../../adapters/state/open.ts";
import { readDocument, StateError, updateDocument } from "../../../shared/util/versioned-document.ts";
import { describeStateContract, names } from "./contract.ts";

const scratch = mkdtempSync(join(tmpdir(), "driftwall-state-"));
afterAll(() => rmSync(scratch, { recursive: true }));
const freshFolder = () => join(mkdtempSync(join(scratch, "store-")), "not", "made yet");
const add = (store, entry) => updateDocument(store, names, (all) => [...all, entry]);

function startWriter(...args) {
  const script = fileURLToPath(new URL("writer.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import", "tsx", script, ...args], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, exit: once(child, "exit") };
}

describeStateContract("a folder", freshFolder);

it("loses no entry between processes, and leaves only the document", async () => {
  const folder = freshFolder();
  const exits = await Promise.all("abcd".split("").map((name) => startWriter(folder, name, "25").exit));
  expect(exits.map(([status]) => status)).toEqual([0, 0, 0, 0]);
  const entries = await readDocument(await openStateStore(folder), names);
  expect([entries.length, new Set(entries).size]).toEqual([100, 100]);
  expect(readdirSync(folder)).toEqual(["names.json"]);
});

it.each(["writing", "publishing"])("keeps the old state whole when a writer is killed while %s", async (step) => {
  const store = await openStateStore(freshFolder());
  await add(store, "old");
  expect(await startWriter(store.location, "lost", "1", "SIGKILL", step).exit).toEqual([null, "SIGKILL"]);
  expect(await readDocument(store, names)).toEqual(["old"]);
  expect(await add(store, "new")).toEqual(["old", "new"]);
});

it("does not let a paused writer overwrite the one that broke its lock", async () => {
  const store = await openStateStore(freshFolder());
  const { child, exit } = startWriter(store.location, "slow", "1", "SIGSTOP", "publishing");
  await once(child.stdout, "data");
  await add(store, "quick");
  child.kill("SIGCONT");
  await exit;
  expect(await readDocument(store, names)).toEqual(["quick", "slow0"]);
});

it("clears away old drafts, and leaves those that may be in use", async () => {
  const folder = freshFolder();
  for (const age of ["old", "young"]) mkdirSync(join(folder, `names.json.draft-${age}`), { recursive: true });
  utimesSync(join(folder, "names.json.draft-old"), 0, 0);
  await add(await openStateStore(folder), "a");
  expect(readdirSync(folder).toSorted()).toEqual(["names.json", "names.json.draft-young"]);
});

it("writes when its clock is hours ahead of the file system's, and leaves another writer's draft", async () => {
  const folder = freshFolder();
  mkdirSync(join(folder, "names.json.draft-other"), { recursive: true });
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 5 * 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  await add(await openStateStore(folder), "a");
  expect(readdirSync(folder).toSorted()).toEqual(["names.json", "names.json.draft-other"]);
});

it("does not take an unreadable document for a first run", async () => {
  const folder = freshFolder();
  mkdirSync(join(folder, "names.json"), { recursive: true });
  await expect(readDocument(await openStateStore(folder), names)).rejects.toThrow(StateError);
});
