// Builders for Terraform source, and runs that also prove that its export means the same.
import { expect } from "vitest";
import { exportBaseline } from "../../../../shared/baseline/export.ts";
import { loadBaseline, loadSources } from "../../../../shared/baseline/load.ts";
import { partPhrases } from "../../../../shared/model/describe/phrases.ts";
import { lint, scan } from "../../../../shared/scan.ts";
import { aGroup, awsSnapshot, groups } from "../../../support/aws.ts";
import { memoryFiles } from "../../../support/memory.ts";
import { NOW } from "../../../support/scan.ts";

export const block = (head: string, ...lines: string[]) => `${head} {\n${lines.join("\n")}\n}\n`;

export const resource = (address: string, ...lines: string[]) =>
  block(`resource "${address.replace(".", '" "')}"`, ...lines);

export const data = (address: string, ...lines: string[]) => block(`data "${address.replace(".", '" "')}"`, ...lines);

export const tcp = (port) => `protocol = "tcp"\nfrom_port = ${port}\nto_port = ${port}`;

export const ingress = (port, sources: string) => block("ingress", tcp(port), sources);

export const group = (name: string, ...lines: string[]) =>
  resource(`aws_security_group.${name}`, `name = "${name}"`, ...lines);

/** As Terraform leaves a group: with no egress. */
export const live = (name: string, rules: object[] = [], overrides = {}) =>
  aGroup(name, rules, { IpPermissionsEgress: [], ...overrides });

export const estate = (...all: object[]) => awsSnapshot([groups(...all)]);

/** Such as `drift-added api: TCP 22 from 10.0.0.0/8`. */
export function brief({ findings }) {
  return findings
    .filter(({ check }) => check !== "firewall-unmanaged")
    .map(({ check, resource: { name }, traffic }) => [`${check} ${name}`, ...partPhrases(traffic)].join(": "))
    .sort();
}

type Code = string | Record<string, unknown>;

function filesIn(code: Code) {
  return memoryFiles(typeof code === "string" ? { "main.tf": code } : code);
}

export function load(code: Code, { paths = ["."], ...options } = {}) {
  return loadBaseline(paths, filesIn(code), options);
}

export async function exportOf(code: Code, { paths = ["."], ...options } = {}) {
  return exportBaseline(await loadSources(paths, filesIn(code), options));
}

/** Scans the snapshots or, with none, lints. */
export async function reportOf(code: Code, snapshots?, options = {}) {
  const run = async (baseline) =>
    snapshots ? scan({ snapshots: [snapshots].flat(), baseline, now: NOW }) : lint(baseline, NOW);
  const report = await run(await load(code, options));
  const exported = await exportOf(code, options);
  expect(brief(await run(await load({ "exported.yaml": exported }))), exported).toEqual(brief(report));
  return report;
}

export async function found(code: Code, snapshots?, options = {}) {
  return brief(await reportOf(code, snapshots, options));
}

/** A raw state, from attributes by address. */
export function aState(resources: Record<string, object>, more = {}) {
  const rows = Object.entries(resources).map(([address, { sensitive = [], ...attributes }]) => {
    const [, module, isData, type, name] = /^(?:(module\.\w+)\.)?(data\.)?(\w+)\.(\w+)$/.exec(address);
    const sensitive_attributes = sensitive.map((value) => [{ type: "get_attr", value }]);
    return { module, mode: isData ? "data" : "managed", type, name, instances: [{ attributes, sensitive_attributes }] };
  });
  return { version: 4, terraform_version: "1.9.0", serial: 1, lineage: "test", resources: rows, ...more };
}
