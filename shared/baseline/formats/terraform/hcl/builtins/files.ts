// The functions that read the module's own files.
import type { Place } from "../../../../../util/errors.ts";
import { asString } from "../../../../values/convert.ts";
import { isPending, toUnknown, whyUnknown } from "../../../../values/pending.ts";
import { bool, EvaluationError, list, string, unknown, type Value } from "../../../../values/value.ts";
import { evaluate } from "../evaluate.ts";
import type { Scope } from "../scope.ts";

type FileFunction = (args: readonly Value[], scope: Scope, place: Place) => Value;

const MAX_ALTERNATIVES = 100;

function expandBraces(pattern: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(pattern) ?? [];
  if (choices === undefined) return [pattern];
  const all = choices.split(",").flatMap((choice) => expandBraces(`${before}${choice}${after}`));
  if (all.length > MAX_ALTERNATIVES) throw new EvaluationError("the pattern has too many alternatives");
  return all;
}

function fileset([folder, pattern]: readonly Value[], scope: Scope, place: Place): Value {
  if (!folder || !pattern) throw new EvaluationError("fileset() needs more arguments");
  const pending = whyUnknown(pattern);
  if (pending) return pending;
  if (asString(pattern).includes("[")) return unknown("fileset() is not supported with a character class", place);
  const paths = scope.files.find(asString(folder), expandBraces(asString(pattern)), place);
  return Array.isArray(paths) ? list(paths.map(string), "set") : paths;
}

function templatefile([path, variables]: readonly Value[], scope: Scope, place: Place): Value {
  if (!path || !variables) throw new EvaluationError("templatefile() needs more arguments");
  if (isPending(variables)) return toUnknown(variables);
  if (variables.kind !== "object") throw new EvaluationError("the variables of a template must be a map");
  const template = scope.files.template(asString(path), place);
  if (template.kind === "unknown") return template;
  const lookup = (name: string): Value => {
    const value = variables.get(name) ?? variables.rest;
    if (!value) throw new EvaluationError(`the template needs the variable "${name}"`);
    return value;
  };
  return evaluate(template, { ...scope, lookup });
}

/** Each function takes a path first, which `callFunction` has checked is known. */
export const FILE_FUNCTIONS: Readonly<Record<string, FileFunction>> = {
  abspath: ([path], scope, place) => scope.files.absolute(asString(path as Value), place),
  file: ([path], scope, place) => scope.files.read(asString(path as Value), place),
  fileexists([path], scope, place) {
    const exists = scope.files.exists(asString(path as Value), place);
    return typeof exists === "boolean" ? bool(exists) : exists;
  },
  fileset,
  templatefile,
};
