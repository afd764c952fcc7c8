// The entries of one list in Terraform, as rules.

import { prefixPeer } from "../../../model/nsg-rules.ts";
import type { RulePeer, Unresolved } from "../../../model/rule.ts";
import { entryPeer, rangePeer } from "../../../model/service-lists/entries.ts";
import type { ListKind } from "../../../model/service-lists/kinds.ts";
import type { ListRule, OrderedRules, TerraformList } from "../../../model/service-lists/row.ts";
import { IPV4, tryCidr } from "../../../packets/address.ts";
import { ANYONE } from "../../../packets/named-peers.ts";
import { ifValid } from "../../../util/errors.ts";
import { unresolvedPeer } from "../../model/peers.ts";
import { ACTIONS, withUncertainty } from "../../model/rules.ts";
import { unresolvedField } from "../../model/unknown.ts";
import { findPart } from "../../values/pending.ts";
import { itemsOf, nameKey, scalarOf, textOf, whyNoText } from "../../values/text.ts";
import { list, string, type Value } from "../../values/value.ts";
import type { Instance, Settings } from "../deployment.ts";
import { commonFields, conditionOf, type MappingContext } from "../entries.ts";
import { RuleReader } from "../rule-reader.ts";
import { blocksAt } from "./switches.ts";

export interface ListContext extends MappingContext {
  readonly row: ListKind;
  /** The service, where this code declares it. */
  readonly owner: Instance | undefined;
}

/** Some attributes hold several addresses with commas between them. */
function splitAtCommas(value: Value): Value[] {
  if (value.kind !== "string" || !value.value.includes(",")) return [value];
  const { sensitive, suppliedBy } = value;
  return value.value.split(",").map((text) => ({ ...string(text), sensitive, suppliedBy }));
}

function readAddresses(block: Settings, name: string, { peers, row: { form } }: ListContext): RulePeer[] {
  const value = list(itemsOf(block.get(name)).flatMap(splitAtCommas));
  return peers
    .read(block, name, form.refusesIpv6 ? "ipv4" : "cidr", value)
    .map((peer) => (!peer.unresolved && tryCidr(peer.text) ? { ...peer, ...entryPeer(peer.text, form) } : peer));
}

function readRange(block: Settings, start: string, end: string, context: ListContext): RulePeer[] {
  const [from, to] = [block.get(start), block.get(end)];
  const [firsts, [last]] = [readAddresses(block, start, context), readAddresses(block, end, context)];
  const [first] = firsts;
  if (!first || !last) return [];
  const { place, literal, argument } = first;
  const written = { place, literal, argument, rangeEnd: { literal: last.literal, argument: last.argument } };
  const hasLength = [from, to].some((value) => findPart(value, (part) => Boolean(scalarOf(part)?.includes("/"))));
  // Two fields of one unknown have the same cause, and may still differ.
  const isSame = from.kind === "unknown" ? block.isWrittenAlike?.(start, end) : nameKey(from) === nameKey(to);
  if (isSame && !hasLength) {
    // One address is never a broad range, whatever it turns out to be.
    const asHost = (why: Unresolved | undefined): Unresolved | undefined => why && { ...why, prefixLength: 32 };
    return firsts.map((peer) => ({ ...peer, ...written, unresolved: asHost(peer.unresolved) }));
  }
  const range = ifValid(() => rangePeer(textOf(from) ?? "", textOf(to) ?? "", context.row.form));
  if (range) return [{ ...range, ...written }];
  const unreadable = [from, to].find((value) => textOf(value) === undefined);
  const why = unreadable ? whyNoText(unreadable) : { reason: "its ends are not a first and a last address" };
  const needsScan = [first, last].every((peer) => peer.reference ?? peer.unresolved?.needsScan);
  return [{ ...unresolvedPeer(`${first.text}-${last.text}`, IPV4, { ...why, needsScan }), place }];
}

function readTags(block: Settings, name: string): RulePeer[] {
  return itemsOf(block.get(name))
    .flatMap(splitAtCommas)
    .map((value) => {
      const text = textOf(value);
      return text === undefined ? unresolvedPeer(name, ANYONE, whyNoText(value)) : prefixPeer(text);
    });
}

function readOrdered(rule: ListRule, block: Settings, { defaultPriority, tag, narrowedBy }: OrderedRules): ListRule[] {
  const reader = new RuleReader(block);
  const isSet = (name: string): boolean => itemsOf(block.get(name)).length > 0;
  const action = isSet("action") ? reader.oneOf("action", { Allow: "allow", Deny: "deny" } as const) : "allow";
  const priority = Number(isSet("priority") ? scalarOf(block.get("priority")) : defaultPriority);
  const isRanked = Number.isInteger(priority);
  const unresolved =
    reader.uncertainty ?? (isRanked ? undefined : unresolvedField("priority", whyNoText(block.get("priority"))));
  const fields = {
    ...rule,
    remote: [...rule.remote, ...readTags(block, tag)],
    name: textOf(block.get("name")),
    priority: isRanked ? priority : undefined,
    unresolved,
    optional: unresolved !== undefined || block.blocks(narrowedBy).length > 0 || undefined,
  };
  return (action ? [action] : ACTIONS).map((each) => ({ ...fields, action: each }));
}

/** `holder` is the service, or a resource that holds a list for it. */
export function readEntries(holder: Instance, source: TerraformList, context: ListContext): ListRule[] {
  const { entries, ordered } = source;
  if ("policy" in entries) return [];
  return blocksAt(holder, source.block).flatMap(({ block, uncertain = holder.uncertain }) => {
    const isRange = "start" in entries;
    const rule: ListRule = {
      action: "allow",
      remote: isRange
        ? readRange(block, entries.start, entries.end, context)
        : readAddresses(block, entries.addresses, context),
      name: isRange ? textOf(block.get("name")) : undefined,
      ...commonFields(block, holder, context),
    };
    return (ordered ? readOrdered(rule, block, ordered) : [rule])
      .filter(({ remote }) => remote.length > 0)
      .map((each) => withUncertainty(each, conditionOf({ uncertain }, context.owner)));
  });
}
