import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { Code } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { BaselineNeeds } from "../shared/fanout/settings.ts";
import { InputError } from "../shared/util/errors.ts";

/** Searches upwards, as this file lies at one depth in the source and at another in the published package. */
function findBundles(folder = dirname(fileURLToPath(import.meta.url))): string {
  if (!existsSync(join(folder, "package.json")) && dirname(folder) !== folder) return findBundles(dirname(folder));
  const bundles = join(folder, "dist/functions/aws");
  if (!existsSync(bundles)) throw new InputError("the Lambda bundles are missing: run npm run build");
  return bundles;
}

function packBaseline(
  bundles: string,
  baselines: readonly string[],
  allowed: readonly string[],
  out: string,
): BaselineNeeds {
  // Relative, so that the same files give the same asset and the same findings on any machine.
  const paths = baselines.map((path) => relative(".", path).replaceAll(sep, "/") || ".");
  const flags = allowed.map((path) => `--allow-path=${path}`);
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [join(bundles, "pack.mjs"), out, ...flags, "--", ...paths],
    {
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    },
  );
  if (status !== 0) throw new InputError(`the baseline cannot be used: ${stderr.trim()}`);
  return JSON.parse(stdout);
}

/** The bundled handlers, with the baseline checked and packed beside them. */
export function functionCode(
  scope: Construct,
  baselines: readonly string[],
  allowed: readonly string[] = [],
): { code: Code; needs: BaselineNeeds } {
  const bundles = findBundles();
  const folder = mkdtempSync(join(tmpdir(), "driftwall-code-"));
  try {
    const needs = packBaseline(bundles, baselines, allowed, join(folder, "baseline.json"));
    cpSync(bundles, folder, { recursive: true });
    const code = Code.fromAsset(folder);
    // Stages the asset now, while the folder is there.
    code.bind(scope);
    return { code, needs };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
