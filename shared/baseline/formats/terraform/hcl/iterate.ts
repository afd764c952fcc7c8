import { withBounds } from "../../../values/bounds.ts";
import { typeMismatch } from "../../../values/convert.ts";
import { isPending, toUnknown } from "../../../values/pending.ts";
import { entriesOf, number, object, string, type Unknown, type Value } from "../../../values/value.ts";
import { type Scope, withName } from "./scope.ts";

interface Iteration {
  readonly key: Value;
  readonly value: Value;
  /** Why this iteration stands for any number of iterations. */
  readonly uncertain?: Unknown;
  /** The unknown map that may give this key another value. */
  readonly replacedBy?: Unknown;
}

/** The iterations of a loop over a collection: the known ones, and one for each unknown part. */
export function listIterations(collection: Value): Iteration[] {
  if (isPending(collection)) return [unknownIteration(toUnknown(collection), collection)];
  if (collection.kind === "object") {
    const { sensitive, overridable, rest } = collection;
    const known = entriesOf(collection).map(([key, value]) => ({
      key: { ...string(key), sensitive },
      value,
      replacedBy: overridable?.has(key) ? rest : undefined,
    }));
    return collection.rest ? [...known, unknownIteration(collection.rest)] : known;
  }
  if (collection.kind !== "list") throw typeMismatch("a collection", collection);
  let unknownIndex: Unknown | undefined;
  return collection.items.map((value, position) => {
    if (!value.spread || !isPending(value)) {
      return { key: collection.type === "set" ? value : (unknownIndex ?? number(position)), value };
    }
    unknownIndex = toUnknown(value);
    return unknownIteration(unknownIndex, value);
  });
}

function unknownIteration(why: Unknown, from?: Value): Iteration {
  return { key: why, value: withBounds(why, from?.bounds), uncertain: why };
}

/** Binds `each`, or a dynamic block's iterator. */
export function withIteration(scope: Scope, name: string, key: Value, value: Value): Scope {
  return withName(scope, name, object(Object.entries({ key, value })));
}
