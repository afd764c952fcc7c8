// The statements of an IAM policy in Terraform, whether it is JSON text or an `aws_iam_policy_document`.
import type { Unresolved } from "../../../model/rule.ts";
import { groupBy } from "../../../util/collections.ts";
import { unresolvedValue } from "../../model/unknown.ts";
import { isPending } from "../../values/pending.ts";
import { itemsOf, scalarOf, whyNoText } from "../../values/text.ts";
import { list, NULL, object, string, type Value, valueAt } from "../../values/value.ts";
import type { Instance, Settings } from "../deployment.ts";
import type { InstanceFinder } from "../finder.ts";
import { decodeJson } from "./json-text.ts";
import { POLICY_DOCUMENT } from "./kinds.ts";

export interface Statements {
  /** In the form of a policy's JSON. */
  readonly statements: readonly Value[];
  /** Why the policy may have other statements, or lack some of these. */
  readonly unresolved?: Unresolved;
}

const MAX_DEPTH = 8;

const LISTS = { actions: "Action", not_actions: "NotAction", resources: "Resource", not_resources: "NotResource" };
const PRINCIPALS = { principals: "Principal", not_principals: "NotPrincipal" };

export function fieldOf(value: Value, key: string): Value {
  return (value.kind === "object" && valueAt(value, key)) || NULL;
}

function toConditions(conditions: readonly Settings[]): Value {
  const byKey = (same: readonly Settings[]): Value =>
    object(
      [...groupBy(same, (each) => scalarOf(each.get("variable")) ?? "")].map(([key, all]) => [
        key,
        list(all.flatMap((each) => itemsOf(each.get("values")))),
      ]),
    );
  return object(
    [...groupBy(conditions, (each) => scalarOf(each.get("test")) ?? "")].map(([test, same]) => [test, byKey(same)]),
  );
}

function toStatement(block: Settings): Value {
  const lists = Object.entries(LISTS).map(([name, key]) => [key, itemsOf(block.get(name))] as const);
  const principals = Object.entries(PRINCIPALS).map(
    ([name, key]) => [key, block.blocks(name).flatMap((each) => itemsOf(each.get("identifiers")))] as const,
  );
  return object([
    ["Sid", block.get("sid")],
    ["Effect", itemsOf(block.get("effect"))[0] ?? string("Allow")],
    ["Condition", toConditions(block.blocks("condition"))],
    ...lists.flatMap(([key, items]) => (items.length > 0 ? [[key, list(items)] as const] : [])),
    ...principals.flatMap(([key, items]) => (items.length > 0 ? [[key, object([["AWS", list(items)]])] as const] : [])),
  ]);
}

function whyUnresolved(statement: Settings): Unresolved | undefined {
  const conditions = statement.blocks("condition");
  const uncertain = [statement, ...conditions].find((each) => each.uncertain)?.uncertain;
  const key = conditions.flatMap((each) => [each.get("test"), each.get("variable")]).find(isPending);
  return uncertain ? unresolvedValue(uncertain) : key && whyNoText(key);
}

/** A later statement replaces an earlier one with the same `Sid`. */
function merged(parts: readonly Statements[]): Statements {
  const all = parts.flatMap(({ statements }) => statements);
  const bySid = new Map(all.map((each, at) => [scalarOf(fieldOf(each, "Sid")) ?? at, each]));
  return { statements: [...bySid.values()], unresolved: parts.find(({ unresolved }) => unresolved)?.unresolved };
}

function fromDocument(document: Instance, finder: InstanceFinder, depth: number): Statements {
  const others = (...names: string[]): Statements[] =>
    names.flatMap((name) => itemsOf(document.get(name))).map((each) => readStatements(each, finder, depth + 1));
  return merged([
    ...others("source_json", "source_policy_documents"),
    ...document
      .blocks("statement")
      .map((block) => ({ statements: [toStatement(block)], unresolved: whyUnresolved(block) })),
    ...others("override_policy_documents", "override_json"),
  ]);
}

export function readStatements(policy: Value, finder: InstanceFinder, depth = 0): Statements {
  // A heredoc that holds nothing but the reference adds a line break to it.
  const parts = policy.kind === "template" ? policy.parts.flatMap(itemsOf) : [];
  const [only = policy] = parts.length === 1 ? parts : [];
  const document = only.kind === "reference" && depth < MAX_DEPTH && finder.resolve(only, [POLICY_DOCUMENT]);
  if (document) return fromDocument(document, finder, depth);
  const json = decodeJson(only);
  if (json?.kind !== "object")
    return { statements: [], unresolved: isPending(only) ? whyNoText(only) : { reason: "it is not a policy in JSON" } };
  const all = itemsOf(fieldOf(json, "Statement"));
  const tests = all.map((each) => fieldOf(each, "Condition"));
  const keys = tests.flatMap((each) => (each.kind === "object" ? each.keys.map((key) => fieldOf(each, key)) : []));
  const hidden = [...all, ...tests, ...keys]
    .map((each) => (each.kind === "object" && each.rest) || each)
    .find(isPending);
  return { statements: all.filter(({ kind }) => kind === "object"), unresolved: hidden && whyNoText(hidden) };
}
