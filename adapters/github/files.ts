// The files of one commit, as a clone without submodules would show them.
import { posix } from "node:path";
import { InputError, RefusedRead } from "../../shared/util/errors.ts";
import type { Files } from "../../shared/util/io.ts";
import type { GitHubClient } from "./client.ts";
import { readBlob, readCommit, readTree, type TreeEntry } from "./objects.ts";

const MAX_FILE_MEGABYTES = 100;
const MAX_LINKS = 40;
const LINK_MODE = "120000";
const LFS_POINTER = "version https://git-lfs.github.com/spec/";
/** Where a path ends that a symbolic link takes out of the repository. */
const OUTSIDE = "outside";

type Folder = Map<string, TreeEntry>;

export interface CommitFiles extends Files {
  /** The entry that a path leads to after symbolic links, or the submodule that holds the path. */
  find(path: string): Promise<TreeEntry | undefined>;
}

export function commitFiles(client: GitHubClient, commit: string): CommitFiles {
  const folders = new Map<string, Folder>();
  let root: TreeEntry | undefined;

  function indexEntries(parent: TreeEntry, entries: readonly TreeEntry[]): void {
    for (const entry of entries) {
      const path = posix.join(parent.path, entry.path);
      const folder = folders.get(posix.dirname(path)) ?? new Map();
      folders.set(posix.dirname(path), folder.set(posix.basename(path), { ...entry, path }));
    }
  }

  /** One request lists a whole repository, unless it is so large that the reply is cut short. */
  async function readRoot(): Promise<TreeEntry> {
    const top: TreeEntry = { path: ".", mode: "040000", type: "tree", sha: (await readCommit(client, commit)).tree };
    const { tree, truncated } = await readTree(client, top.sha, true);
    if (!truncated) indexEntries(top, tree);
    return top;
  }

  async function listFolder(folder: TreeEntry): Promise<Folder> {
    if (!folders.has(folder.path)) {
      const { tree, truncated } = await readTree(client, folder.sha, false);
      if (truncated) throw new InputError("holds more files than GitHub can list", { file: folder.path });
      indexEntries(folder, tree);
    }
    return folders.get(folder.path) ?? new Map();
  }

  async function follow(path: string): Promise<TreeEntry | typeof OUTSIDE | undefined> {
    if (posix.isAbsolute(path)) return undefined;
    root ??= await readRoot();
    const trail = [root];
    const names = path.split("/");
    let links = 0;
    for (let name = names.shift(); name !== undefined; name = names.shift()) {
      const here = trail.at(-1);
      if (here?.type !== "tree") return here?.type === "commit" ? here : undefined;
      if (name === "..") trail.pop();
      if (trail.length === 0 && links > 0) return OUTSIDE;
      if (["", ".", ".."].includes(name)) continue;
      const entry = (await listFolder(here)).get(name);
      if (!entry) return undefined;
      if (entry.mode !== LINK_MODE) {
        trail.push(entry);
        continue;
      }
      const target = (await readBlob(client, entry)).toString();
      if (posix.isAbsolute(target)) return OUTSIDE;
      if (++links > MAX_LINKS) return undefined;
      names.unshift(...target.split("/"));
    }
    return trail.at(-1);
  }

  async function find(path: string): Promise<TreeEntry | undefined> {
    const entry = await follow(path);
    return entry === OUTSIDE ? undefined : entry;
  }

  async function requireEntry(file: string, type: "blob" | "tree"): Promise<TreeEntry> {
    const entry = await follow(file);
    if (entry === OUTSIDE) throw new RefusedRead("leads outside the repository", { file });
    if (!entry) throw new InputError(`no such file or folder in commit ${commit.slice(0, 7)}`, { file });
    if (entry.type === "commit") throw new InputError("is in a submodule, and those are not read", { file });
    if (entry.type !== type) throw new InputError(type === "blob" ? "is a folder" : "is not a folder", { file });
    return entry;
  }

  return {
    find,

    async kind(path) {
      const entry = await follow(path);
      // A link that leads out is refused when it is read, and must not pass for absent.
      if (entry === OUTSIDE) return "file";
      const type = entry?.type;
      return type === "blob" ? "file" : type === "tree" ? "folder" : undefined;
    },

    list: async (folder) => [...(await listFolder(await requireEntry(folder, "tree"))).keys()].sort(),

    async read(file) {
      const entry = await requireEntry(file, "blob");
      if ((entry.size ?? 0) > MAX_FILE_MEGABYTES * 2 ** 20) {
        throw new InputError(`larger than GitHub's limit of ${MAX_FILE_MEGABYTES} MB`, { file });
      }
      const bytes = await readBlob(client, entry);
      if (bytes.toString("latin1", 0, LFS_POINTER.length) === LFS_POINTER) {
        throw new InputError("is stored in Git LFS, which is not read", { file });
      }
      // A copy, so that no caller can change what is cached.
      return new Uint8Array(bytes);
    },
  };
}
