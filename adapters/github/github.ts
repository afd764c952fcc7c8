import * as z from "zod";
import type { Repository } from "../../shared/fix/pull-requests/repository.ts";
import { InputError } from "../../shared/util/errors.ts";
import type { Files } from "../../shared/util/io.ts";
import { listOf } from "../../shared/util/words.ts";
import type { Environment } from "../environment.ts";
import { connectGitHub, type GitHubClient, type TimeLimits } from "./client.ts";
import { isInstallationToken, readCredentials } from "./credentials.ts";
import { GitHubError, hasStatus } from "./errors.ts";
import { shaReply } from "./objects.ts";
import { openRepository } from "./repository.ts";

export interface Checkout {
  readonly repository: Repository;
  /** As it was asked for, or the default branch. */
  readonly ref: string;
  readonly commit: string;
  /** The files of `commit`, even if the ref moves. Paths start at the repository's root. */
  readonly files: Files;
}

export interface GitHub {
  /** Pins a branch, tag or commit. */
  checkout(ref?: string): Promise<Checkout>;
  /** Throws if a permission is missing. Writes nothing, and returns the permissions that only a write could confirm. */
  checkAccess(wanted: { readonly ref?: string; readonly pullRequests: boolean }): Promise<readonly string[]>;
}

/** Checks the settings and sends nothing yet. Make one for each run, as failures use up its time budget. */
export function gitHubFromEnvironment(env: Environment, name: string, limits: Partial<TimeLimits> = {}): GitHub {
  const client = connectGitHub(env, name, limits);
  const repository = openRepository(client);

  async function checkout(wanted?: string): Promise<Checkout> {
    const ref = wanted?.replace(/^refs\/heads\//, "") || (await client.about()).default_branch;
    const commit = (await repository.head(ref)) ?? (await resolveCommit(client, ref));
    return { repository, ref, commit, files: repository.filesAt(commit) };
  }

  const checkAccess: GitHub["checkAccess"] = async (wanted) => {
    const { ref } = await checkout(wanted.ref);
    if (!wanted.pullRequests) return [];
    const { archived, permissions } = await client.about();
    const grants = await client.grants();
    // An installation has no role in the repository, so `push` is false whatever its token may do.
    const mayPush = permissions?.push !== false || isInstallationToken(readCredentials(env));
    const needs = {
      "a repository that is not archived": !archived,
      [`a branch to merge into, which "${ref}" is not`]: (await repository.head(ref)) !== undefined,
      "Contents: write": grants ? grants.contents === "write" : mayPush,
      "Pull requests: write": grants ? grants.pull_requests === "write" : await canListPulls(client),
    };
    const missing = Object.keys(needs).filter((need) => !needs[need]);
    if (missing.length > 0) throw new GitHubError(`pull requests in ${name} need ${listOf(missing)}`);
    // GitHub tells what a token's owner may do, but not what the token may.
    return grants ? [] : ["Contents: write", "Pull requests: write"];
  };

  return { checkout, checkAccess };
}

/** Resolves a tag or a commit. Branches are looked up first, as a tag of the same name would hide one here. */
async function resolveCommit(client: GitHubClient, ref: string): Promise<string> {
  try {
    return await client.call(`read ${ref}`, "GET /commits/{ref}", shaReply, { ref, per_page: 1 });
  } catch (error) {
    if (!hasStatus(error, 409, 422)) throw error;
    throw new InputError(`${(await client.about()).full_name} has no branch, tag or commit "${ref}"`);
  }
}

async function canListPulls(client: GitHubClient): Promise<boolean> {
  try {
    await client.call("list the pull requests", "GET /pulls", z.unknown(), { per_page: 1 });
    return true;
  } catch (error) {
    if (hasStatus(error, 403, 404) && !error.isRateLimit) return false;
    throw error;
  }
}
