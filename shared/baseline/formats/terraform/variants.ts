// The further readings of a tree that `lint` makes: a root with each variable file, and code that nothing calls.
import { attempt, InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import type { DeploymentInputs, LoadedSource } from "../../model/format.ts";
import { variantName } from "../../model/variant.ts";
import { readSource } from "./baseline.ts";
import type { RemoteStates } from "./remote-state.ts";
import type { Root } from "./roots.ts";
import { brokenRoot } from "./unread.ts";
import { variableFileSets } from "./values-files.ts";

async function tryRead(
  root: Root,
  source: string,
  inputs: DeploymentInputs,
  files: Files,
  others: RemoteStates,
): Promise<BaselinePart> {
  const part = await attempt(() =>
    readSource(root, source, { ...inputs, expected: [], state: undefined }, files, others),
  );
  return part instanceof InputError
    ? { unreadSources: [{ ...(await brokenRoot(root.path, part, files)), source }] }
    : part;
}

/** Outside `lint`, the files are only noted. */
export async function readVariants(
  root: Root,
  base: string,
  nearby: readonly string[],
  inputs: DeploymentInputs,
  files: Files,
  others: RemoteStates,
): Promise<LoadedSource[]> {
  if (!inputs.everyVariant)
    return [{ name: undefined, parts: [{ valuesFiles: nearby.map((file) => ({ file, base })) }] }];
  const results: LoadedSource[] = [];
  for (const variableFiles of await variableFileSets(root, nearby, files)) {
    const file = variableFiles.at(-1) as string;
    const source = variantName(base, file);
    // A state in the folder may be another environment's.
    const part = await tryRead(root, source, { ...inputs, variableFiles, isBound: true }, files, others);
    results.push({ name: source, parts: [part, { valuesFiles: [{ file, base, source }] }] });
  }
  return results;
}

export async function readLibrary(
  root: Root,
  name: string,
  nearby: readonly string[],
  inputs: DeploymentInputs,
  files: Files,
  others: RemoteStates,
): Promise<LoadedSource[]> {
  const all = [
    { name, parts: [await tryRead(root, name, inputs, files, others)] },
    ...(await readVariants(root, name, nearby, inputs, files, others)),
  ];
  const holdsAnything = ({ firewalls = [], unreadSources = [] }: BaselinePart): boolean =>
    firewalls.length > 0 || unreadSources.some(({ harmless }) => !harmless);
  if (!all.some(({ parts }) => parts.some(holdsAnything))) return [];
  return all.map((each) => ({ ...each, parts: [...each.parts, { libraries: [each.name ?? name] }] }));
}
