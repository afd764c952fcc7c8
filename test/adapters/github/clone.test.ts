import { expect, it } from "vitest";
import { findRepositoryName } from "../../../adapters/github/clone.ts";
import { scratchFolder } from "../../support/command.ts";

const config = (url: string) => `[core]\n\tbare = false\n[remote "origin"]\n\turl = ${url}\n`;
const ENTERPRISE = { GITHUB_API_URL: "https://git.example/api/v3" };

it.each([
  { url: "https://github.com/acme/infra.git", name: "acme/infra" },
  { url: "https://x-access-token:secret@github.com/acme/infra/", name: "acme/infra" },
  { url: "git@github.com:acme/infra.v2.git", name: "acme/infra.v2" },
  { url: "ssh://git@ssh.github.com:443/acme/infra", name: "acme/infra" },
  { url: "https://git.example/acme/infra", name: undefined },
  { url: "https://git.example/acme/infra", env: ENTERPRISE, name: "acme/infra" },
  { url: "mirrors/acme/infra", env: ENTERPRISE, name: undefined },
])("takes the remote $url for $name", async ({ url, env = {}, name }) => {
  expect(await findRepositoryName(scratchFolder({ ".git/config": config(url) }), env)).toBe(name);
});

it("finds the remote of a worktree", async () => {
  const folder = scratchFolder({
    "main/.git/config": config("git@github.com:acme/infra.git"),
    "main/.git/worktrees/side/commondir": "../..\n",
    "side/.git": "gitdir: ../main/.git/worktrees/side\n",
  });
  expect(await findRepositoryName(`${folder}/side/infra`, {})).toBe("acme/infra");
});
