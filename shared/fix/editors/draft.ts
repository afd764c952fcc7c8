// Drafts the alternative edits that could meet a goal, using the editor for each file's format.

import { posix } from "node:path";
import { isBicepFile, parseArmFile } from "../../baseline/formats/arm/recognise.ts";
import { memoise } from "../../util/cache.ts";
import { present, uniqueBy } from "../../util/collections.ts";
import { formatPlace, type Place } from "../../util/errors.ts";
import type { CodeChange, FixGoal, Reason } from "../goal.ts";
import type { BaselineFiles, Workspace } from "../workspace.ts";
import { replaceInTemplate } from "./cloudformation.ts";
import { adoptInBaseline, replaceInBaseline } from "./driftwall-yaml.ts";
import type { EditAlternatives, EditorContext } from "./editor.ts";
import { realign } from "./hcl-alignment.ts";
import { DOWNLOADED, HCL_PATH } from "./hcl-file.ts";
import { preserveInService, replaceInService } from "./kubernetes.ts";
import { replaceInTalos } from "./talos.ts";
import { replaceInTerraform } from "./terraform.ts";
import { findPair, YamlFile } from "./yaml-file.ts";

/** The ways to meet one goal. None is proven yet. */
export interface GoalEdits {
  readonly goal: FixGoal;
  readonly alternatives: EditAlternatives;
  readonly generatedBy: Place["generatedBy"];
}

const TERRAFORM = /\.(tf|tofu|tfvars|hcl)(\.json)?$/;

function placeOf(change: CodeChange): Place | undefined {
  if (change.kind === "replace") return change.rule.place;
  return change.kind === "adopt" ? change.entry.place : change.service.place;
}

function findGenerator(place: Place | undefined): Place["generatedBy"] {
  return place?.generatedBy ?? (place?.file.endsWith("cdk.tf.json") ? "CDK" : undefined);
}

async function draftIn(place: Place, change: CodeChange, editor: EditorContext): Promise<EditAlternatives | Reason> {
  const { file } = place;
  if (isBicepFile(file) || (/\.json$/i.test(file) && parseArmFile(editor.loaded.text(file), file)))
    return `${file} is Bicep or an ARM template, which fix does not edit`;
  if (change.kind === "adopt") return adoptInBaseline(change, editor);
  if (change.kind === "preserve") return preserveInService(change, editor);
  if (TERRAFORM.test(file)) return replaceInTerraform(change, place, editor);
  if (change.fw.firewall.kind === "host-firewall") return replaceInTalos(change, editor);
  const has = (...keys: string[]): boolean => editor.yaml(file).roots.some((root) => findPair(root, ...keys));
  if (has("terraform_version", "format_version")) return `${file} is Terraform's state or plan, and not its source`;
  if (editor.loaded.baseline.services.some(({ id }) => id === change.source)) return replaceInService(change, editor);
  return has("firewalls") ? replaceInBaseline(change, editor) : replaceInTemplate(change, editor);
}

export function createEditFinder(
  workspace: Workspace,
  loaded: BaselineFiles,
): (goal: FixGoal) => Promise<GoalEdits | Reason> {
  const editor = {
    loaded,
    scopes: workspace.estate?.scopes ?? [],
    yaml: memoise((path: string) => new YamlFile(path, loaded.text(path))),
  };
  const canEdit = async (file: string): Promise<boolean> =>
    !DOWNLOADED.test(file) && loaded.contents.has(posix.normalize(file)) && ((await workspace.canEdit?.(file)) ?? true);

  async function draftEditable(change: CodeChange): Promise<EditAlternatives | Reason> {
    const place = placeOf(change);
    if (!place) return "no file declares the rule";
    const alternatives = await draftIn(place, change, editor);
    if (typeof alternatives === "string") return alternatives;
    if (alternatives.length === 0 && change.kind === "replace" && !change.sources)
      return "the code declares no one gateway to refer to, and only a scan can tell its addresses";
    if (alternatives.length === 0)
      return `what is written at ${formatPlace(place)} has no form that a small edit can change`;
    const allowed = await Promise.all(alternatives.map((edits) => Promise.all(edits.map(({ file }) => canEdit(file)))));
    const usable = alternatives.filter((_, index) => allowed[index]?.every(Boolean));
    return usable.length > 0 ? usable : `${alternatives[0]?.[0]?.file} is downloaded, or is not in the repository`;
  }

  return async (goal) => {
    const each: EditAlternatives[] = [];
    for (const change of goal.changes) {
      const alternatives = await draftEditable(change);
      if (typeof alternatives === "string") return alternatives;
      each.push(alternatives);
    }
    // The changes of one finding are nearly always alike, so they fall back in step and not in every combination.
    const alternatives = Array.from({ length: Math.max(...each.map(({ length }) => length)) }, (_, turn) =>
      each.flatMap((own) => own[turn] ?? own.at(-1) ?? []),
    );
    return {
      goal,
      alternatives: uniqueBy(alternatives, (edits) => JSON.stringify(edits)),
      generatedBy: present(goal.changes.map((change) => findGenerator(placeOf(change))))[0],
    };
  };
}

/** Keeps a file as its formatter would have it. */
export function reformat(path: string, before: string, after: string): string {
  return HCL_PATH.test(path) ? realign(before, after) : after;
}
