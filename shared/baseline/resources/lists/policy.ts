// A resource policy in Terraform, as the addresses that it lets in.

import type { RulePeer, Unresolved } from "../../../model/rule.ts";
import { entryPeer } from "../../../model/service-lists/entries.ts";
import { evaluatePolicy } from "../../../model/service-lists/iam/policy.ts";
import type { ListRule } from "../../../model/service-lists/row.ts";
import { ADDRESSES } from "../../../packets/address.ts";
import { groupBy } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import { unresolvedPeer } from "../../model/peers.ts";
import { withUncertainty } from "../../model/rules.ts";
import { itemsOf } from "../../values/text.ts";
import { entriesOf, type Value } from "../../values/value.ts";
import type { Instance } from "../deployment.ts";
import { commonFields, conditionOf } from "../entries.ts";
import type { DeclaredList, ListPart } from "./content.ts";
import { readStatements, type Statements } from "./policy-document.ts";
import type { ListContext } from "./rules.ts";

/** What stands for a value that is not known, such as an ARN. It names no path and is no wildcard. */
const SOMETHING = "unknown";

/** Turns statements into plain JSON. Each address becomes a key, since its peer may be a reference or an unknown. */
class PlainPolicy {
  readonly peers = new Map<string, RulePeer>();
  /** For each peer, the value of `aws:SourceIp` that it is a part of. */
  readonly lists = new Map<RulePeer, Value>();

  constructor(private readonly readPeers: (value: Value) => RulePeer[]) {}

  toJson(value: Value, key = "", outer = ""): unknown {
    if (/^aws:sourceip$/i.test(key) && /ipaddress/i.test(outer)) return this.#toKeys(value);
    if (value.kind === "list")
      return value.items.filter(({ kind }) => kind !== "null").map((item) => this.toJson(item));
    if (value.kind === "template") return value.parts.map((part) => this.toJson(part)).join("");
    if (value.kind === "object")
      return Object.fromEntries(entriesOf(value).map(([name, item]) => [name, this.toJson(item, name, key)]));
    if ("value" in value) return key === "Sid" && value.sensitive ? undefined : value.value;
    return value.kind === "null" || [key, outer].includes("Condition") ? undefined : SOMETHING;
  }

  #toKeys(value: Value): string[] {
    return this.readPeers(value).map((peer) => {
      const key = `peer ${this.peers.size}`;
      this.peers.set(key, peer);
      this.lists.set(peer, value);
      return key;
    });
  }
}

/** The entries of one condition are one rule, as those of any other list are. */
function joinEntries(rules: readonly ListRule[], lists: ReadonlyMap<RulePeer, Value>): ListRule[] {
  const keyOf = (rule: ListRule): unknown =>
    (rule.action === "allow" && rule.remote[0] && lists.get(rule.remote[0])) || rule;
  return [...groupBy(rules, keyOf).values()].map((same) => ({
    ...(same[0] as ListRule),
    remote: same.flatMap(({ remote }) => remote),
  }));
}

interface Evaluated {
  readonly rules: readonly ListRule[];
  readonly unresolved?: Unresolved;
  readonly namesAddresses: boolean;
}

function evaluate(
  { statements, unresolved }: Statements,
  holder: Instance,
  name: string,
  context: ListContext,
): Evaluated {
  // The argument is the whole policy, so no edit may overwrite it.
  const plain = new PlainPolicy((value) =>
    context.peers.read(holder, name, "cidr", value).map((peer) => ({ ...peer, argument: undefined })),
  );
  const Statement = statements.map((each) => plain.toJson(each));
  const peerOf = (text: string): RulePeer => plain.peers.get(text) ?? entryPeer(text);
  try {
    const content = evaluatePolicy({ Statement }, { isOpenByDefault: context.row.terraform.isOpenByDefault, peerOf });
    return { rules: joinEntries(content.rules, plain.lists), unresolved, namesAddresses: !content.noAdditions };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { rules: [], unresolved: unresolved ?? { reason: error.reason }, namesAddresses: plain.peers.size > 0 };
  }
}

function readOne(holder: Instance, name: string, context: ListContext): DeclaredList {
  const { finder, owner } = context;
  const written = readStatements(holder.get(name), finder);
  const applied = written.statements.length === 0 ? finder.deployment.recorded(holder.address, name) : undefined;
  const statements = written.unresolved && applied ? readStatements(applied, finder) : written;
  const { rules, unresolved, namesAddresses } = evaluate(statements, holder, name, context);
  const unknown: ListRule[] = unresolved
    ? [{ action: "allow", remote: [unresolvedPeer(name, ADDRESSES, unresolved)] }]
    : [];
  const fields = { ...commonFields(holder, undefined, context), description: undefined, builtin: undefined };
  return {
    rules: [...rules.map((rule) => (unresolved ? { ...rule, optional: true } : rule)), ...unknown].map((rule) =>
      withUncertainty({ ...rule, ...fields }, conditionOf(holder, owner)),
    ),
    restricts: namesAddresses || (rules.length === 0 && !unresolved && context.row.grading === "identity"),
  };
}

/** Undefined where the code gives no policy, which may then be set elsewhere. */
export function readPolicy(parts: readonly ListPart[], context: ListContext): DeclaredList | undefined {
  const lists = parts.flatMap(({ holder, source: { entries } }) => {
    if (!("policy" in entries)) return [];
    const isGiven = itemsOf(holder.get(entries.policy)).length > 0 && !holder.mayBeCopy?.(entries.policy);
    return isGiven ? readOne(holder, entries.policy, context) : [];
  });
  if (lists.length === 0) return undefined;
  return { rules: lists.flatMap(({ rules }) => rules), restricts: lists.some(({ restricts }) => restricts) };
}
