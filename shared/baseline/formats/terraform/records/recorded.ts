// A state or a plan, seen as the mapping sees source. A value is converted only when it is asked for.

import type { Document, Path } from "../../../../input/document.ts";
import { lazy } from "../../../../util/cache.ts";
import { groupBy, isRecord, unique } from "../../../../util/collections.ts";
import { InputError, type Place } from "../../../../util/errors.ts";
import { AFTER_APPLY, type Deployment, type Instance, PUBLIC_ADDRESSES } from "../deployment.ts";
import { checkLimit } from "../hcl/limits.ts";
import { fromJson, list, NULL, object, type Unknown, unknown, type Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";
import { memberOf, type Row } from "./rows.ts";

/** What a plan adds to its planned values. */
export interface Planned {
  /** Shaped like the values, with `true` for what is not known until it is applied. */
  unknowns(row: Row): unknown;
  /** What stands for an unknown value, by the way to it from its resource. */
  link(row: Row, path: Path, place: Place): Value;
  mayBeCopy(row: Row, blocks: string): boolean;
  provider(row: Row): Readonly<Record<string, unknown>> | undefined;
}

/** A value with its two masks. */
interface Marked {
  readonly json: unknown;
  readonly sensitive?: unknown;
  readonly unknown?: unknown;
  readonly path: Path;
}

type Link = (path: Path) => Value;

/** One sensitive field marks a whole set of rules, which makes no secret of their ports and ids. */
const NEVER_SECRET = /port|priority|^self$|^security_groups$|_ids$/;

function step({ json, sensitive, unknown: open, path }: Marked, key: string | number): Marked {
  const isInherited = sensitive === true && !(path.length === 2 && NEVER_SECRET.test(String(key)));
  return {
    json: memberOf(json, key),
    sensitive: isInherited || memberOf(sensitive, key),
    unknown: memberOf(open, key),
    path: [...path, key],
  };
}

function toValue(marked: Marked, link: Link): Value {
  const { json, sensitive, unknown: open, path } = marked;
  checkLimit("levels of nesting", path.length);
  if (open === true) return link(path);
  if (Array.isArray(json)) return list(json.map((_, index) => toValue(step(marked, index), link)));
  if (!isRecord(json)) return { ...fromJson(json), sensitive: sensitive === true };
  // Raw state wraps a value that has no fixed type.
  if (Object.keys(json).sort().join() === "type,value" && Array.isArray(json.type))
    return toValue({ ...marked, json: json.value }, link);
  const keys = unique([...Object.keys(json), ...Object.keys(isRecord(open) ? open : {})]);
  return object(keys.map((key) => [key, toValue(step(marked, key), link)]));
}

class RecordedSettings implements Settings {
  readonly uncertain: Unknown | undefined;

  constructor(
    private readonly marked: Marked,
    private readonly link: Link,
    private readonly placeAt: (path: Path) => Place,
    uncertain?: Unknown,
  ) {
    this.uncertain = uncertain;
  }

  get place(): Place {
    return this.placeAt(this.marked.path);
  }

  has(name: string): boolean {
    return this.get(name).kind !== "null";
  }

  get(name: string): Value {
    return this.uncertain ?? toValue(step(this.marked, name), this.link);
  }

  range(): undefined {
    return undefined;
  }

  blocks(type: string): Settings[] {
    const all = step(this.marked, type);
    const open = (): Settings =>
      new RecordedSettings(this.marked, this.link, this.placeAt, unknown(AFTER_APPLY, this.place));
    if (all.unknown === true) return this.has(type) ? [open()] : [];
    if (all.json === undefined || all.json === null) return [];
    const isBlock = (json: unknown, index: number): boolean => isRecord(json) || memberOf(all.unknown, index) === true;
    if (!Array.isArray(all.json) || !all.json.every(isBlock))
      throw new InputError(`"${type}" is not as Terraform writes it`, this.placeAt(all.path));
    return all.json
      .map((_, index) => step(all, index))
      .map((block) => (block.unknown === true ? open() : new RecordedSettings(block, this.link, this.placeAt)));
  }
}

function toInstance(row: Row, document: Document, planned: Planned | undefined): Instance {
  const place = lazy(() => document.placeOf(row.path));
  const placeAt = (path: Path): Place =>
    path.length === 0 ? place() : document.placeOf([...row.path, row.valuesKey, ...path]);
  const link: Link = (path) => planned?.link(row, path, place()) ?? NULL;
  const marked = { json: row.values, sensitive: row.sensitive, unknown: planned?.unknowns(row), path: [] };
  const { address, module, mode, type, name } = row;
  return Object.assign(new RecordedSettings(marked, link, placeAt), {
    address,
    module,
    mode,
    type,
    name,
    provider: () => new RecordedSettings({ json: planned?.provider(row), path: [] }, () => NULL, place),
    mayBeCopy: (blocks: string) => planned?.mayBeCopy(row, blocks) ?? false,
  });
}

export function recordedDeployment(rows: readonly Row[], document: Document, planned?: Planned): Deployment {
  const instances = new Map(rows.map((row) => [row.address, toInstance(row, document, planned)]));
  const byType = groupBy(instances.values(), ({ type }) => type);
  return {
    resources: (types) => types.flatMap((type) => byType.get(type) ?? []),
    resource: (address) => instances.get(address),
    recorded(address, attribute) {
      const instance = instances.get(address);
      const value = instance?.get(attribute);
      const isUnallocated =
        value?.kind === "string" && value.value === "" && PUBLIC_ADDRESSES.get(instance?.type ?? "") === attribute;
      return value?.kind === "null" || isUnallocated ? undefined : value;
    },
  };
}
