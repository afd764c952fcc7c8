// The files of a baseline and the estate that it is checked against.

import { posix } from "node:path";
import type { Ledger } from "../analysis/addresses/ledger.ts";
import type { CheckContext } from "../analysis/context.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { Scope } from "../model/estate.ts";
import { lintContext, scanContext } from "../scan.ts";
import { memoise } from "../util/cache.ts";
import type { Files } from "../util/io.ts";
import { editableText } from "./encoding.ts";

export interface ScannedEstate {
  readonly scopes: readonly Scope[];
  /** The ledger must already include these scopes' addresses. */
  readonly ledger: Ledger;
  /** Set where pull requests are for this scope alone, as the others were loaded without their own neighbours. */
  readonly only?: string;
}

export interface Workspace {
  readonly files: Files;
  readonly load: (files: Files) => Promise<Baseline>;
  /** Without an estate, the baseline is linted. */
  readonly estate?: ScannedEstate;
  readonly now: Date;
  /** Whether an edit of the file can be delivered. By default, any can. */
  readonly canEdit?: (path: string) => Promise<boolean>;
}

/** Whole files by their paths. */
export type FileContents = ReadonlyMap<string, Uint8Array>;

/** A baseline, with the files that it was read from. */
export interface BaselineFiles {
  readonly baseline: Baseline;
  readonly contents: FileContents;
  readonly text: (path: string) => string;
}

/** Reads the baseline, taking files from `overrides` where it has them. */
export async function readBaselineFiles({ files, load }: Workspace, overrides: FileContents): Promise<BaselineFiles> {
  const contents = new Map<string, Uint8Array>();
  const baseline = await load({
    kind: (path) => files.kind(path),
    list: (folder) => files.list(folder),
    async read(file) {
      const path = posix.normalize(file);
      const bytes = overrides.get(path) ?? (await files.read(file));
      contents.set(path, bytes);
      return bytes;
    },
  });
  const text = memoise((path: string) => editableText(contents.get(posix.normalize(path)) ?? new Uint8Array(), path));
  return { baseline, contents, text };
}

export function buildContext({ estate, now }: Workspace, baseline: Baseline, scopes = estate?.scopes): CheckContext {
  return estate && scopes ? scanContext(scopes, baseline, estate.ledger, now) : lintContext(baseline, now);
}
