import { describe, expect, it, onTestFinished } from "vitest";
import { readGitHubBaseline } from "../../../adapters/github/baseline.ts";
import { gitHubFromEnvironment } from "../../../adapters/github/github.ts";
import { REPOSITORY, startGitHub } from "../../support/github-server.ts";

const FILES = {
  "infra/b.tf": "b",
  "infra/a/deep.tf": "deep",
  "infra/run.sh": { mode: "100755", content: "#!/bin/sh" },
  "infra/large.json": "version https://git-lfs.github.com/spec/v1\noid sha256:0",
  current: { mode: "120000", content: "infra/a" },
  "infra/a/up.tf": { mode: "120000", content: "../b.tf" },
  outside: { mode: "120000", content: "../../elsewhere" },
  loop: { mode: "120000", content: "loop" },
  vendor: { mode: "160000", content: "another repository" },
};

async function aCheckout(files: Record<string, unknown> = FILES, options = {}) {
  const github = await startGitHub(files, options);
  onTestFinished(github.close);
  return { github, ...(await gitHubFromEnvironment(github.env, REPOSITORY, { secondMs: 1 }).checkout()) };
}

describe.each([{ truncatesTrees: false }, { truncatesTrees: true }])("the files of a commit, with %j", (options) => {
  it("read as a clone's would", async () => {
    const { files } = await aCheckout(FILES, options);
    const text = async (path: string) => Buffer.from(await files.read(path)).toString();

    expect(await files.list("./infra/")).toEqual(["a", "b.tf", "large.json", "run.sh"]);
    expect(await Promise.all(["infra/a/../b.tf", "current/deep.tf", "current/up.tf"].map(text))).toEqual([
      "b",
      "deep",
      "b",
    ]);
    const kinds = {
      ".": "folder",
      current: "folder",
      "infra/b.tf": "file",
      "infra/b.tf/x": undefined,
      none: undefined,
      outside: "file",
      loop: undefined,
      "..": undefined,
    };
    for (const [path, kind] of Object.entries(kinds)) expect(await files.kind(path), path).toBe(kind);
    await expect(files.read("outside")).rejects.toThrow("leads outside the repository");
  });
});

it.each([
  ["none.tf", "no such file or folder in commit"],
  ["infra", "is a folder"],
  ["vendor/main.tf", "submodule"],
  ["infra/large.json", "Git LFS"],
])("says why %s cannot be read", async (path, reason) => {
  await expect((await aCheckout()).files.read(path)).rejects.toThrow(new RegExp(`^${path}: .*${reason}`));
});

it("never takes a failed listing for a missing file", async () => {
  const { github, files } = await aCheckout({ "only-here.tf": "" });
  github.faults.push({ route: /git\/trees/, status: 500 });
  await expect(files.kind("only-here.tf")).rejects.toThrow("GitHub answered 500");
});

it("writes through a link, and keeps a file's mode and its bytes", async () => {
  const { github, repository, commit } = await aCheckout();
  const bytes = Uint8Array.of(0xff, 0xfe, 0x61, 0);
  const tree = await repository.writeTree(commit, [
    { path: "current/up.tf", bytes },
    { path: "infra/run.sh", bytes },
  ]);
  const changed = github.git.listing(tree).filter(({ sha }) => github.git.blobs.get(sha)?.equals(bytes));
  expect(changed).toMatchObject([
    { path: "infra/b.tf", mode: "100644" },
    { path: "infra/run.sh", mode: "100755" },
  ]);
});

describe("a baseline in a repository", () => {
  const naming = (name: string) => ({ "driftwall.yaml": `version: 1\nfirewalls: [{ match: { name: ${name} } }]\n` });
  const names = async (github, ref?: string) => {
    const { baseline } = await readGitHubBaseline(github.env, {
      repository: REPOSITORY,
      ref,
      paths: ["driftwall.yaml"],
    });
    return baseline.firewalls.map(({ name }) => name);
  };

  it.each(["../elsewhere", "/elsewhere", "hop"])("says that a link to %s was not read", async (content) => {
    const links = { linked: { mode: "120000", content }, hop: { mode: "120000", content: ".." } };
    const { github, files } = await aCheckout({ ...naming("web"), ...links, LICENSE: "" });
    const { baseline } = await readGitHubBaseline(github.env, { repository: REPOSITORY, paths: ["."] });
    expect(baseline.notices).toEqual([expect.stringMatching(/^Skipped hop and linked: .*outside the repository/)]);
    await expect(files.read("linked/main.tf")).rejects.toThrow("leads outside the repository");
  });

  it("follows a merge, and is not downloaded again until then", async () => {
    const { github } = await aCheckout(naming("old"));
    expect(await names(github, "main")).toEqual(["old"]);
    github.requests.length = 0;
    await names(github, "main");
    expect(github.requests).toHaveLength(1);
    github.git.push("main", naming("new"));
    expect(await names(github)).toEqual(["new"]);
  });

  it("can be that of another branch, or of a commit", async () => {
    const { github, commit } = await aCheckout(naming("old"));
    github.git.push("release/2", naming("next"));
    github.git.push("main", naming("new"));
    expect([await names(github, "refs/heads/release/2"), await names(github, commit)]).toEqual([["next"], ["old"]]);
    await expect(names(github, "gone")).rejects.toThrow('acme/infra has no branch, tag or commit "gone"');
  });
});
