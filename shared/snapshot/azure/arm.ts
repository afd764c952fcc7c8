import * as z from "zod";
import { arm, text } from "../../input/arm.ts";
import { type Document, findKey, type KeyPath } from "../../input/document.ts";
import { lastSegment, type Named, NO_TAGS, type Resource, type Tags } from "../../model/resource.ts";
import { Ranges } from "../../packets/ranges.ts";
import { ALL_PORTS, parsePorts } from "../../packets/service.ts";
import { unique } from "../../util/collections.ts";

export { anyCaseEnum, arm, list, text } from "../../input/arm.ts";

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

/** A rule that lists no ports is for all of them. */
export function parsePortList(written: readonly string[]): Ranges {
  return written.length > 0 ? Ranges.union(written.map(parsePorts)) : ALL_PORTS;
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
