// A state or a plan as a `Deployment`. Values are converted on demand.

import type { Document, KeyPath } from "../../../../input/document.ts";
import { lazy } from "../../../../util/cache.ts";
import { groupBy, isRecord, unique } from "../../../../util/collections.ts";
import { InputError, type Place } from "../../../../util/errors.ts";
import type { Deployment, Instance } from "../deployment.ts";
import { knownAfterApply, PUBLIC_IP_ATTRIBUTES } from "../deployment.ts";
import { checkLimit } from "../hcl/limits.ts";
import { fromJson, list, NULL, object, type Unknown, type Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";
import { memberOf, type ResourceRow } from "./rows.ts";

/** The information that a plan has beyond its planned values. */
export interface PlanDetails {
  /** Shaped like the values, with `true` for what is not known until it is applied. */
  unknowns(row: ResourceRow): unknown;
  /** The value to use for an unknown attribute, given its path in the resource. */
  link(row: ResourceRow, path: KeyPath, place: Place): Value;
  mayBeCopy(row: ResourceRow, blocks: string): boolean;
  provider(row: ResourceRow): Readonly<Record<string, unknown>> | undefined;
}

/** A JSON value with its masks of sensitive and unknown parts. */
interface MaskedJson {
  readonly json: unknown;
  readonly sensitive?: unknown;
  readonly unknown?: unknown;
  readonly path: KeyPath;
}

type Link = (path: KeyPath) => Value;

/** One sensitive field marks a whole set of rules as sensitive, but their ports and ids are still not secret. */
const NEVER_SECRET = /port|priority|^self$|^security_groups$|_ids$/;

function descend({ json, sensitive, unknown: open, path }: MaskedJson, key: string | number): MaskedJson {
  const isInherited = sensitive === true && !(path.length === 2 && NEVER_SECRET.test(String(key)));
  return {
    json: memberOf(json, key),
    sensitive: isInherited || memberOf(sensitive, key),
    unknown: memberOf(open, key),
    path: [...path, key],
  };
}

function toValue(masked: MaskedJson, link: Link): Value {
  const { json, sensitive, unknown: open, path } = masked;
  checkLimit("levels of nesting", path.length);
  if (open === true) return link(path);
  if (Array.isArray(json)) return list(json.map((_, index) => toValue(descend(masked, index), link)));
  if (!isRecord(json)) return { ...fromJson(json), sensitive: sensitive === true };
  // Raw state wraps a value that has no fixed type.
  if (Object.keys(json).sort().join() === "type,value" && Array.isArray(json.type))
    return toValue({ ...masked, json: json.value }, link);
  const keys = unique([...Object.keys(json), ...Object.keys(isRecord(open) ? open : {})]);
  return object(keys.map((key) => [key, toValue(descend(masked, key), link)]));
}

class RecordedSettings implements Settings {
  readonly uncertain: Unknown | undefined;

  constructor(
    private readonly masked: MaskedJson,
    private readonly link: Link,
    private readonly placeAt: (path: KeyPath) => Place,
    uncertain?: Unknown,
  ) {
    this.uncertain = uncertain;
  }

  get place(): Place {
    return this.placeAt(this.masked.path);
  }

  has(name: string): boolean {
    return this.get(name).kind !== "null";
  }

  get(name: string): Value {
    return this.uncertain ?? toValue(descend(this.masked, name), this.link);
  }

  range(): undefined {
    return undefined;
  }

  blocks(type: string): Settings[] {
    const all = descend(this.masked, type);
    const open = (): Settings =>
      new RecordedSettings(this.masked, this.link, this.placeAt, knownAfterApply(this.place));
    if (all.unknown === true) return this.has(type) ? [open()] : [];
    if (all.json === undefined || all.json === null) return [];
    const isBlock = (json: unknown, index: number): boolean => isRecord(json) || memberOf(all.unknown, index) === true;
    if (!Array.isArray(all.json) || !all.json.every(isBlock))
      throw new InputError(`"${type}" is not as Terraform writes it`, this.placeAt(all.path));
    return all.json
      .map((_, index) => descend(all, index))
      .map((block) => (block.unknown === true ? open() : new RecordedSettings(block, this.link, this.placeAt)));
  }
}

function toInstance(row: ResourceRow, document: Document, planned: PlanDetails | undefined): Instance {
  const place = lazy(() => document.placeOf(row.path));
  const placeAt = (path: KeyPath): Place =>
    path.length === 0 ? place() : document.placeOf([...row.path, row.valuesKey, ...path]);
  const link: Link = (path) => planned?.link(row, path, place()) ?? NULL;
  const masked = { json: row.values, sensitive: row.sensitive, unknown: planned?.unknowns(row), path: [] };
  const { address, module, mode, type, name } = row;
  return Object.assign(new RecordedSettings(masked, link, placeAt), {
    address,
    module,
    mode,
    type,
    name,
    provider: () => new RecordedSettings({ json: planned?.provider(row), path: [] }, () => NULL, place),
    mayBeCopy: (blocks: string) => planned?.mayBeCopy(row, blocks) ?? false,
  });
}

export function recordedDeployment(
  rows: readonly ResourceRow[],
  document: Document,
  planned?: PlanDetails,
): Deployment {
  const instances = new Map(rows.map((row) => [row.address, toInstance(row, document, planned)]));
  const byType = groupBy(instances.values(), ({ type }) => type);
  return {
    resources: (types) => types.flatMap((type) => byType.get(type) ?? []),
    resource: (address) => instances.get(address),
    recorded(address, attribute) {
      const instance = instances.get(address);
      const value = instance?.get(attribute);
      const isUnallocated =
        value?.kind === "string" && value.value === "" && PUBLIC_IP_ATTRIBUTES.get(instance?.type ?? "") === attribute;
      return value?.kind === "null" || isUnallocated ? undefined : value;
    },
  };
}
