import type { Place } from "../../../../../util/errors.ts";
import { isPending, toUnknown, whyOpen, whyUnknown } from "../pending.ts";
import type { Scope } from "../scope.ts";
import { hasSecret, markSensitive } from "../sensitive.ts";
import { EvaluationError, unknown, type Value, weightOf } from "../values.ts";
import { ACCESSORS, ON_PARTIAL_COLLECTIONS, ON_SHAPES } from "./collections.ts";
import { ENCODINGS } from "./encodings.ts";
import { ON_FILES } from "./files.ts";
import { FORMATS } from "./format.ts";
import { NETWORKS } from "./networks.ts";
import { NUMBERS } from "./numbers.ts";
import { ON_PARTIAL_SETS, SETS } from "./sets.ts";
import { ON_PARTIAL_STRINGS, STRINGS } from "./strings.ts";
import { type Table, Unsupported } from "./table.ts";

/** How much of its arguments a function needs to know. With less, its result is unknown. */
type Need = "nothing" | "shape" | "everything";

const GROUPS: readonly (readonly [Need, Table])[] = [
  ["nothing", { ...ACCESSORS, ...ON_PARTIAL_COLLECTIONS, ...ON_PARTIAL_SETS, ...ON_PARTIAL_STRINGS, ...FORMATS }],
  ["shape", ON_SHAPES],
  ["everything", { ...ENCODINGS, ...NETWORKS, ...NUMBERS, ...SETS, ...STRINGS }],
];

export function callFunction(name: string, args: Value[], scope: Scope, place: Place): Value {
  const [path] = args;
  const onFiles = Object.hasOwn(ON_FILES, name) ? ON_FILES[name] : undefined;
  if (onFiles && path) return whyUnknown(path) ?? onFiles(args, scope, place);
  const [need, table] = GROUPS.find(([, functions]) => Object.hasOwn(functions, name)) ?? [];
  const run = table?.[name];
  if (!need || !run) return unknown(`the function ${name}() is not supported`, place);
  if (args.length < run.length) throw new EvaluationError(`${name}() needs more arguments`);
  try {
    const result = args.map((arg) => obstacle(arg, need)).find(Boolean) ?? run(...args);
    if (!Object.hasOwn(ACCESSORS, name)) {
      scope.meter.steps += [...args, result].reduce((sum, value) => sum + weightOf(value), 0) >> 1;
    }
    const isSecret = need === "everything" && args.some(hasSecret);
    return isSecret ? markSensitive(result) : result;
  } catch (error) {
    if (error instanceof Unsupported) return unknown(`${name}() is not supported ${error.message}`, place);
    throw error instanceof EvaluationError ? new EvaluationError(`${name}(): ${error.message}`) : error;
  }
}

function obstacle(arg: Value, need: Need): Value | undefined {
  if (need === "nothing") return undefined;
  if (need === "everything") return whyUnknown(arg);
  if (isPending(arg)) return toUnknown(arg);
  return arg.kind === "list" ? whyOpen(arg.items) : undefined;
}
