import { at, InputError, type Place } from "../../../../util/errors.ts";
import { formatReference, isPending, toUnknown } from "../hcl/pending.ts";
import type { Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";

/** Without the offsets, which have no place in a report. */
export function placeOf({ file, line }: Place): Place {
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
export function whyHidden(value: Value): string {
  if (isPending(value)) return toUnknown(value).reason;
  return value.sensitive ? "it is marked sensitive" : "it is not text or a number";
}

/** A value for people to read, with what is missing from it named. */
export function sketch(value: Value): string | undefined {
  if (value.kind === "reference") return formatReference(value);
  if (value.kind === "unknown") return /^(?:var|local|module|data|\w+_\w+)\.\S+/.exec(value.reason)?.[0];
  if (value.kind !== "template") return textOf(value);
  const isText = (part: Value): part is Value & { value: string } => part.kind === "string" && !part.sensitive;
  return value.parts.map((part) => (isText(part) ? part.value : `\${${sketch(part) ?? "…"}}`)).join("");
}

/** Whether it is written out in the source. */
export function isLiteral(value: Value): boolean {
  return value.origin !== undefined && !value.sensitive;
}

/** Reads the arguments of one rule, and keeps the first reason why it could not. */
export class RuleReader {
  doubt: string | undefined;

  constructor(readonly settings: Settings) {}

  /** One of a few words, which is no secret however it is marked. */
  word<T>(name: string, parse: (text: string) => T): T | undefined {
    const value = this.settings.get(name);
    const text = scalarOf(value);
    if (text !== undefined) return this.parsed(name, [value], () => parse(text));
    return this.miss(name, itemsOf(value).length > 0 ? whyHidden(value) : "it is not set");
  }

  /** Parses the values of some arguments together. Gives nothing if any of them is not known. */
  all<T>(names: readonly string[], parse: (texts: string[][]) => T): T | undefined {
    const values = names.map((name) => itemsOf(this.settings.get(name)));
    for (const [index, name] of names.entries()) {
      const hidden = values[index]?.find((value) => textOf(value) === undefined);
      if (hidden) return this.miss(name, whyHidden(hidden));
    }
    const texts = values.map((items) => items.map((item) => textOf(item) ?? ""));
    return this.parsed(names.join(" or "), values.flat(), () => parse(texts));
  }

  /** A wrong literal is bad input. Anything else may have come from a state, and is never quoted. */
  private parsed<T>(name: string, values: readonly Value[], parse: () => T): T | undefined {
    try {
      return at(placeOf(values[0]?.origin ?? this.settings.place), parse);
    } catch (error) {
      if (!(error instanceof InputError) || values.every(isLiteral)) throw error;
      return this.miss(name, "it is not valid");
    }
  }

  private miss(name: string, reason: string): undefined {
    this.doubt ??= `its ${name} cannot be known, as ${reason}`;
    return undefined;
  }
}

export function oneOf<T>(meanings: Readonly<Record<string, T>>): (text: string) => T {
  return (text) => {
    const found = Object.entries(meanings).find(([word]) => word.toLowerCase() === text.toLowerCase());
    if (!found) throw new InputError(`"${text}" is not ${Object.keys(meanings).join(" or ")}`);
    return found[1];
  };
}

export function wholeNumber(text: string): number {
  if (!/^-?\d+$/.test(text)) throw new InputError(`"${text}" is not a whole number`);
  return Number(text);
}
