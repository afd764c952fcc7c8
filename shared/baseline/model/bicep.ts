import { hashJson } from "../../util/hash.ts";

/** A `.bicep` or `.bicepparam` file, with the text of every file that it may use. */
export interface BicepJob {
  readonly entry: string;
  readonly sources: ReadonlyMap<string, string>;
}

/** What the compiler printed, or a clause that says why there is nothing. The clause never quotes the source. */
export type BicepResult = { readonly output: string } | { readonly failure: string };

/** Compiles with no network, and with no file but those of the job. */
export type BicepCompiler = (job: BicepJob) => Promise<BicepResult>;

export function jobKey({ entry, sources }: BicepJob): string {
  return hashJson([entry, ...sources]);
}

export const NO_COMPILER: BicepCompiler = async () => ({ failure: "there is no bicep program here" });
