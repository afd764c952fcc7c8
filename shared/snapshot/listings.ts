import * as z from "zod";
import { type Document, type Path, validate } from "../input/document.ts";
import { perObject } from "../util/cache.ts";
import { append } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import type { Reply } from "./snapshot.ts";

const DEEPEST_FIELD = 12;

/** What one reply holds of one kind. */
export interface Batch<Kind extends string> {
  readonly kind: Kind;
  readonly items: readonly Document[];
  /** `whole`: a list, or its last page. `page`: a list with more to come. `some`: one resource, which rules out no other. */
  readonly extent: "whole" | "page" | "some";
}

export function documentOf({ file, body, placeOf }: Reply): Document {
  return { value: body, placeOf: placeOf ?? (() => ({ file })) };
}

/** A builder's error does not know its field, but it quotes the value. */
function pathQuotedBy(reason: string, value: unknown, depth = 0): Path | undefined {
  if (typeof value === "string") return value && reason.includes(`"${value}"`) ? [] : undefined;
  if (typeof value !== "object" || value === null || depth > DEEPEST_FIELD) return undefined;
  for (const [key, inner] of Object.entries(value)) {
    const rest = pathQuotedBy(reason, inner, depth + 1);
    if (rest) return [Array.isArray(value) ? Number(key) : key, ...rest];
  }
  return undefined;
}

/** Several times as quick on valid items, and hands the others to the schema itself. */
const compiled = perObject((schema: z.ZodType) => z.compile(schema));

/** The replies of one scope, sorted by kind. */
export class Listings<Kind extends string> {
  readonly #batches = new Map<Kind, Batch<Kind>[]>();

  constructor(batches: readonly Batch<Kind>[]) {
    for (const batch of batches) append(this.#batches, batch.kind, batch);
  }

  /** Whether everything of that kind is here, so that what is absent does not exist. */
  has(kind: Kind): boolean {
    return this.#of(kind).some(({ extent }) => extent === "whole");
  }

  /** Kinds whose saved pages stop before the last one. */
  cutShort(): Kind[] {
    return [...this.#batches.keys()].filter(
      (kind) => !this.has(kind) && this.#of(kind).some(({ extent }) => extent === "page"),
    );
  }

  /** Checks each item of a kind against the schema. */
  read<T>(kind: Kind, schema: z.ZodType<T>): T[] {
    return this.build(kind, schema, (item) => item);
  }

  /** As `read`, and makes something of each item. What the builder refuses is reported where it is written. */
  build<T, Built>(kind: Kind, schema: z.ZodType<T>, builder: (item: T) => Built): Built[] {
    return this.#of(kind).flatMap(({ items }) =>
      items.map((document) => {
        const item = validate(compiled(schema) as z.ZodType<T>, document);
        try {
          return builder(item);
        } catch (error) {
          throw error instanceof InputError && !error.place
            ? new InputError(error.reason, document.placeOf(pathQuotedBy(error.reason, document.value) ?? []))
            : error;
        }
      }),
    );
  }

  #of(kind: Kind): readonly Batch<Kind>[] {
    return this.#batches.get(kind) ?? [];
  }
}
