// The environments that share a root, each by a variable file. The proof covers only those that were read.
import { posix } from "node:path";
import { isEnvironmentFile } from "../../baseline/formats/terraform/values-files.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { groupBy, unique } from "../../util/collections.ts";
import type { Place } from "../../util/errors.ts";
import { listOf } from "../../util/words.ts";
import type { Reason, SourceReplacement } from "../goal.ts";
import type { TextEdit } from "../text-edits.ts";
import type { BaselineFiles } from "../workspace.ts";
import { rootFileOf } from "./hcl-calls.ts";

const unreadByRoot = memoiseWeak(({ baseline, contents }: BaselineFiles) =>
  groupBy(
    baseline.environments.filter(({ file }) => !contents.has(posix.normalize(file))),
    ({ root }) => posix.join(root, "."),
  ),
);

/** Why the change may not be written where other environments would get it too. A stale address is wrong in them all. */
export function whyNotForAll(
  { peer, everywhere }: SourceReplacement,
  place: Place,
  loaded: BaselineFiles,
): Reason | undefined {
  const unread = unreadByRoot(loaded).get(posix.dirname(rootFileOf(place)));
  if (!unread || everywhere) return undefined;
  const files = listOf(unique(unread.map(({ file }) => file)), 3);
  return `the root may also be deployed with ${files}, for which no edit is proven: set ${peer.text} in each environment's variable file, and name this one's with --var-file`;
}

export function isForOneEnvironment(edits: readonly TextEdit[]): boolean {
  return edits.every(({ file }) => isEnvironmentFile(file));
}
