import * as z from "zod";
import { printable, truncate } from "../../shared/util/words.ts";

/** A failed call to GitHub. Holds neither a credential nor the request that carried one. */
export class GitHubError extends Error {
  override readonly name = "GitHubError";
  readonly status: number | undefined;
  readonly isRateLimit: boolean;

  constructor(message: string, status?: number, isRateLimit = false) {
    super(message);
    this.status = status;
    this.isRateLimit = isRateLimit;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is GitHubError {
  return error instanceof GitHubError && error.status !== undefined && statuses.includes(error.status);
}

const httpFailure = z.object({
  response: z.object({ status: z.number(), headers: z.record(z.string(), z.unknown()), data: z.unknown() }),
});
const detail = z.union([z.string(), z.object({ message: z.string().optional(), field: z.string().optional() })]);
const errorBody = z.object({ message: z.string(), errors: z.array(detail).catch([]) });
const networkFailure = z.object({
  cause: z.object({ name: z.string(), cause: z.object({ code: z.string() }).optional().catch(undefined) }),
});

/** GitHub answers a limit with 429, or with a 403 that only its wording tells from a denial. */
const RATE_LIMIT = /rate limit/i;
const TOKEN_LIKE = /\b(?:gh[a-z]_|github_pat_|eyJ)[\w.-]+/g;

/** Only GitHub's own JSON is quoted: a proxy's error page, or a message of fetch, can hold the request's headers. */
function parseReason(data: unknown): string {
  const reply = errorBody.safeParse(data).data;
  if (!reply) return "";
  const details = reply.errors.map((each) => (typeof each === "string" ? each : (each.message ?? each.field)));
  return [reply.message, ...details].filter(Boolean).join(": ");
}

function hintFor(status: number, reason: string, headers: Readonly<Record<string, unknown>>): string | undefined {
  const needed = headers["x-accepted-github-permissions"];
  if (status === 429 || RATE_LIMIT.test(reason)) return "the limit outlasts this run, so try again later";
  if (status === 401) return "check that the token has not expired, or that the App's id and key belong together";
  if (/Actions is not permitted/.test(reason)) return "allow that in the repository's Actions settings";
  if (status === 403 && typeof needed === "string") return `grant the permission ${needed}`;
  if (status === 403) return "reading needs Contents: read; proposing needs Contents and Pull requests: write";
  if (status === 404) return "check the name, and that the token or App has been given this repository";
  return undefined;
}

export function toGitHubError(error: unknown, doing: string, token: string | undefined): GitHubError {
  const response = httpFailure.safeParse(error).data?.response;
  if (!response) {
    const failure = networkFailure.safeParse(error).data?.cause;
    const code = failure?.cause ? ` (${failure.cause.code})` : "";
    const cause = failure?.name === "TimeoutError" ? "GitHub did not answer in time" : `the connection failed${code}`;
    return new GitHubError(`could not ${doing}: ${cause}`);
  }
  const { status, headers, data } = response;
  const quoted = token ? parseReason(data).replaceAll(token, "[hidden]") : parseReason(data);
  const reason = truncate(printable(quoted.replace(TOKEN_LIKE, "[hidden]")), 300);
  const hint = hintFor(status, reason, headers);
  const answer = `GitHub answered ${status}${reason && ` (${reason})`}`;
  const isRateLimit = status === 429 || (status === 403 && RATE_LIMIT.test(reason));
  return new GitHubError(`could not ${doing}: ${answer}${hint ? `; ${hint}` : ""}`, status, isRateLimit);
}
