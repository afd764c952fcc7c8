import * as z from "zod";
import type { Repository } from "../../shared/fix/pull-requests/repository.ts";
import { InputError } from "../../shared/util/errors.ts";
import type { Files } from "../../shared/util/ports.ts";
import { connectGitHub, type GitHubClient, type TimeLimits } from "./client.ts";
import type { Environment } from "./credentials.ts";
import { hasStatus, isRateLimit } from "./errors.ts";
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

/** The requirements for opening pull requests that are unmet or unconfirmed, as phrases. */
interface PullAccess {
  readonly missing: readonly string[];
  readonly unverified: readonly string[];
}

export interface GitHub {
  /** Pins a branch, tag or commit. */
  checkout(ref?: string): Promise<Checkout>;
  /** Writes nothing. Throws where the ref cannot even be read. */
  probe(ref?: string): Promise<PullAccess>;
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

  async function probe(wanted?: string): Promise<PullAccess> {
    const { ref } = await checkout(wanted);
    const { archived, permissions } = await client.about();
    const grants = await client.grants();
    const needs = {
      "a repository that is not archived": !archived,
      [`a branch to merge into, which "${ref}" is not`]: (await repository.head(ref)) !== undefined,
      "Contents: write": grants ? grants.contents === "write" : permissions?.push !== false,
      "Pull requests: write": grants ? grants.pull_requests === "write" : await canListPulls(client),
    };
    return {
      missing: Object.keys(needs).filter((need) => !needs[need]),
      // GitHub tells what a token's owner may do, but not what the token may.
      unverified: grants ? [] : ["Contents: write", "Pull requests: write"].filter((need) => needs[need]),
    };
  }

  return { checkout, probe };
}

/** Resolves a tag or a commit. Branches are looked up first, as a tag of the same name would hide one here. */
async function resolveCommit(client: GitHubClient, ref: string): Promise<string> {
  try {
    const params = { ref, per_page: 1 };
    return await client.call({ doing: `read ${ref}`, route: "GET /commits/{ref}", params, reply: shaReply });
  } catch (error) {
    if (!hasStatus(error, 409, 422)) throw error;
    throw new InputError(`${(await client.about()).full_name} has no branch, tag or commit "${ref}"`);
  }
}

async function canListPulls(client: GitHubClient): Promise<boolean> {
  try {
    const params = { per_page: 1 };
    await client.call({ doing: "list the pull requests", route: "GET /pulls", params, reply: z.unknown() });
    return true;
  } catch (error) {
    if (hasStatus(error, 403, 404) && !isRateLimit(error)) return false;
    throw error;
  }
}
