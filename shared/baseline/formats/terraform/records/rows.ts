// Reads the resource instances of a state or a plan into one shape, without interpreting their values.
import * as z from "zod";
import type { Document, KeyPath } from "../../../../input/document.ts";
import { isRecord } from "../../../../util/collections.ts";
import { InputError, type Place } from "../../../../util/errors.ts";
import { fileOf } from "../../../path-contents.ts";
import { blockAddress, type InstanceName } from "../../../values/addresses.ts";
import { checkLimit } from "../../../values/limits.ts";
import { type Unknown, unknown } from "../../../values/value.ts";
import { expandFlat } from "./flat-attributes.ts";

export interface ResourceRow extends InstanceName {
  readonly key: string | number | undefined;
  readonly values: Readonly<Record<string, unknown>>;
  /** Shaped like the values, with `true` for what is sensitive. */
  readonly sensitive: unknown;
  /** Where the instance is in the file, and the key under which its values are. */
  readonly path: KeyPath;
  readonly valuesKey: string;
}

const fields = z.custom<Record<string, unknown>>(isRecord);
const key = z.union([z.string(), z.number()]).nullish();
const identityFields = { mode: z.enum(["managed", "data"]).default("managed"), type: z.string(), name: z.string() };
const step = z.object({ type: z.string(), value: z.unknown() });

const rawInstance = z.object({
  index_key: key,
  deposed: z.string().nullish(),
  attributes: fields.nullish(),
  attributes_flat: fields.nullish(),
  sensitive_attributes: z.array(z.array(step)).catch([]),
});
const rawResource = z.object({ ...identityFields, module: z.string().nullish(), instances: z.array(rawInstance) });
const rawState = z.object({ resources: z.array(rawResource).nullish() });

const oldResource = z.object({
  primary: z.object({ id: z.string().optional(), attributes: fields.nullish() }).nullish(),
});
const oldModule = z.object({ path: z.array(z.string()), resources: z.record(z.string(), oldResource).nullish() });
const oldState = z.object({ modules: z.array(oldModule) });

const shownResource = z.object({
  ...identityFields,
  index: key,
  deposed_key: z.string().nullish(),
  values: fields.nullish(),
  sensitive_values: z.unknown().optional(),
});
const shownModule = z.object({
  address: z.string().nullish(),
  resources: z.array(shownResource).nullish(),
  child_modules: z.array(z.unknown()).nullish(),
});

/** Like `validate`, but never quotes a value: these files hold secrets. */
export function parseRedacted<T>(schema: z.ZodType<T>, value: unknown, path: KeyPath, document: Document): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const at = [...path, ...(result.error.issues[0]?.path ?? [])];
  const name = at.findLast((each) => typeof each === "string");
  throw new InputError(`"${String(name)}" is not as Terraform writes it`, document.placeOf(at));
}

function addressOf(row: Omit<InstanceName, "address"> & Pick<ResourceRow, "key">): string {
  return blockAddress(row) + (row.key === undefined ? "" : `[${JSON.stringify(row.key)}]`);
}

/** Keeps only the first step of each path, so that the whole attribute counts as sensitive. */
function sensitiveMask(paths: readonly (readonly z.output<typeof step>[])[]): Record<string, true> {
  return Object.fromEntries(paths.map(([head]) => [String(head?.value), true]));
}

/** Versions 1 to 3 key each instance as `[data.]TYPE.NAME[.INDEX]`. */
function readOldRows(json: Record<string, unknown>, document: Document): ResourceRow[] {
  return parseRedacted(oldState, json, [], document).modules.flatMap(({ path: calls, resources }, at) =>
    Object.entries(resources ?? {}).flatMap(([written, { primary }]): ResourceRow[] => {
      const [, data, type = "", name = "", index] = /^(data\.)?([^.]*)\.?([^.]*)(?:\.(\d+))?/.exec(written) ?? [];
      const module = calls
        .slice(1)
        .map((call) => `module.${call}`)
        .join(".");
      const own = {
        module,
        mode: data ? "data" : "managed",
        type,
        name,
        key: index ? Number(index) : undefined,
      } as const;
      const values = { id: primary?.id, ...expandFlat(primary?.attributes ?? {}) };
      const path = ["modules", at, "resources", written];
      return primary
        ? [{ ...own, address: addressOf(own), values, sensitive: undefined, path, valuesKey: "primary" }]
        : [];
    }),
  );
}

function readRawRows(json: Record<string, unknown>, document: Document): ResourceRow[] {
  const refuse = (reason: string): InputError => new InputError(reason, document.placeOf(["version"]));
  if ("encrypted_data" in json) throw refuse("this state is encrypted: use the output of `tofu show -json`");
  if (typeof json.version !== "number") throw refuse('"version" is not as Terraform writes it');
  if (json.version > 4) throw refuse("this state is newer than version 4: use `terraform show -json`");
  if (json.version !== 4) return readOldRows(json, document);
  return (parseRedacted(rawState, json, [], document).resources ?? []).flatMap(({ instances, ...resource }, at) =>
    instances.flatMap((instance, index) => {
      if (instance.deposed) return [];
      const own = { ...resource, module: resource.module ?? "", key: instance.index_key ?? undefined };
      const path = ["resources", at, "instances", index];

      const sensitive = sensitiveMask(instance.sensitive_attributes);
      const values = instance.attributes ?? expandFlat(instance.attributes_flat ?? {});
      return { ...own, address: addressOf(own), values, sensitive, path, valuesKey: "attributes" };
    }),
  );
}

/** Reads the module tree that `show -json` prints, for a state and a plan alike. */
export function readShownRows(path: KeyPath, document: Document, depth = 0): ResourceRow[] {
  checkLimit("levels of modules", depth, () => ({ file: fileOf(document) }));
  const json = memberOf(document.value, ...path);
  if (json === undefined) return [];
  const { address, resources, child_modules: children } = parseRedacted(shownModule, json, path, document);
  const rows = (resources ?? []).flatMap(({ mode, type, name, index, ...resource }, at) => {
    if (resource.deposed_key) return [];
    const own = { module: address ?? "", mode, type, name, key: index ?? undefined };
    const found = { values: resource.values ?? {}, sensitive: resource.sensitive_values, valuesKey: "values" };
    return { ...own, ...found, address: addressOf(own), path: [...path, "resources", at] };
  });
  const below = (children ?? []).flatMap((_, at) => readShownRows([...path, "child_modules", at], document, depth + 1));
  return [...rows, ...below];
}

export function readStateRows(document: Document): ResourceRow[] {
  const json = isRecord(document.value) ? document.value : {};
  if (!("format_version" in json)) return readRawRows(json, document);
  if (!("values" in json))
    throw new InputError("`terraform show` found no state: check the folder and the workspace", document.placeOf([]));
  return readShownRows(["values", "root_module"], document);
}

export function knownAfterApply(place: Place): Unknown {
  return unknown("the plan does not know it until it is applied", place, { needs: "apply" });
}

/** The value that the keys lead to, through own properties only. */
export function memberOf(json: unknown, ...keys: KeyPath): unknown {
  const member = (outer: unknown, key: PropertyKey): unknown =>
    typeof outer === "object" && outer !== null && Object.hasOwn(outer, key) ? Reflect.get(outer, key) : undefined;
  return keys.reduce(member, json);
}
