// The open ranges that are given to a module that is not read. Only the arguments' names say what they are for.
import type { OpenArgument } from "../model/baseline.ts";
import { optionsOf } from "./pending.ts";
import { textOf, withoutOffsets } from "./text.ts";
import type { ObjectValue, Value } from "./value.ts";

const INBOUND = /ingress|inbound|allow|white.?list|authori[sz]ed|trusted|source|access|(?<![a-z])(ssh|rdp)(?![a-z])/i;
const NOT_INBOUND =
  /egress|outbound|destination|route|den(y|ied)|disallow|blocked|(block|black).?list|acl|description/i;
const OPEN_RANGE = /(^|,)\s*(0\.0\.0\.0|::)\/0\s*(,|$)/;
const MAX_DEPTH = 8;

/** What the keys and the rule around a value say of it. */
interface Around {
  readonly path: readonly string[];
  readonly isInbound: boolean;
  readonly ports?: string;
}

function isOpen(text: string, key: string): boolean {
  return OPEN_RANGE.test(text) || (key.startsWith("source_address_prefix") && /^(\*|internet)$/i.test(text));
}

function portsOf(rule: ObjectValue): string | undefined {
  const [from, to, one] = [["from_port"], ["to_port"], ["port", "destination_port_range"]].map((keys) =>
    keys.map((key) => textOf(rule.get(key))).find((text) => /^[1-9]\d{0,3}$|^[1-5]\d{4}$/.test(text ?? "")),
  );
  if (from === undefined || to === undefined) return one;
  return from === to ? from : undefined;
}

function findInObject(value: ObjectValue, around: Around): OpenArgument[] {
  const stated = ["type", "direction", "access", "action"].map((key) => textOf(value.get(key))).join(" ");
  if (value.sensitive || /egress|outbound|deny/i.test(stated)) return [];
  const isInbound = around.isInbound || /ingress|inbound/i.test(stated);
  const ports = portsOf(value);
  return value.keys.flatMap((key) => findOpen(value.get(key), { path: [...around.path, key], isInbound, ports }));
}

export function findOpen(value: Value | undefined, outer: Around): OpenArgument[] {
  const key = outer.path.at(-1) ?? "";
  if (!value || outer.path.length > MAX_DEPTH || NOT_INBOUND.test(key)) return [];
  const around = { ...outer, isInbound: outer.isInbound || INBOUND.test(key) };
  if (value.kind === "object") return findInObject(value, around);
  if (value.kind === "list") return value.items.flatMap((item) => findOpen(item, around));
  if (value.kind === "unknown")
    return optionsOf(value).flatMap((option) => (option.kind === "unknown" ? [] : findOpen(option, around)));
  if (!around.isInbound || !isOpen(textOf(value) ?? "", key)) return [];
  return [
    { argument: around.path.join("."), ports: around.ports, place: value.origin && withoutOffsets(value.origin) },
  ];
}
