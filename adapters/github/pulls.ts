import * as z from "zod";
import type { Pull, Repository } from "../../shared/fix/pull-requests/repository.ts";
import { uniqueBy } from "../../shared/util/collections.ts";
import type { GitHubClient } from "./client.ts";
import { hasStatus } from "./errors.ts";
import { listPages } from "./pages.ts";

// A fork that has been deleted leaves no repository.
const branchRef = z.object({
  ref: z.string(),
  sha: z.string(),
  repo: z.object({ id: z.number().optional() }).nullish(),
});
const pullReply = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.enum(["open", "closed"]),
  merged_at: z.string().nullish(),
  title: z.string(),
  body: z.string().nullish(),
  head: branchRef,
  base: branchRef,
});

function toPull({ number, html_url, state, merged_at, title, body, head, base }: z.infer<typeof pullReply>): Pull {
  return {
    number,
    url: html_url,
    state: merged_at ? "merged" : state,
    title,
    body: body ?? "",
    branch: head.ref,
    base: base.ref,
    head: head.sha,
  };
}

function isFromFork({ head, base }: z.infer<typeof pullReply>): boolean {
  return head.repo === null || (base.repo?.id !== undefined && head.repo?.id !== base.repo.id);
}

export function pullRequestApi(
  client: GitHubClient,
): Pick<Repository, "openPulls" | "pullsFrom" | "createPull" | "editPull" | "addLabels" | "requestReviews"> {
  /** Newest first. */
  async function list(filter: Readonly<Record<string, string>>): Promise<Pull[]> {
    const params = { ...filter, sort: "created", direction: "desc" };
    const replies = await listPages(client, "list the pull requests", "GET /pulls", pullReply, params);
    // A pull request that is opened between pages makes another appear on both.
    return uniqueBy(replies.filter((pull) => !isFromFork(pull)).map(toPull), ({ number }) => number);
  }

  async function pullsFrom(branch: string): Promise<Pull[]> {
    // GitHub redirects a repository's former name, but this filter needs the present owner.
    const { owner } = await client.about();
    const pulls = (await list({ state: "all", head: `${owner.login}:${branch}` })).filter((p) => p.branch === branch);
    return pulls.sort((a, b) => Number(b.state === "open") - Number(a.state === "open"));
  }

  return {
    openPulls: () => list({ state: "open" }),
    pullsFrom,

    async createPull(branch, base, { title, body }, draft) {
      try {
        const params = { head: branch, base, title, body, ...(draft && { draft }) };
        return toPull(await client.call("open a pull request", "POST /pulls", pullReply, params));
      } catch (error) {
        // Another run opened it first, or this request did before it was retried.
        const existing = hasStatus(error, 422) ? (await pullsFrom(branch))[0] : undefined;
        if (existing?.state === "open") return existing;
        throw error;
      }
    },

    async addLabels(number, labels) {
      const params = { issue_number: number, labels };
      await client.call(`label pull request ${number}`, "POST /issues/{issue_number}/labels", z.unknown(), params);
    },

    async requestReviews(number, wanted) {
      const names = wanted.map((name) => name.replace(/^@/, "").split("/"));
      const reviewers = names.flatMap(([login, team]) => (login && !team ? login : []));
      const params = { pull_number: number, reviewers, team_reviewers: names.flatMap(([, team]) => team ?? []) };
      const route = "POST /pulls/{pull_number}/requested_reviewers";
      await client.call(`ask for reviews of pull request ${number}`, route, z.unknown(), params);
    },

    async editPull(number, change) {
      const doing = `${change.state ? "close" : "update"} pull request ${number}`;
      await client.call(doing, "PATCH /pulls/{pull_number}", pullReply, { pull_number: number, ...change });
    },
  };
}
