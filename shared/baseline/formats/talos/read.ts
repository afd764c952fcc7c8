import type { Document } from "../../../input/document.ts";
import { groupBy, isRecord } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import type { BaselineFormat, BaselineSource } from "../../model/format.ts";
import type { RuleDocument, TalosFile } from "../../model/talos.ts";
import { readDefaultAction, readRuleDocument } from "./documents.ts";
import { asMergePatches, isJsonPatch } from "./json-patch.ts";
import { readSettings } from "./settings.ts";
import { field, kindOf, lowerText, oneOf, placeOf, refuse } from "./values.ts";

const RULE = "networkruleconfig";
const DEFAULT_ACTION = "networkdefaultactionconfig";
const MAIN_KEYS = ["version", "debug", "persist", "machine", "cluster"];

function has(document: Document, ...keys: string[]): boolean {
  return field(document, ...keys).value !== undefined;
}

function isVersioned(document: Document): boolean {
  return lowerText(field(document, "version")) === "v1alpha1";
}

/** The kind that a document's fields belong to, if they are a firewall's. */
function inferKind(document: Document): string | undefined {
  if (has(document, "portSelector")) return "NetworkRuleConfig";
  const isAction = ["accept", "block"].includes(lowerText(field(document, "ingress")) ?? "");
  return isAction ? "NetworkDefaultActionConfig" : undefined;
}

/** Talos refuses a wrong `kind` too, and skipping the document would check a firewall with a part missing. */
function refuseWrongKind(document: Document): void {
  const meant = inferKind(document);
  if (meant && ![RULE, DEFAULT_ACTION].includes(kindOf(document) ?? "")) refuse(field(document, "kind"), "kind", meant);
}

function isTalos(document: Document): boolean {
  if (isJsonPatch(document)) return true;
  if (inferKind(document) && has(document, "apiVersion") && !has(document, "metadata")) return true;
  const kind = kindOf(document);
  // Kubernetes puts a group before its own alpha versions.
  if (kind) return [RULE, DEFAULT_ACTION].includes(kind) || lowerText(field(document, "apiVersion")) === "v1alpha1";
  if (!isRecord(document.value) || !(has(document, "machine") || has(document, "cluster"))) return false;
  return isVersioned(document) || Object.keys(document.value).every((key) => MAIN_KEYS.includes(key.toLowerCase()));
}

function isConfig(document: Document): boolean {
  const isWhole = has(document, "machine", "type") || (has(document, "machine") && has(document, "cluster"));
  return isVersioned(document) && isWhole;
}

function refuseDuplicateNames(rules: readonly RuleDocument[]): void {
  const kept = rules.filter(({ deleted }) => !deleted);
  for (const [, second] of groupBy(kept, ({ name }) => name).values()) {
    if (second) throw new InputError("an earlier NetworkRuleConfig of this file has the same name", second.place);
  }
}

function readTalosFile(file: string, documents: readonly Document[], { path, variables }: BaselineSource): TalosFile {
  documents.forEach(refuseWrongKind);
  for (const document of documents) {
    oneOf(field(document, "$patch"), "$patch", ["delete"]);
    if (!kindOf(document)) oneOf(field(document, "version"), "version", ["v1alpha1"]);
  }
  const ofKind = (kind: string): Document[] => documents.filter((document) => kindOf(document) === kind);
  const rules = ofKind(RULE).map((document) => readRuleDocument(document, variables));
  refuseDuplicateNames(rules);
  const [defaultAction, second] = ofKind(DEFAULT_ACTION).map((document) => readDefaultAction(document, variables));
  if (second && second.ingress !== defaultAction?.ingress)
    throw new InputError("this file has two NetworkDefaultActionConfig documents that disagree", second.place);
  const settings = documents.flatMap((each) => (isJsonPatch(each) ? asMergePatches(each) : each)).map(readSettings);
  const variablesKey = Object.keys(variables).length > 0 ? JSON.stringify(variables) : undefined;
  return { file, source: path, variablesKey, isConfig: documents.some(isConfig), settings, defaultAction, rules };
}

export const talos: BaselineFormat = {
  recognises: isTalos,
  read(documents, source) {
    const byFile = groupBy(documents, (document) => placeOf(document).file);
    return [{ hosts: [...byFile].map(([file, own]) => readTalosFile(file, own, source)) }];
  },
};
