// Branches and commits through GitHub's git database API, which needs no clone.
import * as z from "zod";
import type { FileWrite, Repository } from "../../shared/fix/pull-requests/repository.ts";
import { memoise } from "../../shared/util/cache.ts";
import { InputError } from "../../shared/util/errors.ts";
import type { GitHubCall, GitHubClient } from "./client.ts";
import { hasStatus } from "./errors.ts";
import { commitFiles } from "./files.ts";
import { readCommit, shaReply } from "./objects.ts";
import { pullRequestApi } from "./pulls.ts";

const HEADS = "refs/heads/";
const refReply = z.object({ ref: z.string(), object: shaReply });

function branchChange(branch: string, from: string | undefined, to: string | undefined): GitHubCall<unknown> {
  const ref = `heads/${branch}`;
  const reply = z.unknown();
  if (to === undefined) return { doing: `delete ${branch}`, route: "DELETE /git/refs/{ref}", params: { ref }, reply };
  if (from === undefined) {
    return { doing: `create ${branch}`, route: "POST /git/refs", params: { ref: HEADS + branch, sha: to }, reply };
  }
  return { doing: `update ${branch}`, route: "PATCH /git/refs/{ref}", params: { ref, sha: to, force: true }, reply };
}

export function openRepository(client: GitHubClient): Repository {
  const filesAt = memoise((commit: string) => commitFiles(client, commit));

  async function head(branch: string): Promise<string | undefined> {
    try {
      const params = { ref: `heads/${branch}` };
      return (await client.call({ doing: `read ${branch}`, route: "GET /git/ref/{ref}", params, reply: refReply }))
        .object;
    } catch (error) {
      // An empty repository answers 409.
      if (hasStatus(error, 404, 409)) return undefined;
      throw error;
    }
  }

  /** A file that is reached through a symbolic link is written where it really is. */
  async function treeEntry(commit: string, { path, bytes }: FileWrite): Promise<object> {
    const old = await filesAt(commit).find(path);
    if (old && old.type !== "blob") throw new InputError("is not a file of this repository", { file: path });
    const sha = await client.call({
      doing: `upload ${path}`,
      route: "POST /git/blobs",
      params: { content: Buffer.from(bytes).toString("base64"), encoding: "base64" },
      reply: shaReply,
    });
    return { path: old?.path ?? path, mode: old?.mode ?? "100644", type: "blob", sha };
  }

  return {
    ...pullRequestApi(client),
    head,
    filesAt,
    commit: (id) => readCommit(client, id),

    async branches(prefix) {
      const refs = await client.call({
        doing: "list the branches",
        route: "GET /git/matching-refs/{ref}",
        params: { ref: `heads/${prefix.replace(/\/$/, "")}` },
        reply: z.array(refReply),
      });
      return refs.map(({ ref }) => ref.slice(HEADS.length)).filter((branch) => branch.startsWith(prefix));
    },

    async moveBranch(branch, from, to) {
      // The API cannot make a forced update conditional, so look once more at the last moment.
      if (from !== undefined && (await head(branch)) !== from) return false;
      try {
        await client.call(branchChange(branch, from, to));
        return true;
      } catch (error) {
        if (!hasStatus(error, 404, 409, 422)) throw error;
        // A retry is refused when its first attempt got through.
        const now = await head(branch);
        if (now === from) throw error;
        return now === to;
      }
    },

    async writeTree(commit, files) {
      const tree: object[] = [];
      for (const file of files) tree.push(await treeEntry(commit, file));
      const params = { base_tree: (await readCommit(client, commit)).tree, tree };
      return client.call({ doing: "write a tree", route: "POST /git/trees", params, reply: shaReply });
    },

    // GitHub signs an App's commit only if it names no author or committer.
    writeCommit: ({ tree, parents, message }) =>
      client.call({
        doing: "write a commit",
        route: "POST /git/commits",
        params: { tree, parents, message },
        reply: shaReply,
      }),
  };
}
