// The settings that turn a list, or a whole public endpoint, on and off.
import type { Unresolved } from "../../../model/rule.ts";
import { unresolvedValue } from "../../model/unknown.ts";
import { isNonEmpty } from "../../values/convert.ts";
import { isPending } from "../../values/pending.ts";
import { itemsOf, scalarOf, whyNoText } from "../../values/text.ts";
import { NULL, type Unknown, type Value } from "../../values/value.ts";
import type { Settings } from "../deployment.ts";

/** Whether something holds, or else why that cannot be known. */
export type Answer = boolean | Unresolved;

export interface FoundBlock {
  readonly block: Settings;
  /** Why it, or a block around it, may not exist. */
  readonly uncertain?: Unknown;
}

export function blocksAt(settings: Settings, path: readonly string[] = []): FoundBlock[] {
  const below = ({ block, uncertain }: FoundBlock, type: string): FoundBlock[] =>
    block.blocks(type).map((inner) => ({ block: inner, uncertain: uncertain ?? inner.uncertain }));
  return path.reduce((all: FoundBlock[], type) => all.flatMap((each) => below(each, type)), [{ block: settings }]);
}

export function valueAtPath(settings: Settings, path: readonly string[]): Value {
  const [found] = blocksAt(settings, path.slice(0, -1));
  const value = found?.block.get(path.at(-1) ?? "") ?? NULL;
  return value.kind === "null" ? value : (found?.uncertain ?? value);
}

/** Whether a setting has this value. One that is not set has none. */
export function isSetTo(settings: Settings, path: string | readonly string[] | undefined, wanted: string): Answer {
  if (path === undefined) return false;
  const [value] = itemsOf(valueAtPath(settings, typeof path === "string" ? path.split(".") : path));
  if (!value) return false;
  const text = scalarOf(value);
  return text === undefined ? whyNoText(value) : text.toLowerCase() === wanted;
}

/** Whether an attribute is set, and not to false, or a block of that name is there. */
export function isOn(settings: Settings, name: string | undefined): Answer {
  if (name === undefined) return false;
  const value = settings.get(name);
  if (isNonEmpty(value)) return true;
  if (isPending(value)) return whyNoText(value);
  if (scalarOf(value) !== undefined) return scalarOf(value) !== "false";
  if (value.kind === "string") return false;
  return anyOf(settings.blocks(name).map(({ uncertain }) => (uncertain ? unresolvedValue(uncertain) : true)));
}

export function anyOf(answers: readonly Answer[]): Answer {
  return answers.includes(true) || (answers.find((each) => each !== false) ?? false);
}
