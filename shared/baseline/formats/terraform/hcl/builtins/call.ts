import type { Place } from "../../../../../util/errors.ts";
import { withBounds } from "../../../../values/bounds.ts";
import { concatenate } from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { isPending, toUnknown, whyLengthUnknown, whyUnknown } from "../../../../values/pending.ts";
import { hasSensitive, markSensitive } from "../../../../values/sensitive.ts";
import { EvaluationError, UnsupportedError, unknown, type Value, weightOf } from "../../../../values/value.ts";
import type { Scope } from "../scope.ts";
import { findSupplier, markSupplied } from "../supplied.ts";
import { boundsOfCall } from "./bounds.ts";
import { ACCESSORS, KNOWN_LENGTH, PARTIAL_COLLECTIONS } from "./collections.ts";
import { ENCODINGS } from "./encodings.ts";
import { FILE_FUNCTIONS } from "./files.ts";
import { FORMATS } from "./format.ts";
import { NETWORKS } from "./networks.ts";
import { NUMBERS } from "./numbers.ts";
import { PARTIAL_SETS, SETS } from "./sets.ts";
import { PARTIAL_STRINGS, STRINGS } from "./strings.ts";

/** How much of a function's arguments must be known. With less, the result is unknown. */
type Requirement = "nothing" | "shape" | "everything";

const TABLES: readonly (readonly [Requirement, FunctionTable])[] = [
  ["nothing", { ...ACCESSORS, ...PARTIAL_COLLECTIONS, ...PARTIAL_SETS, ...PARTIAL_STRINGS, ...FORMATS }],
  ["shape", KNOWN_LENGTH],
  ["everything", { ...ENCODINGS, ...NETWORKS, ...NUMBERS, ...SETS, ...STRINGS }],
];

/** These pass on every element that they are given, so a choice among known values stays one. */
const KEEP_OPTIONS = new Set(["concat", "compact", "distinct", "flatten", "lookup", "tolist", "toset"]);

/** These make new strings out of their arguments. The others pass strings on, marks and all. */
const MAKE_TEXT: FunctionTable = { ...ENCODINGS, ...FORMATS, ...NETWORKS, ...PARTIAL_STRINGS, ...STRINGS };

function withoutOptions(value: Value): Value {
  return value.kind === "unknown" ? { ...value, options: undefined } : value;
}

/** `templatefile` ends with this call, and its text must keep its known parts. */
function trimKnownSuffix([text, suffix]: readonly Value[]): Value | undefined {
  const last = text?.kind === "template" ? text.parts.at(-1) : undefined;
  if (text?.kind !== "template" || last?.kind !== "string" || suffix?.kind !== "string") return undefined;
  if (suffix.sensitive || !last.value.endsWith(suffix.value)) return undefined;
  const value = last.value.slice(0, last.value.length - suffix.value.length);
  return concatenate([...text.parts.slice(0, -1), { ...last, value }]);
}

export function callFunction(name: string, args: Value[], scope: Scope, place: Place): Value {
  const [path] = args;
  const fileFunction = Object.hasOwn(FILE_FUNCTIONS, name) ? FILE_FUNCTIONS[name] : undefined;
  if (fileFunction && path) return whyUnknown(path) ?? fileFunction(args, scope, place);
  const trimmed = name === "trimsuffix" ? trimKnownSuffix(args) : undefined;
  if (trimmed) return trimmed;
  const [requirement, table] = TABLES.find(([, functions]) => Object.hasOwn(functions, name)) ?? [];
  const builtin = table?.[name];
  if (!requirement || !builtin) return unknown(`the function ${name}() is not supported`, place);
  if (args.length < builtin.length) throw new EvaluationError(`${name}() needs more arguments`);
  try {
    const plain =
      args.map((arg) => whyBlocked(arg, requirement)).find(Boolean) ??
      builtin(...(KEEP_OPTIONS.has(name) ? args : args.map(withoutOptions)));
    const result = plain.kind === "unknown" ? withBounds(plain, boundsOfCall(name, args)) : plain;
    if (!Object.hasOwn(ACCESSORS, name)) {
      scope.work.steps += [...args, result].reduce((sum, value) => sum + weightOf(value), 0) >> 1;
    }
    const isSecret = requirement === "everything" && args.some(hasSensitive);
    const marked = Object.hasOwn(MAKE_TEXT, name) ? markSupplied(result, findSupplier(args)) : result;
    const text = name === "jsonencode" ? { ...marked, encodes: args[0] } : marked;
    return isSecret ? markSensitive(text) : text;
  } catch (error) {
    if (error instanceof UnsupportedError) return unknown(`${name}() is not supported ${error.message}`, place);
    throw error instanceof EvaluationError ? new EvaluationError(`${name}(): ${error.message}`) : error;
  }
}

function whyBlocked(arg: Value, requirement: Requirement): Value | undefined {
  if (requirement === "nothing") return undefined;
  if (requirement === "everything") return whyUnknown(arg);
  if (isPending(arg)) return toUnknown(arg);
  return arg.kind === "list" ? whyLengthUnknown(arg.items) : undefined;
}
