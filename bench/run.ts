// Prints each ratio beside its limit, and fails if one is past it. Words on the command line choose some of the cases.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { AWS_LISTS } from "../shared/model/service-lists/all.ts";
import { memoise } from "../shared/util/cache.ts";
import { startAwsServer } from "../test/support/aws-server.ts";
import { firstRoundReads } from "../test/support/first-round.ts";
import { initialBaseline, manyGateways } from "./baselines.ts";
import {
  type Files,
  largeFlows,
  manyEntries,
  manyInterfaces,
  manyRules,
  securityGroups,
  tangledNsg,
} from "./estates.ts";
import { manyFixes } from "./fixes.ts";
import { ONE_FIREWALL, storedHistory } from "./history.ts";
import { deployedSpokes, manySpokes } from "./hub.ts";
import { type Cost, compare, runNode, save } from "./measure.ts";
import { deployedFindings, gatherCost, publishCost } from "./publish.ts";

const SCAN = ["dist/cli/main.js", "scan", "--fail-on", "never"];
const root = mkdtempSync(join(tmpdir(), "driftwall-bench-"));

function saved(files: Files): { estate: string; scan: string[] } {
  const folder = save(mkdtempSync(join(root, "case-")), files);
  const estate = join(folder, "estate");
  const baseline = "driftwall.yaml" in files ? ["--baseline", join(folder, "driftwall.yaml")] : [];
  return { estate, scan: [...SCAN, "--snapshot", estate, ...baseline] };
}

function againstFloor(files: Files, floor = manyRules(1e5)): Promise<[Cost, Cost]> {
  return compare(saved(files).scan, ["bench/read-and-parse.mjs", saved(floor).estate]);
}

function tenfold(generate: (count: number) => Files, count: number): Promise<[Cost, Cost]> {
  return compare(saved(generate(count)).scan, saved(generate(count / 10)).scan);
}

function fixes(count: number): Promise<[Cost, Cost]> {
  const [mixed, safe] = [true, false].map((someRefused) => {
    const folder = save(mkdtempSync(join(root, "case-")), manyFixes(count, someRefused));
    return ["dist/cli/main.js", "fix", "--snapshot", join(folder, "estate"), "--baseline", join(folder, "code")];
  });
  return compare(mixed, safe);
}

const LIVE_SCAN = [...SCAN, "--aws", "--region", "us-east-1"];

function serveGroups(): ReturnType<typeof startAwsServer> {
  return startAwsServer({ regions: { "us-east-1": [{ SecurityGroups: securityGroups(0, 500) }] } });
}

async function withNoServiceLists(): Promise<[Cost, Cost]> {
  const server = await serveGroups();
  const switchedOff = [...LIVE_SCAN, "--exclude-kind", ...AWS_LISTS.map(({ kind }) => kind)];
  return compare(LIVE_SCAN, switchedOff, server.env).finally(server.close);
}

async function withInitialBaseline(source: "live" | "saved"): Promise<[Cost, Cost]> {
  const groups = { SecurityGroups: securityGroups(0, 2500) };
  const { estate, scan } = saved({ "estate/groups.json": groups });
  const baseline = [
    "--baseline",
    save(mkdtempSync(join(root, "case-")), { "driftwall.yaml": initialBaseline(estate) }),
  ];
  if (source === "saved") return compare([...scan, ...baseline], scan);
  const server = await startAwsServer({ regions: { "us-east-1": [groups] } });
  return compare([...LIVE_SCAN, ...baseline], LIVE_SCAN, server.env).finally(server.close);
}

async function live(): Promise<[Cost, Cost]> {
  const server = await serveGroups();
  const [scan, bare] = [LIVE_SCAN, ["bench/bare-sdk.mjs"]];
  const callsOf = async (program: string[]): Promise<string> => {
    server.reset();
    await runNode(program, server.env);
    return server.calls
      .map(({ call }) => call)
      .sort()
      .join();
  };
  try {
    const [ours, theirs] = [await callsOf(scan), await callsOf(bare)];
    if (ours !== theirs) throw new Error(`the bare script makes other calls than the scan:\n${theirs}\n${ours}`);
    return await compare(scan, bare, server.env);
  } finally {
    await server.close();
  }
}

function previewAgainstScan(files: Files): Promise<[Cost, Cost]> {
  const { scan } = saved(files);
  return compare(scan.with(1, "preview"), scan);
}

const deployed = memoise(async (spokes: number) => {
  const { documents, ...scopes } = await deployedSpokes(spokes);
  return { folder: save(mkdtempSync(join(root, "state-")), documents), ...scopes };
});

async function worker(role: "hub" | "spoke"): Promise<[Cost, Cost]> {
  const outfile = join(root, "worker.mjs");
  const js = 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url);';
  buildSync({
    entryPoints: ["bench/worker.ts"],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    loader: { ".wasm": "binary" },
    mainFields: ["module", "main"],
    banner: { js },
  });
  const [many, few] = [await deployed(500), await deployed(50)];
  return compare([outfile, many.folder, many[role]], [outfile, few.folder, few[role]]);
}

async function yearAgainstMonth(): Promise<[Cost, Cost]> {
  const query = async (months: number): Promise<string[]> => {
    const state = save(mkdtempSync(join(root, "history-")), await storedHistory(months));
    const args = [
      "dist/cli/main.js",
      "history",
      "--state",
      state,
      "--resource",
      ONE_FIREWALL,
      "--since",
      "2030-01-01",
      "--until",
      "2030-12-31",
      "--format",
      "json",
    ];
    const { events } = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
    if (events.length !== months) throw new Error(`the query found ${events.length} of ${months} events`);
    return args;
  };
  return compare(await query(12), await query(1));
}

const firstRound = memoise(deployedFindings);

async function deployedStep(step: "gather" | "publish", measure: typeof publishCost): Promise<[Cost, Cost]> {
  const costOf = async (findings: number): Promise<Cost> => measure((await firstRound(findings))[step], findings);
  return [await costOf(50_000), await costOf(5000)];
}

/** Counts are the same on every run, so each estate is scanned once. */
const storeReads = memoise(async (sharesList: boolean) => {
  const countsOf = async (accounts: number): Promise<object> => {
    const { reads, bytes } = await firstRoundReads(accounts, sharesList);
    return { reads, kilobytes: bytes / 1000 };
  };
  return [await countsOf(1000), await countsOf(100)];
});

const UNITS = { milliseconds: "ms", cpuMilliseconds: "ms of CPU", megabytes: "MB", reads: "reads", kilobytes: "KB" };
const FLOOR = "reading and parsing the 100,000 rules";
const TENTH = "a tenth of them";
const CASES = [
  { work: "--version", against: "node -e 0", limit: 2.5, run: () => compare([SCAN[0], "--version"], ["-e", "0"]) },
  {
    work: "100,000 rules in 5,000 groups",
    against: FLOOR,
    limit: 3,
    memory: 500,
    run: () => againstFloor(manyRules(1e5)),
  },
  {
    work: "100,000 rules in 10,000 groups",
    against: FLOOR,
    limit: 4,
    memory: 500,
    run: () => againstFloor(manyRules(1e5, 10), manyRules(1e5, 10)),
  },
  { work: "100,000 rules", against: TENTH, limit: 11, run: () => tenfold(manyRules, 1e5) },
  { work: "50,000 interfaces", against: TENTH, limit: 11, run: () => tenfold(manyInterfaces, 50_000) },
  { work: "flows between groups of 5,000 members", against: TENTH, limit: 11, run: () => tenfold(largeFlows, 50_000) },
  { work: "10,000 baseline entries", against: TENTH, limit: 11, run: () => tenfold(manyEntries, 10_000) },
  {
    work: "one NSG of 1,000 overlapping rules",
    against: FLOOR,
    limit: 4,
    run: () => againstFloor(tangledNsg("by some rules")),
  },
  { work: "one such NSG, exposed only in sum", against: FLOOR, run: () => againstFloor(tangledNsg("in sum")) },
  {
    work: "preview of 10,000 entries, of which 1,000 change",
    against: "a scan of the same",
    by: "cpuMilliseconds",
    limit: 2.5,
    run: () => previewAgainstScan(manyEntries(10_000)),
  },
  { work: "live scan of 500 groups", against: "bare SDK script", limit: 1.3, run: live },
  {
    work: "live scan of 2,500 groups with their baseline",
    against: "the same with none",
    by: "cpuMilliseconds",
    limit: 1.6,
    run: () => withInitialBaseline("live"),
  },
  {
    work: "saved replies of 2,500 groups with their baseline",
    against: "the same with none",
    by: "cpuMilliseconds",
    run: () => withInitialBaseline("saved"),
  },
  {
    work: "nat:egress* in every group of 300 accounts",
    against: TENTH,
    by: "cpuMilliseconds",
    limit: 11,
    run: () => tenfold(manyGateways, 300),
  },
  {
    work: "live scan of an account with no service lists",
    against: "those kinds switched off",
    limit: 1.15,
    run: withNoServiceLists,
  },
  {
    work: "500 accounts on one transit gateway",
    against: TENTH,
    by: "cpuMilliseconds",
    limit: 11,
    run: () => tenfold(manySpokes, 500),
  },
  {
    work: "fix of 200 findings, one in five refused",
    against: "200 safe ones",
    by: "cpuMilliseconds",
    limit: 3,
    run: () => fixes(200),
  },
  { work: "one firewall in a year's history of 1,000 scopes", against: "a month's", limit: 2, run: yearAgainstMonth },
  ...(["hub", "spoke"] as const).map((role) => ({
    work: `a ${role}'s worker among 500 spokes`,
    against: TENTH,
    by: "megabytes",
    limit: 1.2,
    run: () => worker(role),
  })),
  {
    work: "gather with 50,000 new findings",
    against: TENTH,
    by: "megabytes",
    memory: 768,
    run: () => deployedStep("gather", gatherCost),
  },
  {
    work: "publish with 50,000 findings",
    against: TENTH,
    by: "megabytes",
    memory: 512,
    run: () => deployedStep("publish", publishCost),
  },
  ...[false, true].flatMap((sharesList) =>
    ["reads", "kilobytes"].map((by) => ({
      work: `the store's ${by} in a first round of 1,000 accounts${sharesList ? " that share a prefix list" : ""}`,
      against: TENTH,
      by,
      limit: 12,
      run: () => storeReads(sharesList),
    })),
  ),
];

const words = process.argv.slice(2);
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}\n`);
console.log("| Work | Against | Measured | Ratio | Limit | Peak memory |\n| --- | --- | --- | --- | --- | --- |");
try {
  for (const { work, against, by = "milliseconds", limit, memory = Number.POSITIVE_INFINITY, run } of CASES) {
    if (!words.every((word) => work.includes(word))) continue;
    const [ours, base] = await run();
    const ratio = ours[by] / base[by];
    const over = (limit !== undefined && ratio > limit) || ours.megabytes > memory;
    if (over) process.exitCode = 1;
    const times = `${ours[by].toFixed(0)} / ${base[by].toFixed(0)} ${UNITS[by]}`;
    const peak = ours.megabytes === undefined ? "" : `${ours.megabytes.toFixed(0)} MB`;
    const cells = [work, against, times, ratio.toFixed(2), limit ?? "none", peak];
    console.log(`| ${cells.join(" | ")} |${over ? " OVER" : ""}`);
  }
} finally {
  rmSync(root, { recursive: true, force: true });
}
