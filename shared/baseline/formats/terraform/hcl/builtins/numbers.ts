import { asInteger, asList, asNumber, asString } from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { checkLimit } from "../../../../values/limits.ts";
import { EvaluationError, list, number, type Value } from "../../../../values/value.ts";

function range(first: Value, ...more: Value[]): Value {
  const [second, third] = more.map(asNumber);
  const [start, end] = second === undefined ? [0, asNumber(first)] : [asNumber(first), second];
  const step = third ?? (end < start ? -1 : 1);
  if (step === 0 || (end - start) * step < 0) throw new EvaluationError("the step does not lead to the end");
  const length = Math.ceil(asNumber(number((end - start) / step)));
  checkLimit("elements in a value", length);
  if (length > 1024) throw new EvaluationError("Terraform allows at most 1024 values");
  const items = Array.from({ length }, (_, at) => number(start + at * step));
  return list(items, "list");
}

function parseint(text: Value, base: Value): Value {
  const radix = asInteger(base);
  const digits = asString(text).replace(/^[-+]/, "").split("");
  if (digits.some((digit) => Number.isNaN(Number.parseInt(digit, radix)))) throw new EvaluationError("expected digits");
  return number(Number.parseInt(asString(text), radix));
}

function fold(values: readonly Value[], combine: (a: number, b: number) => number): Value {
  if (values.length === 0) throw new EvaluationError("there are no numbers");
  return number(values.map(asNumber).reduce((a, b) => combine(a, b)));
}

export const NUMBERS: FunctionTable = {
  abs: (value) => number(Math.abs(asNumber(value))),
  ceil: (value) => number(Math.ceil(asNumber(value))),
  floor: (value) => number(Math.floor(asNumber(value))),
  log: (value, base) => number(Math.log(asNumber(value)) / Math.log(asNumber(base))),
  max: (...values) => fold(values, Math.max),
  min: (...values) => fold(values, Math.min),
  parseint,
  pow: (base, exponent) => number(asNumber(base) ** asNumber(exponent)),
  range,
  signum: (value) => number(Math.sign(asNumber(value))),
  sum: (values) => fold(asList(values).items, (a, b) => a + b),
};
