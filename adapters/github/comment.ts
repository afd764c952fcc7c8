// One comment on a pull request, kept up to date.

import * as z from "zod";
import { shortHash } from "../../shared/util/hash.ts";
import type { GitHubClient } from "./client.ts";
import { listPages } from "./pages.ts";

/** GitHub takes 65,536 characters. Counting bytes keeps within that, however it counts them. */
const MAX_BYTES = 65_000;
const CUT = "\n\n**This is cut short to fit a comment.** The job's summary has the rest.\n";

const commentReply = z.object({
  id: z.number(),
  html_url: z.string(),
  body: z.string().nullish(),
  user: z.object({ login: z.string(), type: z.string() }).nullish(),
});
type Comment = z.infer<typeof commentReply>;

/** Cuts at the end of a line, so that no escape or character is split. */
function fitted(body: string): string {
  const bytes = Buffer.from(body);
  return bytes.length <= MAX_BYTES ? body : `${bytes.subarray(0, bytes.lastIndexOf("\n", MAX_BYTES)).toString()}${CUT}`;
}

function listComments(client: GitHubClient, pull: number): Promise<Comment[]> {
  const doing = `list the comments of pull request ${pull}`;
  return listPages(client, doing, "GET /issues/{issue_number}/comments", commentReply, { issue_number: pull });
}

/** Writes or rewrites the comment that `key` names, and gives its address. */
export async function keepComment(client: GitHubClient, pull: number, key: string, text: string): Promise<string> {
  const marker = `<!-- driftwall comment ${shortHash(key)} -->`;
  const body = fitted(`${marker}\n${text}`);
  const marked = (await listComments(client, pull)).filter((each) => each.body?.startsWith(marker));
  // Anyone can paste the marker, and a token with write access could edit their comment.
  const login = marked.length > 0 ? await client.login() : undefined;
  const own = marked.filter(({ user }) => (login ? user?.login === login : user?.type === "Bot"));
  const doing = `comment on pull request ${pull}`;
  // A retry can leave two, and neither may go on saying what is no longer true.
  for (const { id } of own.filter((each) => each.body !== body))
    await client.call(doing, "PATCH /issues/comments/{comment_id}", commentReply, { comment_id: id, body });
  const route = "POST /issues/{issue_number}/comments";
  return (own[0] ?? (await client.call(doing, route, commentReply, { issue_number: pull, body }))).html_url;
}
