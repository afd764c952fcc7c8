import * as z from "zod";
import type { Repository } from "../../shared/fix/pull-requests/repository.ts";
import { InputError } from "../../shared/util/errors.ts";
import type { Files } from "../../shared/util/ports.ts";
import { type Client, connect, type Patience } from "./client.ts";
import type { Environment } from "./credentials.ts";
import { hasStatus, isRateLimit } from "./errors.ts";
import { identified } from "./objects.ts";
import { repositoryOf } from "./repository.ts";

export interface Checkout {
  readonly repository: Repository;
  /** As it was asked for, or the default branch. */
  readonly ref: string;
  readonly commit: string;
  /** Those of that commit, however the ref moves. Paths start at the repository's root. */
  readonly files: Files;
}

/** Phrases about what opening pull requests needs. */
interface Access {
  readonly missing: readonly string[];
  readonly unverified: readonly string[];
}

export interface GitHub {
  /** Pins a branch, tag or commit. */
  checkout(ref?: string): Promise<Checkout>;
  /** Writes nothing. Throws where the ref cannot even be read. */
  probe(ref?: string): Promise<Access>;
}

/** Checks the settings and sends nothing yet. Make one for each run, as its patience is used up. */
export function gitHubFromEnvironment(env: Environment, name: string, patience: Partial<Patience> = {}): GitHub {
  const client = connect(env, name, patience);
  const repository = repositoryOf(client);

  async function checkout(wanted?: string): Promise<Checkout> {
    const ref = wanted?.replace(/^refs\/heads\//, "") || (await client.about()).default_branch;
    const commit = (await repository.head(ref)) ?? (await resolve(client, ref));
    return { repository, ref, commit, files: repository.filesAt(commit) };
  }

  async function probe(wanted?: string): Promise<Access> {
    const { ref } = await checkout(wanted);
    const { archived, permissions } = await client.about();
    const grants = await client.grants();
    const needs = {
      "a repository that is not archived": !archived,
      [`a branch to merge into, which "${ref}" is not`]: (await repository.head(ref)) !== undefined,
      "Contents: write": grants ? grants.contents === "write" : permissions?.push !== false,
      "Pull requests: write": grants ? grants.pull_requests === "write" : await seesPulls(client),
    };
    return {
      missing: Object.keys(needs).filter((need) => !needs[need]),
      // GitHub tells what a token's owner may do, but not what the token may.
      unverified: grants ? [] : ["Contents: write", "Pull requests: write"].filter((need) => needs[need]),
    };
  }

  return { checkout, probe };
}

/** For a tag or a commit. A branch is asked for first, as a tag of the same name would hide it here. */
async function resolve(client: Client, ref: string): Promise<string> {
  try {
    const params = { ref, per_page: 1 };
    return await client.call({ doing: `read ${ref}`, route: "GET /commits/{ref}", params, reply: identified });
  } catch (error) {
    if (!hasStatus(error, 409, 422)) throw error;
    throw new InputError(`${(await client.about()).full_name} has no branch, tag or commit "${ref}"`);
  }
}

async function seesPulls(client: Client): Promise<boolean> {
  try {
    const params = { per_page: 1 };
    await client.call({ doing: "list the pull requests", route: "GET /pulls", params, reply: z.unknown() });
    return true;
  } catch (error) {
    if (hasStatus(error, 403, 404) && !isRateLimit(error)) return false;
    throw error;
  }
}
