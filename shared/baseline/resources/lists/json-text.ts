// Reads JSON that Terraform holds as text, keeping the parts that are not known.
import { isRecord } from "../../../util/collections.ts";
import { concatenate } from "../../values/convert.ts";
import { checkLimit } from "../../values/limits.ts";
import { fromJson, list, object, string, type Value } from "../../values/value.ts";

/** Stands on both sides of the index of a pending part. It is of private use, so no policy has it. */
const MARK = "\uE000";

function endsInString(json: string): boolean {
  return json.replace(/\\./gs, "").split('"').length % 2 === 0;
}

function restore(json: unknown, parts: readonly Value[], marks: Partial<Value>, depth: number): Value {
  checkLimit("levels of nesting", depth);
  const below = (item: unknown): Value => restore(item, parts, marks, depth + 1);
  if (Array.isArray(json)) return list(json.map(below));
  if (isRecord(json)) return object(Object.entries(json).map(([key, item]) => [key, below(item)]));
  if (typeof json !== "string") return fromJson(json);
  if (!json.includes(MARK)) return { ...string(json), sensitive: marks.sensitive, suppliedBy: marks.suppliedBy };
  const pieces = json.split(MARK).map((text, at) => (at % 2 === 1 && parts[Number(text)]) || string(text));
  const joined = concatenate(pieces);
  return joined.encodes ?? joined;
}

/** The value that the text stands for. Undefined if it is wholly unknown, or is no JSON. */
export function decodeJson(text: Value): Value | undefined {
  if (text.encodes) return text.encodes;
  if (text.kind !== "string" && text.kind !== "template") return undefined;
  const parts = text.kind === "string" ? [text] : text.parts;
  let [json, isInString] = ["", false];
  for (const [index, part] of parts.entries()) {
    const quote = isInString ? "" : '"';
    json += part.kind === "string" ? part.value : `${quote}${MARK}${index}${MARK}${quote}`;
    if (part.kind === "string" && endsInString(part.value)) isInString = !isInString;
  }
  const marks = { sensitive: parts.some(({ sensitive }) => sensitive) || undefined, suppliedBy: text.suppliedBy };
  try {
    return restore(JSON.parse(json), parts, marks, 0);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
