// Terraform 0.11 and earlier record a resource as flat keys, such as `ingress.2214680975.from_port`.
import { groupBy } from "../../../../util/collections.ts";
import { checkLimit } from "../../../values/limits.ts";

type Entry = readonly [key: string, value: unknown];

/** `#` counts the elements of a list or a set, and `%` those of a map, whose keys may hold dots. */
function expand(entries: readonly Entry[], depth: number): unknown {
  const has = (marker: string): boolean => entries.some(([key]) => key === marker);
  const leaf = entries.find(([key]) => key === "");
  if (leaf) return leaf[1];
  const members = entries.filter(([key]) => key !== "#" && key !== "%");
  // Before 0.7, `#` also counted maps.
  const isList = has("#") && members.every(([key]) => /^~?-?\d+(\.|$)/.test(key));
  if (has("%") || (has("#") && !isList)) return Object.fromEntries(members);
  const fields = expandFields(members, depth + 1);
  return isList ? Object.values(fields) : fields;
}

function expandFields(entries: readonly Entry[], depth: number): Record<string, unknown> {
  checkLimit("levels of nesting", depth);
  const byName = [...groupBy(entries, ([key]) => key.replace(/\..*/s, ""))];
  return Object.fromEntries(
    byName.map(([name, own]) => [
      name,
      expand(
        own.map(([key, value]) => [key.slice(name.length + 1), value]),
        depth,
      ),
    ]),
  );
}

/** Every value is text there, a boolean too. */
export function expandFlat(attributes: Readonly<Record<string, unknown>>): Record<string, unknown> {
  const typed = ([key, value]: Entry): Entry => [
    key,
    !key.startsWith("tags.") && (value === "true" || value === "false") ? value === "true" : value,
  ];
  return expandFields(Object.entries(attributes).map(typed), 0);
}
