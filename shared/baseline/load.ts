import { posix } from "node:path";
import { present, unique } from "../util/collections.ts";
import { type Files, isUrl } from "../util/io.ts";
import { mergeScopes } from "./merge-scopes.ts";
import type { Baseline, BaselinePart } from "./model/baseline.ts";
import type { BicepCompiler } from "./model/bicep.ts";
import { DEFAULT_EXPOSURE, type ExposureSettings } from "./model/exposure.ts";
import type { DeploymentInputs, LoadedSource } from "./model/format.ts";
import type { RemoteReader } from "./sources.ts";
import { withUnreadRules } from "./unread-parts.ts";

export interface LoadOptions
  extends Pick<DeploymentInputs, "variables" | "variableFiles" | "defaults" | "workspace" | "everyVariant"> {
  /** Without a remote reader, a URL is bad input. */
  readonly remote?: RemoteReader;
  /** Without a compiler, Bicep is read only through a compiled template beside it. */
  readonly bicep?: BicepCompiler;
}

function mergeExposure(settings: ExposureSettings, { exposure = {} }: BaselinePart): ExposureSettings {
  return {
    ipv4Prefix: exposure.ipv4Prefix ?? settings.ipv4Prefix,
    ipv6Prefix: exposure.ipv6Prefix ?? settings.ipv6Prefix,
    broadTags: [...settings.broadTags, ...(exposure.broadTags ?? [])],
    sensitive: [...(exposure.sensitive ?? []), ...settings.sensitive],
  };
}

/** Reads files and folders, and all that they include, keeping each deployment apart. */
export async function loadSources(
  paths: readonly string[],
  files: Files,
  { remote, bicep, ...inputs }: LoadOptions = {},
): Promise<LoadedSource[]> {
  const given = unique(paths.map((path) => (isUrl(path) ? path : posix.join(path, "."))));
  if (given.length === 0) return [];
  // Imported lazily: the format readers are slow to load, and a scan may have no baseline.
  const { SourceReader } = await import("./sources.ts");
  const expected = Object.keys(inputs.variables ?? {});
  return withUnreadRules(await new SourceReader(files, remote, bicep).read(given, { ...inputs, expected }));
}

/** Reads files and folders into one desired state, which is empty if there are no paths. */
export async function loadBaseline(paths: readonly string[], files: Files, options?: LoadOptions): Promise<Baseline> {
  const sources = await loadSources(paths, files, options);
  const parts = sources.flatMap((source) => source.parts);
  return {
    sources: unique(present(sources.flatMap(({ name, parts: own }) => own.map(({ source }) => source ?? name)))),
    firewalls: parts.flatMap((part) => part.firewalls ?? []),
    unreadSources: parts.flatMap((part) => part.unreadSources ?? []),
    dropped: parts.flatMap((part) => part.dropped ?? []),
    attachments: parts.flatMap((part) => part.attachments ?? []),
    unsimulated: parts.flatMap((part) => part.unsimulated ?? []),
    exceptions: parts.flatMap((part) => part.exceptions ?? []),
    checks: parts.flatMap((part) => part.checks ?? []),
    exposure: parts.reduce(mergeExposure, DEFAULT_EXPOSURE),
    scopes: mergeScopes(parts),
    networks: parts.flatMap((part) => part.networks ?? []),
    addressSets: parts.flatMap((part) => part.addressSets ?? []),
    services: parts.flatMap((part) => part.services ?? []),
    controllers: parts.flatMap((part) => part.controllers ?? []),
    flows: parts.flatMap((part) => part.flows ?? []),
    partners: parts.flatMap((part) => part.partners ?? []),
    profiles: parts.flatMap((part) => part.profiles ?? []),
    hosts: parts.flatMap((part) => part.hosts ?? []),
    valuesFiles: parts.flatMap((part) => part.valuesFiles ?? []),
    environments: parts.flatMap((part) => part.environments ?? []),
    libraries: parts.flatMap((part) => part.libraries ?? []),
    notify: parts.findLast((part) => part.notify)?.notify,
    fix: parts.findLast((part) => part.fix)?.fix,
    notices: unique(parts.flatMap((part) => part.notices ?? [])),
  };
}
