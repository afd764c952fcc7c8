// Packs a baseline from local files, to go with a deployment's code.

import { allTargets } from "../shared/alerts/routing.ts";
import { loadBaseline } from "../shared/baseline/load.ts";
import { namedUnits } from "../shared/baseline/model/notify.ts";
import { argumentOf, type TargetKind, traitsOf } from "../shared/baseline/model/targets.ts";
import { type PackedBaseline, packBaseline, packedCompiler, packedFiles } from "../shared/fanout/packed-baseline.ts";
import type { BaselineNeeds } from "../shared/fanout/settings.ts";
import { compileBicep } from "./bicep.ts";
import { confinedFiles } from "./confined-files.ts";

export async function packLocal(
  paths: readonly string[],
  allowPath?: readonly string[],
): Promise<{ packed: PackedBaseline; needs: BaselineNeeds }> {
  const packed = await packBaseline(paths, confinedFiles({ baseline: paths, allowPath }), undefined, compileBicep);
  // The copy is read just as the function will read it.
  const { scopes, notify, notices, unreadSources } = await loadBaseline(paths, packedFiles(packed), {
    remote: async () => undefined,
    bicep: packedCompiler(packed),
  });
  const targetsOf = (kind: TargetKind): string[] => allTargets(notify).filter((each) => traitsOf(each)?.kind === kind);
  const needs: BaselineNeeds = {
    aws: scopes.aws,
    readsAzure: scopes.azure !== undefined,
    routesByUnit: namedUnits(notify).length > 0,
    excludedKinds: scopes.excludedKinds ?? [],
    topics: targetsOf("sns"),
    hubs: targetsOf("securityhub").map((target) => ({ region: argumentOf(target) })),
    remotes: packed.remotes.map(([url]) => url),
    files: packed.files.map(([path]) => path),
    notices: [...notices, ...unreadSources.filter(({ harmless }) => !harmless).map(({ reason }) => reason)],
  };
  return { packed, needs };
}
