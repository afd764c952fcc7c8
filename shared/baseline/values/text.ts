// Reads values as text, and says why one gives none.
import type { Unresolved } from "../../model/rule.ts";
import type { Place } from "../../util/errors.ts";
import { unresolvedValue } from "../model/unknown.ts";
import { formatReference, isPending, toUnknown } from "./pending.ts";
import type { Value } from "./value.ts";

/** Offsets do not belong in a report. */
export function withoutOffsets({ file, line }: Place): Place {
  return { file, line };
}

/** A known scalar that is not blank. It may be sensitive. */
export function scalarOf(value: Value | undefined): string | undefined {
  return (value && "value" in value && String(value.value).trim()) || undefined;
}

/** A known scalar that may be shown. */
export function textOf(value: Value | undefined): string | undefined {
  return value?.sensitive ? undefined : scalarOf(value);
}

/** The elements of a list, or a value alone. Nulls and blanks, which a state has for what is not set, are left out. */
export function itemsOf(value: Value): Value[] {
  if (value.kind === "list") return value.items.flatMap(itemsOf);
  return value.kind === "null" || (value.kind === "string" && !scalarOf(value)) ? [] : [value];
}

/** Why `textOf` gives nothing for a value that is set. */
export function whyNoText(value: Value): Unresolved {
  if (!isPending(value)) return { reason: value.sensitive ? "it is marked sensitive" : "it is not text or a number" };
  return unresolvedValue(toUnknown(value));
}

/** Why `textOf` gives nothing for an argument that is required. */
export function whyMissing(value: Value): Unresolved {
  return itemsOf(value).length > 0 ? whyNoText(value) : { reason: "it is not set" };
}

/** A value for people to read, with what is missing from it named. */
export function displayValue(value: Value): string | undefined {
  if (value.kind === "reference") return formatReference(value);
  if (value.kind === "unknown") return value.about;
  if (value.kind !== "template") return textOf(value);
  const isText = (part: Value): part is Value & { value: string } => part.kind === "string" && !part.sensitive;
  return value.parts.map((part) => (isText(part) ? part.value : `\${${displayValue(part) ?? "…"}}`)).join("");
}

/** Whether the value is written out in the source, and not sensitive. */
export function isLiteral(value: Value): boolean {
  return value.origin !== undefined && !value.sensitive;
}

/** A key that is equal for two values that give the same text, even where that text is not known. */
export function nameKey(value: Value): string {
  if (value.kind === "template") return value.parts.map(nameKey).join("");
  if (value.kind === "unknown") return `\0${value.reason} ${value.place.file}:${value.place.line}\0`;
  return (scalarOf(value) ?? displayValue(value) ?? "").toLowerCase();
}
