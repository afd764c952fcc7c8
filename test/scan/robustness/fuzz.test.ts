// Each sample opens a port to the Internet. However it is damaged, the outcome is a report or a clear refusal.
import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { loadBaseline } from "../../../shared/baseline/load.ts";
import { sarifReport } from "../../../shared/report/formats/sarif.ts";
import { htmlReport } from "../../../shared/report/html/page.ts";
import { textReport } from "../../../shared/report/text.ts";
import { lint, scan } from "../../../shared/scan.ts";
import { loadSnapshots } from "../../../shared/snapshot/load.ts";
import { InputError } from "../../../shared/util/errors.ts";
import { memoryFiles } from "../../support/memory.ts";
import { NOW } from "../../support/scan.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 150);
const SNAPSHOTS = ["groups.json", "nsgs.json", "powershell-groups.json", "powershell-nsgs.json"];

const textsIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.includes("."))
    .map((name) => ({ name, text: readFileSync(`${folder}/${name}`, "utf8") }));

const SAMPLES = textsIn("test/scan/robustness/samples");

async function outcomeOf(contents: Record<string, unknown>, paths: { snapshot?: string; baseline?: string }) {
  try {
    const files = memoryFiles(contents);
    const baseline = await loadBaseline(paths.baseline ? [paths.baseline] : [], files);
    const saved = paths.snapshot === undefined ? undefined : await loadSnapshots([paths.snapshot], files);
    const report = saved ? await scan({ snapshots: saved.snapshots, baseline, now: NOW }) : lint(baseline, NOW);
    for (const format of [textReport, htmlReport, (each) => sarifReport(each, { root: "/" })]) format(report);
    // Any state gets the notice about refreshes, damaged or not.
    const notices = [...baseline.notices, ...(saved?.notices ?? [])].filter((notice) => !/refresh/i.test(notice));
    const told = report.findings.length + notices.length;
    return told > 0 || report.scopes.some(({ status }) => status !== "complete") ? "reported" : "clean";
  } catch (error) {
    if (error instanceof InputError && error.place) return "refused";
    throw error;
  }
}

const outcomeOfSample = (name: string, content: unknown) =>
  outcomeOf({ [name]: content }, SNAPSHOTS.includes(name) ? { snapshot: name } : { baseline: name });

const SPLINTERS = [
  ..."\"'{}[]():,=.*&!%#\\-0\n\t\0\u202e\ud800".split(""),
  "${",
  "<<",
  "null",
  "1e999",
  "__proto__",
  "9".repeat(30),
];

/** Stretches are cut out, repeated or replaced. */
function damaged(text: string) {
  const edit = fc.tuple(fc.noBias(fc.nat(text.length)), fc.nat(12), fc.constantFrom("", "twice", ...SPLINTERS));
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) =>
    edits.reduce((left, [start, length, put]) => {
      const middle = put === "twice" ? left.slice(start, start + length).repeat(2) : put;
      return left.slice(0, start) + middle + left.slice(start + length);
    }, text),
  );
}

function pathsIn(value: unknown): string[][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((rest) => [key, ...rest])]);
}

function replaced(value, [key, ...rest]: string[], junk: unknown) {
  if (key === undefined) return junk;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: replaced(value[key], rest, junk) });
}

const NONSENSE = ["?!", [["?!"]], 1e99];
const ODDITIES = [...NONSENSE, null, true, "", -1, 0.5, [], [null], {}, { toString: 1 }, "constructor", "__proto__"];

describe.each(SAMPLES)("$name", ({ name, text }) => {
  it("is reported as it is", async () => {
    expect(await outcomeOfSample(name, text)).toBe("reported");
  });

  it("survives damage to its text", async () => {
    const property = fc.asyncProperty(damaged(text), async (mutant) => {
      await expect(outcomeOfSample(name, mutant)).resolves.toBeDefined();
    });
    await fc.assert(property, { seed: 1, numRuns: RUNS });
  });

  if (name.endsWith(".tf")) return;
  const value = parse(text);

  it("survives an odd value in any place, and nonsense never passes for clean", async () => {
    const faults: string[] = [];
    for (const path of pathsIn(value)) {
      for (const junk of ODDITIES) {
        const outcome = await outcomeOfSample(name, replaced(value, path, junk)).catch(String);
        const allowed = ["refused", "reported", ...(NONSENSE.includes(junk) ? [] : ["clean"])];
        if (!allowed.includes(outcome)) faults.push(`${path.join(".")} = ${JSON.stringify(junk)}: ${outcome}`);
      }
    }
    expect(faults).toEqual([]);
  });

  if (!text.startsWith("{")) return;

  if (SNAPSHOTS.includes(name))
    it("is refused when its sources are under keys that are not known", async () => {
      const renamed = text.replace(/"(Ip(v4)?Ranges|UserIdGroupPairs|sourceAddressPrefix)"/gi, '"Other$1"');
      expect(await outcomeOfSample(name, renamed)).toBe("refused");
    });

  it("is refused wherever it is cut short", async () => {
    for (let length = 0; length < text.trimEnd().length; length += 7) {
      expect(await outcomeOfSample(name, text.slice(0, length)), `after ${length}`).toBe("refused");
    }
  });
});

it("survives an odd value anywhere in the example estate", async () => {
  const scanned = textsIn("examples").filter(({ name }) => !name.startsWith("change"));
  const estate = Object.fromEntries(scanned.map(({ name, text }) => [name, parse(text)]));
  const mutant = fc.noBias(fc.tuple(fc.constantFrom(...pathsIn(estate)), fc.constantFrom(...ODDITIES)));
  const property = fc.asyncProperty(mutant, async ([path, junk]) => {
    const outcome = await outcomeOf(replaced(estate, path, junk), { snapshot: "estate", baseline: "driftwall.yaml" });
    expect(outcome).not.toBe("clean");
  });
  await fc.assert(property, { seed: 1, numRuns: RUNS, endOnFailure: true });
});
