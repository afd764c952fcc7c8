// The files of a baseline and the estate that it is judged against.

import { posix } from "node:path";
import type { Ledger } from "../analysis/addresses/ledger.ts";
import type { Context } from "../analysis/context.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { Scope } from "../model/estate.ts";
import { lintContext, scanContext } from "../scan.ts";
import { memoise } from "../util/cache.ts";
import type { Files } from "../util/ports.ts";
import { editableText } from "./encoding.ts";

export interface Estate {
  readonly scopes: readonly Scope[];
  /** It must already hold what these scopes show. */
  readonly ledger: Ledger;
}

export interface Workspace {
  readonly files: Files;
  readonly load: (files: Files) => Promise<Baseline>;
  /** Left out, the baseline is linted. */
  readonly estate?: Estate;
  readonly now: Date;
  /** Whether an edit of the file can be delivered. Left out, any can. */
  readonly canEdit?: (path: string) => Promise<boolean>;
}

/** Whole files by their paths. */
export type Contents = ReadonlyMap<string, Uint8Array>;

/** A baseline, with the files that it was read from. */
export interface Reading {
  readonly baseline: Baseline;
  readonly contents: Contents;
  readonly text: (path: string) => string;
}

/** Reads the baseline with some files in the place of those that are stored. */
export async function read({ files, load }: Workspace, instead: Contents): Promise<Reading> {
  const contents = new Map<string, Uint8Array>();
  const baseline = await load({
    kind: (path) => files.kind(path),
    list: (folder) => files.list(folder),
    async read(file) {
      const path = posix.normalize(file);
      const bytes = instead.get(path) ?? (await files.read(file));
      contents.set(path, bytes);
      return bytes;
    },
  });
  const text = memoise((path: string) => editableText(contents.get(posix.normalize(path)) ?? new Uint8Array(), path));
  return { baseline, contents, text };
}

export function contextOf({ estate, now }: Workspace, baseline: Baseline, scopes = estate?.scopes): Context {
  return estate && scopes ? scanContext(scopes, baseline, estate.ledger, now) : lintContext(baseline, now);
}
