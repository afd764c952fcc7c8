// Tells which module of terraform-aws-modules a `source` names, and which of its releases a `version` allows.

import { releaseOf } from "./stand-in.ts";

export interface KnownSource {
  /** Such as `security-group`. */
  readonly name: string;
  /** A folder such as `modules/ssh`, or empty. */
  readonly submodule: string;
  readonly lowest: number;
  readonly highest: number;
  /** Set if the call does not tell the release, as when it names a commit. */
  readonly isVague: boolean;
}

const REGISTRY =
  /^(?:tfr:\/\/)?(?:registry\.(?:terraform\.io|opentofu\.org))?\/?terraform-aws-modules\/([\w-]+)\/aws(?:\/+(.*))?$/i;
const GITHUB =
  /^(?:git::)?(?:(?:https|ssh):\/\/)?(?:git@)?github\.com[:/]terraform-aws-modules\/terraform-aws-([\w-]+)(?:\.git)?(?:\/+(.*))?$/i;
const CONSTRAINT = /^\s*(=|!=|>=|<=|>|<|~>)?\s*v?(\d+(?:\.\d+){0,2})\s*$/;

function bounds(operator: string, version: string): [number, number] {
  const release = releaseOf(version);
  const step = version.split(".").length === 3 ? 1e3 : 1e6;
  const byOperator: Record<string, [number, number]> = {
    ">=": [release, Infinity],
    ">": [release + 1, Infinity],
    "<=": [0, release],
    "<": [0, release - 1],
    "!=": [0, Infinity],
    "~>": [release, release - (release % step) + step - 1],
  };
  return byOperator[operator] ?? [release, release];
}

function allowedReleases(constraints: string | undefined): Omit<KnownSource, "name" | "submodule"> {
  const parts = constraints?.split(",").map((part) => CONSTRAINT.exec(part)) ?? [];
  const all = parts.flatMap((part) => (part ? [bounds(part[1] ?? "=", part[2] ?? "")] : []));
  return {
    lowest: Math.max(0, ...all.map(([low]) => low)),
    highest: Math.min(...all.map(([, high]) => high)),
    isVague: all.length < parts.length,
  };
}

export function knownSource(source: string, version: string | undefined): KnownSource | undefined {
  const [address = "", query] = source.split("?");
  const [, name, folder = ""] = REGISTRY.exec(address) ?? GITHUB.exec(address) ?? [];
  if (name === undefined) return undefined;
  const parameters = new URLSearchParams(query);
  const pinned = parameters.get("ref")?.replace(/^(refs\/)?tags\//, "") ?? parameters.get("version") ?? version;
  const submodule = folder.replace(/^\.(\/|$)|\/+\.?$/g, "");
  return { name: name.toLowerCase(), submodule, ...allowedReleases(pinned === "master" ? undefined : pinned) };
}
