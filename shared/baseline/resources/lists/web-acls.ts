// How the web ACLs and rule groups in the same code use each IP set.
import type * as z from "zod";
import { ruleGroupSchema, webAclSchema } from "../../../model/service-lists/waf/rules.ts";
import { findSetUses, type SetUse } from "../../../model/service-lists/waf/uses.ts";
import { present } from "../../../util/collections.ts";
import { textOf } from "../../values/text.ts";
import { entriesOf, type Value } from "../../values/value.ts";
import type { Instance, Settings } from "../deployment.ts";
import type { InstanceFinder } from "../finder.ts";
import { decodeJson } from "./json-text.ts";
import { WAF_TARGETS } from "./kinds.ts";

/** The blocks that bear on a set's use, with their names in WAF's API. */
const BLOCKS = Object.entries({
  default_action: "DefaultAction",
  action: "Action",
  override_action: "OverrideAction",
  action_to_use: "ActionToUse",
  allow: "Allow",
  block: "Block",
  count: "Count",
  statement: "Statement",
  scope_down_statement: "ScopeDownStatement",
  ip_set_reference_statement: "IPSetReferenceStatement",
  ip_set_forwarded_ip_config: "IPSetForwardedIPConfig",
  rule_group_reference_statement: "RuleGroupReferenceStatement",
  not_statement: "NotStatement",
  and_statement: "AndStatement",
  or_statement: "OrStatement",
  rate_based_statement: "RateBasedStatement",
  managed_rule_group_statement: "ManagedRuleGroupStatement",
});

/** A block that is wholly unknown has every argument, and would seem to nest without end. */
function isReadable(block: Settings): boolean {
  return !block.has("no such argument");
}

/** Gives the address of the resource that an ARN is of. */
type ArnReader = (arn: Value) => string;

function fromBlock(settings: Settings, type: string, addressOf: ArnReader): Record<string, unknown> {
  const all = (name: string): object[] =>
    settings
      .blocks(name)
      .filter(isReadable)
      .map((block) => fromBlock(block, name, addressOf));
  const isSeveral = type === "and_statement" || type === "or_statement";
  return {
    ...(isSeveral
      ? { Statements: all("statement") }
      : Object.fromEntries(BLOCKS.map(([name, key]) => [key, all(name)[0]]))),
    Name: textOf(settings.get("name")) ?? "",
    ARN: type.endsWith("reference_statement") ? addressOf(settings.get("arn")) : undefined,
    Rules: all("rule"),
    RuleActionOverrides: all("rule_action_override"),
  };
}

function fromJsonValue(value: Value, addressOf: ArnReader): unknown {
  if (value.kind === "list") return value.items.map((item) => fromJsonValue(item, addressOf));
  if (value.kind !== "object") return textOf(value);
  const members = entriesOf(value).map(([key, item]) =>
    key.toUpperCase() === "ARN" ? ["ARN", addressOf(item)] : [key, fromJsonValue(item, addressOf)],
  );
  return Object.fromEntries(members);
}

/** The uses of each set that the code declares, by its address. What cannot be read uses none. */
export function findDeclaredUses(finder: InstanceFinder): Map<string, SetUse[]> {
  const byArn = new Map(finder.managed(WAF_TARGETS).map((each) => [finder.field(each, "arn"), each]));
  const addressOf: ArnReader = (arn) =>
    (finder.resolve(arn, WAF_TARGETS) ?? byArn.get(textOf(arn) ?? ""))?.address ?? "elsewhere";
  const toReply = (instance: Instance): object => {
    const json = decodeJson(instance.get(instance.has("rule_json") ? "rule_json" : "rules_json"));
    const rules = json && { Rules: fromJsonValue(json, addressOf) };
    return { ...fromBlock(instance, "", addressOf), ...rules, ARN: instance.address };
  };
  const read = <T>(type: string, schema: z.ZodType<T>): T[] =>
    present(finder.managed([type]).map((instance) => schema.safeParse(toReply(instance)).data));
  return findSetUses(read("aws_wafv2_web_acl", webAclSchema), read("aws_wafv2_rule_group", ruleGroupSchema));
}
