// Runs the core as the command does, without a process.
import { loadBaseline } from "../../shared/baseline/load.ts";
import { partPhrases } from "../../shared/model/describe/phrases.ts";
import type { Finding, Report } from "../../shared/model/report.ts";
import { lint, scan } from "../../shared/scan.ts";
import { memoryFiles } from "./memory.ts";

export const NOW = new Date("2030-03-01T12:00:00Z");

/** The sections of a driftwall.yaml as text, or several files by name, each of which is then a baseline path. */
export function baselineOf(baseline: string | Record<string, unknown> = {}) {
  const files = typeof baseline === "string" ? { "driftwall.yaml": `version: 1\n${baseline}` } : baseline;
  return loadBaseline(Object.keys(files), memoryFiles(files));
}

export async function scanOf(snapshots, baseline?: string | Record<string, unknown>, options = {}) {
  return scan({ snapshots: [snapshots].flat(), baseline: await baselineOf(baseline), now: NOW, ...options });
}

export async function lintOf(baseline: string | Record<string, unknown>) {
  return lint(await baselineOf(baseline), NOW);
}

/** The findings of the checks whose ids start with one of the prefixes. */
export function findingsOf(report: Report, ...prefixes: string[]) {
  return report.findings.filter(({ check }) => prefixes.some((prefix) => check.startsWith(prefix)));
}

/** Such as `["TCP 22 from 0.0.0.0/0"]`. */
export function trafficIn(findings: readonly Pick<Finding, "traffic">[]) {
  return findings.flatMap(({ traffic }) => partPhrases(traffic));
}
