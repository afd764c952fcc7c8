import { listOf } from "../../shared/util/words.ts";
import type { Environment } from "./credentials.ts";
import { GitHubError } from "./errors.ts";
import { gitHubFromEnvironment } from "./github.ts";

/** Throws if a permission is missing. Writes nothing, and returns the permissions that only a write could confirm. */
export async function checkGitHub(
  env: Environment,
  repository: string,
  { ref, pullRequests }: { readonly ref?: string; readonly pullRequests: boolean },
): Promise<readonly string[]> {
  const github = gitHubFromEnvironment(env, repository);
  if (!pullRequests) return github.checkout(ref).then(() => []);
  const { missing, unverified } = await github.probe(ref);
  if (missing.length > 0) throw new GitHubError(`pull requests in ${repository} need ${listOf(missing)}`);
  return unverified;
}
