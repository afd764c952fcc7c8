// The open ranges that are given to a module or template that is not read. Only the arguments' names say what they are for.
import type { OpenArgument } from "../model/baseline.ts";
import { optionsOf } from "./pending.ts";
import { textOf, withoutOffsets } from "./text.ts";
import type { ObjectValue, Value } from "./value.ts";

const INBOUND =
  /ingress|inbound|allow|white.?list|authori[sz]ed|trusted|(?<!re)source|access|(?<![a-z])(ssh|rdp)(?![a-z])/i;
const NOT_INBOUND =
  /egress|outbound|destination|route|den(y|ied)|disallow|blocked|(block|black).?list|(?<!or)acl|description/i;
const OPEN_RANGE = /(^|,)\s*(0\.0\.0\.0|::)\/0\s*(,|$)/;
const MAX_DEPTH = 8;

/** What the keys and the rule around a value say of it. */
interface Around {
  readonly path: readonly string[];
  readonly isInbound: boolean;
  readonly ports?: string;
}

/** Templates write names such as `SSHLocation` and `sourceAddressPrefix`. */
function snakeCase(name: string): string {
  return name.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, "_").toLowerCase();
}

function isOpen(text: string, key: string): boolean {
  return OPEN_RANGE.test(text) || (key.startsWith("source_address_prefix") && /^(\*|internet)$/i.test(text));
}

function portsOf(textAt: (key: string) => string | undefined): string | undefined {
  const [from, to, one] = [["from_port"], ["to_port"], ["port", "destination_port_range"]].map((keys) =>
    keys.map(textAt).find((text) => /^[1-9]\d{0,3}$|^[1-5]\d{4}$/.test(text ?? "")),
  );
  if (from === undefined || to === undefined) return one;
  return from === to ? from : undefined;
}

function findInObject(value: ObjectValue, around: Around): OpenArgument[] {
  const written = new Map(value.keys.map((key) => [snakeCase(key), key]));
  const textAt = (key: string): string | undefined => textOf(value.get(written.get(key) ?? key));
  const stated = ["type", "direction", "access", "action"].map(textAt).join(" ");
  if (value.sensitive || /egress|outbound|deny/i.test(stated)) return [];
  const isInbound = around.isInbound || /ingress|inbound/i.test(stated);
  const ports = portsOf(textAt);
  return value.keys.flatMap((key) => findOpen(value.get(key), { path: [...around.path, key], isInbound, ports }));
}

function findOpen(value: Value | undefined, outer: Around): OpenArgument[] {
  const key = snakeCase(outer.path.at(-1) ?? "");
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

/** Undefined if there is none. */
export function findOpenArguments(
  given: readonly (readonly [string, Value | undefined])[],
): OpenArgument[] | undefined {
  const found = given.flatMap(([name, value]) => findOpen(value, { path: [name], isInbound: false }));
  return found.length > 0 ? found : undefined;
}
