import * as z from "zod";
import { type Document, findKey, type KeyPath } from "../../input/document.ts";
import { type Named, NO_TAGS, type Resource, type Tags } from "../../model/resource.ts";
import { isRecord, unique } from "../../util/collections.ts";

type Fields = Record<string, unknown>;
type ObjectSchema<Shape extends z.ZodRawShape> = z.ZodType<z.output<z.ZodObject<Shape>>>;

/**
 * An ARM object in any of its spellings: fields under `properties` (ARM) or flattened (the SDK and `az`),
 * keys in any letter case, and null or "" for a field that is not set.
 */
export function arm<Shape extends z.ZodRawShape>(shape: Shape): ObjectSchema<Shape> {
  const keys = new Map(Object.keys(shape).map((key) => [key.toLowerCase(), key]));
  // PowerShell calls the tags `Tag`.
  if (keys.has("tags")) keys.set("tag", "tags");
  const gather = (from: Fields, into: Fields, nested: boolean): Fields => {
    for (const [written, value] of Object.entries(from)) {
      const name = written.toLowerCase();
      const key = keys.get(name);
      if (key && value !== null && value !== "") into[key] = value;
      else if (name !== "properties" || nested || value === null) continue;
      else if (isRecord(value)) gather(value, into, true);
      // Left in for the schema to refuse: a resource with unreadable properties must not pass for one with none.
      else into.properties = value;
    }
    return into;
  };
  const schema = z.object({ ...shape, properties: z.object({}).optional() });
  return z.preprocess((value) => (isRecord(value) ? gather(value, {}, false) : value), schema) as ObjectSchema<Shape>;
}

/** Where a key that `arm` gathered is written in an object. */
function findKeyPath(key: PropertyKey, value: unknown, nested = false): KeyPath {
  if (Array.isArray(value)) return [key];
  const [own, properties] = [findKey(value, String(key)), findKey(value, "properties")];
  if (own) return [own];
  const inner = properties && !nested ? findKeyPath(key, valueAt(value, [properties]), true) : [];
  return properties && inner.length > 0 ? [properties, ...inner] : [];
}

function valueAt(value: unknown, path: KeyPath): unknown {
  return path.reduce((outer, key) => (outer as Record<PropertyKey, unknown> | null | undefined)?.[key], value);
}

/** Wraps a resource's document, so that the paths of an `arm` schema find the keys as they are written. */
export function withArmPlaces(document: Document): Document {
  const written = (path: KeyPath): KeyPath => {
    const steps: PropertyKey[] = [];
    for (const key of path) steps.push(...findKeyPath(key, valueAt(document.value, steps)));
    return steps;
  };
  return { value: document.value, placeOf: (path) => document.placeOf(written(path)) };
}

/** A list that may be left out, or be written as its only item. */
export function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => (value === undefined ? [] : [value].flat()), z.array(item)).default([]);
}

export const text: z.ZodOptional<z.ZodString> = z.string().optional();

export function anyCaseEnum<const Words extends readonly string[]>(words: Words): z.ZodType<Words[number]> {
  return z.string().toLowerCase().pipe(z.enum(words));
}

/** Different APIs spell one id in different letter case. */
export const id: z.ZodType<string> = z.string().transform((written) => written.toLowerCase());

/** A nested resource, of which only the id can be relied on. */
export const link: z.ZodType<string> = arm({ id }).transform((resource) => resource.id);

const tags: z.ZodType<Tags> = z
  .record(z.string(), z.coerce.string())
  .optional()
  .transform((record) => (record ? new Map(Object.entries(record)) : NO_TAGS));

/** The fields that every top-level resource has. */
export const baseFields = { id, name: text, location: text, tags };
export type ArmResource = z.output<z.ZodObject<typeof baseFields>>;

export function lastSegment(resourceId: string): string {
  return resourceId.slice(resourceId.lastIndexOf("/") + 1);
}

/** The resource that a child, such as a subnet or an IP configuration, belongs to. */
export function parentOf(childId: string): string {
  return childId.split("/").slice(0, -2).join("/");
}

export function named(resourceId: string): Named {
  return { id: resourceId, name: lastSegment(resourceId) };
}

export function idAndName(item: { readonly id: string; readonly name?: string }): Named {
  return { id: item.id, name: item.name ?? lastSegment(item.id) };
}

export function toResource(item: ArmResource, scope: string, networkIds: string[] = []): Omit<Resource, "kind"> {
  return { ...idAndName(item), scope, region: item.location, networks: unique(networkIds).map(named), tags: item.tags };
}
