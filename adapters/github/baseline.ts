// A baseline that is read from a repository, so that a merge takes effect with no redeploy.

import { loadBaseline } from "../../shared/baseline/load.ts";
import type { Baseline } from "../../shared/baseline/model/baseline.ts";
import type { Files } from "../../shared/util/io.ts";
import type { Environment } from "../environment.ts";
import { terraformStateReader } from "../terraform-state.ts";
import type { TimeLimits } from "./client.ts";
import { type Checkout, gitHubFromEnvironment } from "./github.ts";

export interface GitHubSource {
  /** OWNER/NAME. */
  readonly repository: string;
  /** A branch, tag or commit. By default, the repository's default branch. */
  readonly ref?: string;
  /** Files and folders, from the repository's root. */
  readonly paths: readonly string[];
}

export interface GitHubBaseline extends Checkout {
  readonly baseline: Baseline;
  /** The paths that it was read from. */
  readonly inputs: readonly string[];
  /** Reads the same baseline from edited copies of its files. */
  load(files: Files): Promise<Baseline>;
}

/** Call once for each run. While the ref has not moved, a warm process sends one or two requests. */
export async function readGitHubBaseline(
  env: Environment,
  { repository, ref, paths }: GitHubSource,
  limits: Partial<TimeLimits> = {},
): Promise<GitHubBaseline> {
  const checkout = await gitHubFromEnvironment(env, repository, limits).checkout(ref);
  const remote = terraformStateReader();
  const load = (files: Files): Promise<Baseline> => loadBaseline(paths, files, { remote });
  return { ...checkout, load, inputs: paths, baseline: await load(checkout.files) };
}
