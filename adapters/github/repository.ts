// Branches and commits through GitHub's git database API, which needs no clone.
import * as z from "zod";
import type { FileWrite, Repository } from "../../shared/fix/pull-requests/repository.ts";
import { memoise } from "../../shared/util/cache.ts";
import { InputError } from "../../shared/util/errors.ts";
import type { GitHubCall, GitHubClient } from "./client.ts";
import { hasStatus } from "./errors.ts";
import { commitFiles } from "./files.ts";
import { readCommit, readTree, shaReply, type TreeEntry } from "./objects.ts";
import { pullRequestApi } from "./pulls.ts";

const HEADS = "refs/heads/";
const refReply = z.object({ ref: z.string(), object: shaReply });

function branchChange(branch: string, from: string | undefined, to: string | undefined): GitHubCall<unknown> {
  const ref = `heads/${branch}`;
  const reply = z.unknown();
  if (to === undefined) return [`delete ${branch}`, "DELETE /git/refs/{ref}", reply, { ref }];
  if (from === undefined) return [`create ${branch}`, "POST /git/refs", reply, { ref: HEADS + branch, sha: to }];
  return [`update ${branch}`, "PATCH /git/refs/{ref}", reply, { ref, sha: to, force: true }];
}

export function openRepository(client: GitHubClient): Repository {
  const filesAt = memoise((commit: string) => commitFiles(client, commit));

  async function head(branch: string): Promise<string | undefined> {
    try {
      return (await client.call(`read ${branch}`, "GET /git/ref/{ref}", refReply, { ref: `heads/${branch}` })).object;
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
    const content = Buffer.from(bytes).toString("base64");
    const sha = await client.call(`upload ${path}`, "POST /git/blobs", shaReply, { content, encoding: "base64" });
    return { path: old?.path ?? path, mode: old?.mode ?? "100644", type: "blob", sha };
  }

  /** Goes down only into the folders that differ. */
  async function diffTrees(trees: readonly (string | undefined)[], prefix: string): Promise<string[]> {
    const sides: Map<string, TreeEntry>[] = [];
    for (const sha of trees) {
      const entries = sha ? (await readTree(client, sha, false)).tree : [];
      sides.push(new Map(entries.map((entry) => [entry.path, entry])));
    }
    const paths: string[] = [];
    for (const name of [...new Set(sides.flatMap((side) => [...side.keys()]))].sort()) {
      const pair = sides.map((side) => side.get(name));
      if (pair[0]?.sha === pair[1]?.sha && pair[0]?.mode === pair[1]?.mode) continue;
      if (pair.some((entry) => entry && entry.type !== "tree")) paths.push(prefix + name);
      const folders = pair.map((entry) => (entry?.type === "tree" ? entry.sha : undefined));
      paths.push(...(await diffTrees(folders, `${prefix}${name}/`)));
    }
    return paths;
  }

  return {
    ...pullRequestApi(client),
    head,
    filesAt,
    commit: (id) => readCommit(client, id),
    changedFiles: async (from, to) =>
      diffTrees([(await readCommit(client, from)).tree, (await readCommit(client, to)).tree], ""),

    async branches(prefix) {
      const params = { ref: `heads/${prefix.replace(/\/$/, "")}` };
      const refs = await client.call("list the branches", "GET /git/matching-refs/{ref}", z.array(refReply), params);
      return refs.map(({ ref }) => ref.slice(HEADS.length)).filter((branch) => branch.startsWith(prefix));
    },

    async moveBranch(branch, from, to) {
      // The API cannot make a forced update conditional, so look once more at the last moment.
      if (from !== undefined && (await head(branch)) !== from) return false;
      try {
        await client.call(...branchChange(branch, from, to));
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
      return client.call("write a tree", "POST /git/trees", shaReply, params);
    },

    // GitHub signs an App's commit only if it names no author or committer.
    writeCommit: ({ tree, parents, message }) =>
      client.call("write a commit", "POST /git/commits", shaReply, { tree, parents, message }),
  };
}
