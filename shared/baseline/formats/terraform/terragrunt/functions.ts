// Terragrunt's own functions. None runs a command or reads the environment.

import { posix } from "node:path";
import type { Place } from "../../../../util/errors.ts";
import { asString } from "../../../values/convert.ts";
import { whyUnknown } from "../../../values/pending.ts";
import { EvaluationError, isBlank, list, namedUnknown, string, type Value } from "../../../values/value.ts";
import { UNIT_FILE } from "../recognise.ts";
import type { UnitFiles } from "./unit-files.ts";

/** What the functions need of the file that calls them. Every path is absolute. */
export interface CallingFile {
  readonly files: UnitFiles;
  /** The folder of the file itself or, if it is included, of the file that includes it. */
  readonly folder: string;
  repositoryRoot(place: Place): string;
  /** The folder of the `include` of this name, or of the one that led here. */
  includeFolder(name: string | undefined): string;
  readConfig(path: string, place: Place): Value | undefined;
  readVariables(path: string, place: Place): Value;
}

type Builtin = (file: CallingFile, place: Place, ...args: Value[]) => Value;

const relative = (from: string, to: string): Value => string(posix.relative(from, to) || ".");
const nameOf = (name: Value | undefined): string | undefined => name && asString(name);

function missing(what: string, fallback: Value | undefined): Value {
  if (fallback) return fallback;
  throw new EvaluationError(`${what} finds no such file`);
}

const FUNCTIONS: Readonly<Record<string, Builtin>> = {
  find_in_parent_folders({ files, folder }, place, ...[written, fallback]) {
    const name = nameOf(written) || UNIT_FILE;
    const found = files.folderWith(name, posix.dirname(folder), place);
    return found === undefined ? missing("find_in_parent_folders()", fallback) : string(posix.join(found, name));
  },
  read_terragrunt_config: (file, place, ...[path, fallback]) =>
    file.readConfig(posix.resolve(file.folder, nameOf(path) ?? ""), place) ??
    missing("read_terragrunt_config()", fallback),
  read_tfvars_file: (file, place, ...[path]) =>
    file.readVariables(posix.resolve(file.folder, nameOf(path) ?? ""), place),
  get_terragrunt_dir: ({ folder }) => string(folder),
  get_original_terragrunt_dir: ({ files }) => string(files.folder),
  get_parent_terragrunt_dir: (file, _, ...[name]) => string(file.includeFolder(nameOf(name))),
  path_relative_to_include: (file, _, ...[name]) => relative(file.includeFolder(nameOf(name)), file.folder),
  path_relative_from_include: (file, _, ...[name]) => relative(file.folder, file.includeFolder(nameOf(name))),
  get_repo_root: (file, place) => string(file.repositoryRoot(place)),
  get_path_from_repo_root: (file, place) => relative(file.repositoryRoot(place), file.folder),
  get_path_to_repo_root: (file, place) => relative(file.folder, file.repositoryRoot(place)),
  mark_as_read: (_, __, ...[path]) => string(nameOf(path) ?? ""),
  get_terraform_commands_that_need_vars: () =>
    list(["apply", "console", "destroy", "import", "plan", "push", "refresh"].map(string)),
  // An empty default only keeps Terragrunt from failing, and is not what is deployed.
  get_env: (_, place, ...[name, fallback]) =>
    fallback && !isBlank(fallback)
      ? fallback
      : namedUnknown(`get_env("${nameOf(name)}")`, "depends on the environment", place),
};

const OUTSIDE = /^(run_cmd|sops_decrypt_file|get_aws_\w+|get_platform|get_working_dir|get_terraform_\w+)$/;

/** Gives nothing for a function that is not Terragrunt's. */
export function callTerragrunt(file: CallingFile, name: string, args: Value[], place: Place): Value | undefined {
  const builtin = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
  if (builtin) return (args[0] && whyUnknown(args[0])) ?? builtin(file, place, ...args);
  return OUTSIDE.test(name) ? namedUnknown(`${name}()`, "is known only when Terragrunt runs", place) : undefined;
}
