// Reads git objects. Objects never change, so they are cached for the life of the process: a warm Lambda asks once.
import * as z from "zod";
import type { Commit } from "../../shared/fix/pull-requests/repository.ts";
import type { GitHubCall, GitHubClient } from "./client.ts";

const MAX_CACHE_BYTES = 64 * 2 ** 20;
const ENTRY_BYTES = 300;

export const shaReply = z.object({ sha: z.string() }).transform(({ sha }) => sha);

const commitReply = z.object({ tree: shaReply, parents: z.array(shaReply), message: z.string() });
const entry = z.object({
  path: z.string(),
  mode: z.string(),
  type: z.enum(["blob", "tree", "commit"]),
  sha: z.string(),
  size: z.number().optional(),
});
const treeReply = z.object({ tree: z.array(entry), truncated: z.boolean() });
const blobReply = z
  .object({ content: z.string(), encoding: z.literal("base64"), size: z.number() })
  .transform(({ content, size }) => ({ bytes: Buffer.from(content, "base64"), size }))
  .refine(({ bytes, size }) => bytes.length === size)
  .transform(({ bytes }) => bytes);

export type TreeEntry = z.infer<typeof entry>;

/** Caches successful reads, and drops the least recently used past the size limit. */
function lruCache<T>(sizeOf: (value: T) => number): (client: GitHubClient, ...call: GitHubCall<T>) => Promise<T> {
  const kept = new Map<string, T>();
  let total = 0;
  return async (client, doing, route, reply, params) => {
    const key = JSON.stringify([client.url, params]);
    const value = kept.get(key) ?? (await client.call(doing, route, reply, params));
    if (!kept.delete(key)) total += sizeOf(value);
    kept.set(key, value);
    for (const [oldKey, old] of kept) {
      if (total <= MAX_CACHE_BYTES || oldKey === key) break;
      kept.delete(oldKey);
      total -= sizeOf(old);
    }
    return value;
  };
}

const commits = lruCache<Commit>(({ message }) => ENTRY_BYTES + message.length);
const trees = lruCache<z.infer<typeof treeReply>>(({ tree }) => ENTRY_BYTES * (tree.length + 1));
const blobs = lruCache<Buffer>(({ length }) => ENTRY_BYTES + length);

export function readCommit(client: GitHubClient, sha: string): Promise<Commit> {
  return commits(client, `read commit ${sha}`, "GET /git/commits/{commit_sha}", commitReply, { commit_sha: sha });
}

export function readTree(client: GitHubClient, sha: string, recursive: boolean): Promise<z.infer<typeof treeReply>> {
  // Any value of `recursive` turns it on, even "false".
  const params = { tree_sha: sha, ...(recursive && { recursive: "1" }) };
  return trees(client, "list the files", "GET /git/trees/{tree_sha}", treeReply, params);
}

/** Unlike the contents API, this gives files above 1 MB too. */
export function readBlob(client: GitHubClient, { path, sha }: TreeEntry): Promise<Buffer> {
  return blobs(client, `read ${path}`, "GET /git/blobs/{file_sha}", blobReply, { file_sha: sha });
}
