import { mismatch } from "./convert.ts";
import { isPending, toUnknown } from "./pending.ts";
import { entriesOf, number, string, type Unknown, type Value } from "./values.ts";

interface Turn {
  readonly key: Value;
  readonly value: Value;
  /** Why this one turn stands for any number of turns. */
  readonly uncertain?: Unknown;
}

/** The turns of a loop over a collection: those that are known, and one for each gap. */
export function turnsOf(collection: Value): Turn[] {
  if (isPending(collection)) return [gap(toUnknown(collection))];
  if (collection.kind === "object") {
    const { sensitive } = collection;
    const turns = entriesOf(collection).map(([key, value]): Turn => ({ key: { ...string(key), sensitive }, value }));
    return collection.rest ? [...turns, gap(collection.rest)] : turns;
  }
  if (collection.kind !== "list") throw mismatch("a collection", collection);
  let shifted: Unknown | undefined;
  return collection.items.map((value, position) => {
    if (!value.spread || !isPending(value)) {
      return { key: collection.type === "set" ? value : (shifted ?? number(position)), value };
    }
    shifted = toUnknown(value);
    return gap(shifted);
  });
}

function gap(why: Unknown): Turn {
  return { key: why, value: why, uncertain: why };
}
