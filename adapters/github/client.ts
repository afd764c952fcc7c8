// Octokit for one repository and one run: signed in, retried, throttled and bounded in time.
import { createAppAuth } from "@octokit/auth-app";
import { retry } from "@octokit/plugin-retry";
import { throttling } from "@octokit/plugin-throttling";
import { Octokit } from "@octokit/rest";
import * as z from "zod";
import { lazy } from "../../shared/util/cache.ts";
import { VERSION } from "../../shared/util/version.ts";
import type { Environment } from "../environment.ts";
import { isInstallationToken, parseRepository, readApiUrl, readCredentials } from "./credentials.ts";
import { GitHubError, hasStatus, toGitHubError } from "./errors.ts";

export interface TimeLimits {
  readonly requestMs: number;
  /** The total time that failed calls and their retries may take. After that, every call fails at once. */
  readonly failureBudgetMs: number;
  /** In milliseconds since 1970. No request runs past it, so that a Lambda lives to report the failure. */
  readonly deadline: number;
  /** The length of a second of waiting, for tests. Any value but 1000 also stops writes from being spaced out. */
  readonly secondMs: number;
}

const DEFAULT_LIMITS: TimeLimits = { requestMs: 20_000, failureBudgetMs: 90_000, deadline: Infinity, secondMs: 1000 };
const RETRIES = 3;

/** `doing` completes "could not ...". `route` is under `/repos/{owner}/{repo}`, such as `GET /pulls`, except for `GET /user`. */
export type GitHubCall<T> = [
  doing: string,
  route: `${"GET" | "POST" | "PATCH" | "DELETE"} ${string}`,
  reply: z.ZodType<T>,
  params?: Readonly<Record<string, unknown>>,
];

const repositoryReply = z.object({
  full_name: z.string(),
  owner: z.object({ login: z.string() }),
  default_branch: z.string(),
  archived: z.boolean().optional(),
  permissions: z.object({ push: z.boolean() }).optional(),
});
const installationReply = z.object({ id: z.number(), permissions: z.record(z.string(), z.string()) });

export interface GitHubClient {
  /** The repository's API address. */
  readonly url: string;
  call<T>(...call: GitHubCall<T>): Promise<T>;
  about(): Promise<z.infer<typeof repositoryReply>>;
  /** The permissions of the App's installation; `undefined` with a token. */
  grants(): Promise<Readonly<Record<string, string>> | undefined>;
  /** Whose token it is; `undefined` for an installation, which GitHub does not tell its bot's name. */
  login(): Promise<string | undefined>;
}

const Kit = Octokit.plugin(retry, throttling);
const noop = (): void => {};

/** Reads the whole body here, where a failure is retried: Octokit takes a body that breaks off for an empty one. */
function timedFetch({ requestMs, deadline }: TimeLimits): typeof fetch {
  return async (url, init) => {
    const signal = AbortSignal.timeout(Math.max(0, Math.floor(Math.min(requestMs, deadline - Date.now()))));
    const response = await fetch(url, { ...init, signal });
    return new Response(response.body && (await response.arrayBuffer()), response);
  };
}

function octokitOptions(
  limits: TimeLimits,
  mayWait: (seconds: number) => boolean,
): ConstructorParameters<typeof Kit>[0] {
  const { secondMs } = limits;
  const onLimit = (seconds: number, _request: unknown, _kit: unknown, retries: number): boolean =>
    retries < RETRIES && mayWait(seconds);
  const unspaced = { key: () => ({ schedule: noop }) };
  return {
    userAgent: `driftwall/${VERSION}`,
    log: { debug: noop, info: noop, warn: noop, error: noop },
    request: { fetch: timedFetch(limits), log: { warn: noop } },
    // Rate limits (403 and 429) are left to the throttling plugin, which knows how long to wait.
    retry: {
      retries: RETRIES,
      retryAfterBaseValue: secondMs,
      doNotRetry: [400, 401, 403, 404, 409, 410, 422, 429, 451],
    },
    throttle: {
      onRateLimit: onLimit,
      onSecondaryRateLimit: onLimit,
      retryAfterBaseValue: secondMs,
      ...(secondMs !== DEFAULT_LIMITS.secondMs && ({ write: unspaced, notifications: unspaced } as object)),
    },
  };
}

export function connectGitHub(env: Environment, repository: string, overrides: Partial<TimeLimits>): GitHubClient {
  const limits = { ...DEFAULT_LIMITS, ...overrides };
  const { owner, repo } = parseRepository(repository);
  const credentials = readCredentials(env);
  const token = "token" in credentials ? credentials.token : undefined;
  const baseUrl = readApiUrl(env);

  let lostMs = 0;
  let waitedMs = 0;
  let rateLimitError: GitHubError | undefined;

  function mayWait(seconds: number): boolean {
    const waitMs = seconds * limits.secondMs;
    if (Math.max(lostMs, waitedMs) + waitMs > limits.failureBudgetMs) return false;
    waitedMs += waitMs;
    return Date.now() + waitMs < limits.deadline;
  }

  async function send<T>(kit: Octokit, ...[doing, route, reply, params]: GitHubCall<T>): Promise<T> {
    const task = `${doing} in ${owner}/${repo}`;
    if (rateLimitError) throw rateLimitError;
    if (Date.now() >= limits.deadline) throw new GitHubError(`could not ${task}: the run is out of time`);
    if (lostMs > limits.failureBudgetMs)
      throw new GitHubError(`could not ${task}: too many calls to GitHub have failed`);

    const started = Date.now();
    const path = route === "GET /user" ? route : route.replace(/ (\/$)?/, " /repos/{owner}/{repo}");
    // The plugins count retries in `request`, which all calls would share if each did not bring its own.
    const request = { retryCount: 0 };
    const { data } = await kit.request(path, { owner, repo, ...params, request }).catch((error: unknown) => {
      const failure = toGitHubError(error, task, token);
      // GitHub may ban a client that carries on while it is limited.
      if (failure.isRateLimit) rateLimitError = failure;
      if (!hasStatus(failure, 404, 422)) lostMs += Date.now() - started;
      throw failure;
    });
    const parsed = reply.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new GitHubError(`could not ${task}: the reply is not that of GitHub's API; check GITHUB_API_URL`);
  }

  const options = { ...octokitOptions(limits, mayWait), baseUrl };
  const signIn = lazy(async (): Promise<{ kit: Octokit; grants?: Record<string, string> }> => {
    if (token) return { kit: new Kit({ ...options, auth: token }) };
    const asApp = (auth: object): Octokit => new Kit({ ...options, authStrategy: createAppAuth, auth });
    const app = asApp(credentials);
    const { id, permissions } = await send(app, "find the App's installation", "GET /installation", installationReply);
    return { kit: asApp({ ...credentials, installationId: id }), grants: permissions };
  });
  const call: GitHubClient["call"] = async (...request) => send((await signIn()).kit, ...request);

  return {
    url: `${baseUrl}/repos/${owner}/${repo}`,
    call,
    about: lazy(() => call("read the settings", "GET /", repositoryReply)),
    login: async () =>
      token && !isInstallationToken(credentials)
        ? (await call("find the token's user", "GET /user", z.object({ login: z.string() }))).login
        : undefined,
    grants: async () => (await signIn()).grants,
  };
}
