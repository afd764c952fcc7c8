import { posix } from "node:path";
import { present, unique } from "../util/collections.ts";
import type { Files } from "../util/ports.ts";
import { isUrl } from "./formats/yaml/include.ts";
import { mergeScopes } from "./formats/yaml/scopes.ts";
import type { Baseline, BaselinePart } from "./model/baseline.ts";
import { DEFAULT_EXPOSURE, type ExposureSettings } from "./model/exposure.ts";
import type { Inputs, NamedParts } from "./model/format.ts";
import type { RemoteReader } from "./sources.ts";

export interface LoadOptions extends Pick<Inputs, "variables" | "variableFiles" | "defaults" | "workspace"> {
  /** Without it, a URL is bad input. */
  readonly remote?: RemoteReader;
}

function extend(settings: ExposureSettings, { exposure = {} }: BaselinePart): ExposureSettings {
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
  { remote, ...inputs }: LoadOptions = {},
): Promise<NamedParts[]> {
  const given = unique(paths.map((path) => (isUrl(path) ? path : posix.join(path, "."))));
  if (given.length === 0) return [];
  // The readers of all the formats take a while to load, and a scan needs no baseline.
  const { SourceReader } = await import("./sources.ts");
  return new SourceReader(files, remote).read(given, { ...inputs, expected: Object.keys(inputs.variables ?? {}) });
}

/** Reads files and folders into one desired state. With no path, that is the empty one. */
export async function loadBaseline(paths: readonly string[], files: Files, options?: LoadOptions): Promise<Baseline> {
  const sources = await loadSources(paths, files, options);
  const parts = sources.flatMap((source) => source.parts);
  return {
    sources: unique(present(sources.flatMap(({ name, parts: own }) => own.map(({ source }) => source ?? name)))),
    firewalls: parts.flatMap((part) => part.firewalls ?? []),
    gaps: parts.flatMap((part) => part.gaps ?? []),
    exceptions: parts.flatMap((part) => part.exceptions ?? []),
    checks: parts.flatMap((part) => part.checks ?? []),
    exposure: parts.reduce(extend, DEFAULT_EXPOSURE),
    scopes: mergeScopes(parts),
    networks: parts.flatMap((part) => part.networks ?? []),
    services: parts.flatMap((part) => part.services ?? []),
    controllers: parts.flatMap((part) => part.controllers ?? []),
    flows: parts.flatMap((part) => part.flows ?? []),
    profiles: parts.flatMap((part) => part.profiles ?? []),
    hosts: parts.flatMap((part) => part.hosts ?? []),
    notify: parts.findLast((part) => part.notify)?.notify,
    fix: parts.findLast((part) => part.fix)?.fix,
    notices: unique(parts.flatMap((part) => part.notices ?? [])),
  };
}
