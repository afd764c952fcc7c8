import { InputError, type Place } from "../../util/errors.ts";

/** Every limit is far above real use. Input past one is refused, and neither `try` nor `can` hides that. */
const LIMITS = {
  "characters in a file": 10_000_000,
  "levels of nesting": 200,
  "levels of dependent expressions": 400,
  "levels of modules": 32,
  "module calls": 5_000,
  "files read by file()": 500,
  "characters read by file()": 50_000_000,
  "paths searched by fileset()": 200_000,
  "levels of folders in fileset(), as in a loop of symbolic links": 32,
  "characters in a regular expression": 10_000,
  "steps to match a regular expression": 50_000_000,
  "characters searched for the matches of a regular expression": 30_000_000,
  "instances of resources, modules and dynamic blocks": 100_000,
  "elements in a value": 1_000_000,
  "characters in a string": 4_000_000,
  "turns of nested loops": 100_000_000,
  "evaluation steps": 5_000_000,
} as const;

/** `place` is a function where it is costly to find. */
export function checkLimit(what: keyof typeof LIMITS, amount: number, place?: Place | (() => Place)): void {
  if (amount > LIMITS[what]) {
    const reason = `more than the limit of ${LIMITS[what].toLocaleString("en-US")} ${what}`;
    throw new InputError(reason, typeof place === "function" ? place() : place);
  }
}
