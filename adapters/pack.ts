// Packs a baseline from local files, to go with a deployment's code.
import { targetsOf } from "../shared/alerts/routing.ts";
import { loadBaseline } from "../shared/baseline/load.ts";
import { filesOf, type PackedBaseline, packBaseline } from "../shared/fanout/baseline.ts";
import type { BaselineNeeds } from "../shared/fanout/settings.ts";
import { localFiles } from "./files.ts";

export async function packLocal(paths: readonly string[]): Promise<{ packed: PackedBaseline; needs: BaselineNeeds }> {
  const packed = await packBaseline(paths, localFiles);
  // The copy is read just as the function will read it.
  const { scopes, notify, notices } = await loadBaseline(paths, filesOf(packed), { remote: async () => undefined });
  const needs: BaselineNeeds = {
    aws: scopes.aws,
    readsAzure: scopes.azure !== undefined,
    topics: targetsOf(notify).filter((target) => target.startsWith("arn:")),
    remotes: packed.remotes.map(([url]) => url),
    files: packed.files.map(([path]) => path),
    notices,
  };
  return { packed, needs };
}
