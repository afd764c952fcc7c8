// The files that a unit adds to its module: variable files, and generated code.

import { posix } from "node:path";
import { InputError } from "../../../../util/errors.ts";
import { findPart, isPending, toUnknown } from "../../../values/pending.ts";
import { itemsOf, scalarOf } from "../../../values/text.ts";
import { NULL, string, type Unknown, type Value } from "../../../values/value.ts";
import { tryEvaluate } from "../hcl/evaluate.ts";
import type { Body } from "../hcl/syntax/ast.ts";
import type { HclParser } from "../hcl/syntax/parser.ts";
import { isSourceFile } from "../recognise.ts";
import type { ConfigFile, ScopedBlock } from "./config-file.ts";

function argument({ block, scope }: ScopedBlock, name: string): Value {
  const expression = block.attributes.get(name)?.expression;
  return expression ? tryEvaluate(expression, scope) : NULL;
}

/** The variable files that `extra_arguments` names, with the reason for each whose path is not known. */
export function variableFiles(config: ConfigFile): (string | Unknown)[] {
  const extras = config
    .mergedBlocks("terraform")
    .flatMap(({ block, scope }) => block.blocks.map((inner) => ({ block: inner, scope })))
    .filter(({ block }) => block.type === "extra_arguments");
  return extras.flatMap((extra) => {
    const paths = (name: string): Value[] => itemsOf(argument(extra, name));
    const flagged = paths("arguments").flatMap((flag): Value[] => {
      const path = /^--?var-file=(.*)/.exec(scalarOf(flag.kind === "template" ? flag.parts[0] : flag) ?? "")?.[1];
      return path === undefined ? [] : [isPending(flag) ? flag : string(path)];
    });
    const locate = (path: Value): string => posix.resolve(config.folder, scalarOf(path) ?? "");
    const optional = paths("optional_var_files").filter(
      (path) => isPending(path) || config.files.has(locate(path), extra.block.range),
    );
    return [...flagged, ...paths("required_var_files"), ...optional].map((path) =>
      isPending(path) ? toUnknown(path) : config.files.shown(locate(path)),
    );
  });
}

/** The Terraform that `generate` blocks write, such as providers. It is placed at its block. */
export function generatedCode(config: ConfigFile, parser: HclParser): Body[] {
  const byName = new Map(config.mergedBlocks("generate").map((each) => [each.block.labels[0], each]));
  return [...byName.values()].flatMap((each) => {
    const [path, contents, disabled] = ["path", "contents", "disable"].map((name) => argument(each, name));
    const isSource = path?.kind === "string" && isSourceFile(path.value) && !path.value.endsWith(".json");
    if (!isSource || !contents || (disabled?.kind === "bool" && disabled.value)) return [];
    const range = { ...each.block.range, start: 0, end: 0 };
    if (contents.kind === "string") return [parser.placed(contents.value, range)];
    // A provider with an unknown part only leaves the account or region open.
    const hidesResources = findPart(
      contents,
      (it) => it.kind === "string" && /^\s*(resource|module)\s/m.test(it.value),
    );
    if (hidesResources) throw new InputError("the code that this block generates cannot be known", range);
    return [];
  });
}
