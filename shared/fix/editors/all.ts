// Finds the ways in which a wish can be written into the files.

import { posix } from "node:path";
import type { Context } from "../../analysis/context.ts";
import { memoise } from "../../util/cache.ts";
import { present, uniqueBy } from "../../util/collections.ts";
import { formatPlace, type Place } from "../../util/errors.ts";
import type { Change, Reason, Swap, Wish } from "../wish.ts";
import type { Reading, Workspace } from "../workspace.ts";
import { realigned } from "./alignment.ts";
import { swapInTemplate } from "./cloudformation.ts";
import type { Bench, Ways } from "./editor.ts";
import { adoptInBaseline, swapInBaseline } from "./native.ts";
import { preserveInService, swapInService } from "./service.ts";
import { swapInTalos } from "./talos.ts";
import { swapInTerraform } from "./terraform.ts";
import { pairIn, YamlFile } from "./yaml-file.ts";

export interface Draft {
  readonly wish: Wish;
  readonly ways: Ways;
  readonly generatedBy: Place["generatedBy"];
}

const TERRAFORM = /\.(tf|tofu|tfvars)(\.json)?$/;
const HCL = /\.(tf|tofu|tfvars)$/;
const DOWNLOADED = /(^|\/)\.(terraform|terragrunt-cache)\//;

function placeOf(change: Change): Place | undefined {
  if (change.kind === "swap") return change.rule.place;
  return change.kind === "adopt" ? change.entry.place : change.service.place;
}

function toolBehind(place: Place | undefined): Place["generatedBy"] {
  return place?.generatedBy ?? (place?.file.endsWith("cdk.tf.json") ? "CDK" : undefined);
}

async function swapWays(swap: Swap, file: string, bench: Bench): Promise<Ways | Reason> {
  if (TERRAFORM.test(file)) return swapInTerraform(swap, bench);
  if (swap.subject.firewall.kind === "host-firewall") return swapInTalos(swap, bench);
  const has = (...keys: string[]): boolean => bench.yaml(file).roots.some((root) => pairIn(root, ...keys));
  if (has("terraform_version", "format_version")) return `${file} is Terraform's state or plan, and not its source`;
  if (bench.reading.baseline.services.some(({ id }) => id === swap.source)) return swapInService(swap, bench);
  return has("firewalls") ? swapInBaseline(swap, bench) : swapInTemplate(swap, bench);
}

async function waysFor(change: Change, file: string, bench: Bench): Promise<Ways | Reason> {
  if (change.kind === "swap") return swapWays(change, file, bench);
  return change.kind === "adopt" ? adoptInBaseline(change, bench) : preserveInService(change, bench);
}

export function drafterFor(
  workspace: Workspace,
  reading: Reading,
  context: Context,
): (wish: Wish) => Promise<Draft | Reason> {
  const bench = { reading, context, yaml: memoise((path: string) => new YamlFile(path, reading.text(path))) };
  const canEdit = async (file: string): Promise<boolean> =>
    !DOWNLOADED.test(file) &&
    reading.contents.has(posix.normalize(file)) &&
    ((await workspace.canEdit?.(file)) ?? true);

  async function usableWays(change: Change): Promise<Ways | Reason> {
    const place = placeOf(change);
    if (!place) return "no file declares the rule";
    const ways = await waysFor(change, place.file, bench);
    if (typeof ways === "string") return ways;
    if (ways.length === 0 && change.kind === "swap" && !change.sources)
      return "the code declares no one gateway to refer to, and only a scan can tell its addresses";
    if (ways.length === 0) return `what is written at ${formatPlace(place)} has no form that a small edit can change`;
    const allowed = await Promise.all(ways.map((edits) => Promise.all(edits.map(({ file }) => canEdit(file)))));
    const usable = ways.filter((_, index) => allowed[index]?.every(Boolean));
    return usable.length > 0 ? usable : `${ways[0]?.[0]?.file} is downloaded, or is not in the repository`;
  }

  return async (wish) => {
    const each: Ways[] = [];
    for (const change of wish.changes) {
      const ways = await usableWays(change);
      if (typeof ways === "string") return ways;
      each.push(ways);
    }
    // The changes of one finding are nearly always alike, so they fall back in step and not in every combination.
    const ways = Array.from({ length: Math.max(...each.map(({ length }) => length)) }, (_, turn) =>
      each.flatMap((own) => own[turn] ?? own.at(-1) ?? []),
    );
    return {
      wish,
      ways: uniqueBy(ways, (edits) => JSON.stringify(edits)),
      generatedBy: present(wish.changes.map((change) => toolBehind(placeOf(change))))[0],
    };
  };
}

/** Keeps a file as its formatter would have it. */
export function tidied(path: string, before: string, after: string): string {
  return HCL.test(path) ? realigned(before, after) : after;
}
