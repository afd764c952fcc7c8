// A state or a plan as a `Deployment`. Values are converted on demand.

import type { Document, KeyPath } from "../../../../input/document.ts";
import { lazy } from "../../../../util/cache.ts";
import { groupBy, isRecord, unique } from "../../../../util/collections.ts";
import { InputError, type Place } from "../../../../util/errors.ts";
import { type Deployment, type Instance, PUBLIC_IP_ATTRIBUTES, type Settings } from "../../../resources/deployment.ts";
import { checkLimit } from "../../../values/limits.ts";
import { fromJson, list, NULL, object, type Unknown, type Value } from "../../../values/value.ts";
import { knownAfterApply, memberOf, type ResourceRow } from "./rows.ts";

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

function descend({ json, sensitive, unknown, path }: MaskedJson, key: string | number): MaskedJson {
  const isInherited = sensitive === true && !(path.length === 2 && NEVER_SECRET.test(String(key)));
  return {
    json: memberOf(json, key),
    sensitive: isInherited || memberOf(sensitive, key),
    unknown: memberOf(unknown, key),
    path: [...path, key],
  };
}

function toValue(masked: MaskedJson, link: Link): Value {
  const { json, sensitive, unknown, path } = masked;
  checkLimit("levels of nesting", path.length);
  if (unknown === true) return link(path);
  if (Array.isArray(json)) return list(json.map((_, index) => toValue(descend(masked, index), link)));
  if (!isRecord(json)) return { ...fromJson(json), sensitive: sensitive === true };
  // Raw state wraps a value that has no fixed type.
  if (Object.keys(json).sort().join() === "type,value" && Array.isArray(json.type))
    return toValue({ ...masked, json: json.value }, link);
  const keys = unique([...Object.keys(json), ...Object.keys(isRecord(unknown) ? unknown : {})]);
  return object(keys.map((key) => [key, toValue(descend(masked, key), link)]));
}

class RecordedSettings implements Settings {
  constructor(
    private readonly masked: MaskedJson,
    private readonly link: Link,
    private readonly placeAt: (path: KeyPath) => Place,
    readonly uncertain?: Unknown,
  ) {}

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
    const unknownBlock = (): Settings =>
      new RecordedSettings(this.masked, this.link, this.placeAt, knownAfterApply(this.place));
    if (all.unknown === true) return this.has(type) ? [unknownBlock()] : [];
    if (all.json === undefined || all.json === null) return [];
    const isBlock = (json: unknown, index: number): boolean => isRecord(json) || memberOf(all.unknown, index) === true;
    if (!Array.isArray(all.json) || !all.json.every(isBlock))
      throw new InputError(`"${type}" is not as Terraform writes it`, this.placeAt(all.path));
    return all.json
      .map((_, index) => descend(all, index))
      .map((block) => (block.unknown === true ? unknownBlock() : new RecordedSettings(block, this.link, this.placeAt)));
  }
}

function toInstance(row: ResourceRow, document: Document, plan: PlanDetails | undefined): Instance {
  const place = lazy(() => document.placeOf(row.path));
  const placeAt = (path: KeyPath): Place =>
    path.length === 0 ? place() : document.placeOf([...row.path, row.valuesKey, ...path]);
  const link: Link = (path) => plan?.link(row, path, place()) ?? NULL;
  const masked = { json: row.values, sensitive: row.sensitive, unknown: plan?.unknowns(row), path: [] };
  const { address, module, mode, type, name } = row;
  const provider = (): Settings => new RecordedSettings({ json: plan?.provider(row), path: [] }, () => NULL, place);
  const mayBeCopy = (blocks: string): boolean => plan?.mayBeCopy(row, blocks) ?? false;
  const settings = new RecordedSettings(masked, link, placeAt);
  return Object.assign(settings, { address, module, mode, type, name, provider, mayBeCopy });
}

export function recordedDeployment(rows: readonly ResourceRow[], document: Document, plan?: PlanDetails): Deployment {
  const instances = new Map(rows.map((row) => [row.address, toInstance(row, document, plan)]));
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
