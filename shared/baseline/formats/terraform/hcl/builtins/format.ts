import { withBounds } from "../../../../values/bounds.ts";
import { asBool, asInteger, asNumber, asString, concatenate, isNonEmpty } from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { checkLimit } from "../../../../values/limits.ts";
import { isPending, mayBeAnything, spread, toUnknown, whyUnknown } from "../../../../values/pending.ts";
import { hasSensitive } from "../../../../values/sensitive.ts";
import {
  EvaluationError,
  list,
  NULL,
  string,
  UnsupportedError,
  type Value,
  weightOf,
} from "../../../../values/value.ts";
import { patternBounds } from "./bounds.ts";
import { toJsonText } from "./encodings.ts";
import { graphemes } from "./strings.ts";

const VERB = /^%([-+# 0]*)(\d*)(?:\.(\d+))?(?:\[(\d+)\])?([a-zA-Z])$/;
const RADIX: Readonly<Record<string, number>> = { b: 2, o: 8, d: 10, x: 16, X: 16 };

function format(pattern: Value, ...args: Value[]): Value {
  if (isPending(pattern)) return toUnknown(pattern);
  let [next, used, length] = [0, 0, 0];
  const pieces = asString(pattern).split(/(%[-+# \d.[\]]*[a-zA-Z%]?)/);
  const parts = pieces.map((piece, at) => {
    if (at % 2 === 0 || piece === "%%") return { ...string(piece.replace("%%", "%")), sensitive: pattern.sensitive };
    const [, flags = "", width, precision, position, verb] = VERB.exec(piece) ?? [];
    if (position) next = Number(position) - 1;
    const arg = args[next++];
    if (!verb || !arg) throw new EvaluationError("the format does not fit the arguments");
    used = Math.max(used, next);
    if (isPending(arg) && /^%(\[\d+\])?[svd]$/.test(piece)) return arg;
    length += Number(width) + weightOf(arg) * 16;
    checkLimit("characters in a string", length);
    const text = (): string =>
      pad(render(arg, verb, flags, precision ? Number(precision) : undefined), flags, Number(width), verb);
    return whyUnknown(arg) ?? { ...string(text()), sensitive: hasSensitive(arg) };
  });
  if (used < args.length) throw new EvaluationError("there are more arguments than the format uses");
  return concatenate(parts);
}

function render(value: Value, verb: string, flags: string, precision: number | undefined): string {
  const signed = (text: string): string => (text.startsWith("-") ? text : (/[+ ]/.exec(flags)?.[0] ?? "") + text);
  const radix = RADIX[verb];
  if (radix && precision === undefined && !flags.includes("#")) {
    const digits = BigInt(asInteger(value)).toString(radix);
    return signed(verb === "X" ? digits.toUpperCase() : digits);
  }
  if (verb === "f" && (precision ?? 0) <= 15) return signed(asNumber(value).toFixed(precision ?? 6));
  if (verb === "t") return String(asBool(value));
  if (verb === "v") return value.kind === "string" && !flags.includes("#") ? value.value : toJsonText(value);
  if (verb !== "s" && verb !== "q") throw new UnsupportedError("with this format");
  const text = precision ? graphemes(asString(value)).slice(0, precision).join("") : asString(value);
  return verb === "q" ? toJsonText(string(text)) : text;
}

function pad(text: string, flags: string, width: number, verb: string): string {
  const missing = width > 0 ? Math.max(width - graphemes(text).length, 0) : 0;
  if (flags.includes("-")) return text + " ".repeat(missing);
  if (!flags.includes("0")) return " ".repeat(missing) + text;
  return text.replace("sqv".includes(verb) ? /^/ : /^[-+ ]?/, (sign) => sign + "0".repeat(missing));
}

function formatlist(pattern: Value, ...args: Value[]): Value {
  const lists = args.filter((arg) => arg.kind === "list");
  // One list's spread elements stay spread. With several lists there is no telling which elements go together.
  const items = lists.length > 1 ? lists.flatMap((it) => it.items) : [];
  const blocker = args.find(mayBeAnything) ?? items.find((it) => it.spread);
  if (blocker && isPending(blocker)) return toUnknown(blocker);
  const length = lists[0]?.items.length ?? 1;
  if (lists.some((it) => it.items.length !== length)) throw new EvaluationError("the lists differ in length");
  let weight = 0;
  const rows = Array.from({ length }, (_, at) => {
    const row = args.map((arg) => (arg.kind === "list" ? (arg.items[at] ?? NULL) : arg));
    const spreadItem = row.find((item) => item.spread);
    const filled =
      spreadItem && isPending(spreadItem) && !isNonEmpty(spreadItem)
        ? withBounds(toUnknown(spreadItem), patternBounds(pattern))
        : format(pattern, ...row);
    const text = spreadItem ? spread(filled) : filled;
    weight += weightOf(text);
    checkLimit("elements in a value", weight);
    return text;
  });
  return list(rows, "list");
}

export const FORMATS: FunctionTable = { format, formatlist };
