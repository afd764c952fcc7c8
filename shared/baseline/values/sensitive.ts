import { findPart } from "./pending.ts";
import type { Value } from "./value.ts";

export function hasSensitive(value: Value): boolean {
  return findPart(value, (part) => part.sensitive === true) !== undefined;
}

export function markSensitive(value: Value, sensitive = true): Value {
  if (value.kind === "list") return { ...value, items: value.items.map((item) => markSensitive(item, sensitive)) };
  if (value.kind === "template") return { ...value, parts: value.parts.map((part) => ({ ...part, sensitive })) };
  if (value.kind !== "object") return { ...value, sensitive };
  const get = (key: string): Value | undefined => {
    const part = value.get(key);
    return part && markSensitive(part, sensitive);
  };
  return { ...value, get, sensitive };
}
