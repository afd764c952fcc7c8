import { expect, it, onTestFinished } from "vitest";
import { connectGitHub } from "../../../adapters/github/client.ts";
import { keepComment } from "../../../adapters/github/comment.ts";
import { APP_TOKEN, GITHUB_TOKEN, REPOSITORY, startGitHub } from "../../support/github-server.ts";

async function start(token = APP_TOKEN) {
  const github = await startGitHub();
  onTestFinished(github.close);
  const client = connectGitHub({ ...github.env, GITHUB_TOKEN: token }, REPOSITORY, { secondMs: 1 });
  return { github, keep: (text: string, key = "prod") => keepComment(client, 1, key, text) };
}

it.each([APP_TOKEN, GITHUB_TOKEN])("rewrites only its own comment, on any page, with %s", async (token) => {
  const { github, keep } = await start(token);
  await keep("first");
  const own = github.comments.pop();
  const pasted = (id: number) => ({ ...own, id, user: { login: "bo", type: "User" } });
  github.comments.push(...Array.from({ length: 120 }, (_, index) => pasted(index + 1)), { ...own, id: 121 });
  await keep("second");
  await keep("second");
  await keep("other", "dev");

  expect(github.comments.map(({ body }) => body.split("\n")[1])).toEqual([
    ...Array(120).fill("first"),
    "second",
    "other",
  ]);
  expect(github.writes()).toHaveLength(3);
});

it("cuts a long report at the end of a line, and says so", async () => {
  const { github, keep } = await start();
  await keep(`verdict\n${"- é😀 rule\n".repeat(20_000)}`);

  expect(github.comments[0].body).toMatch(/-->\nverdict\n(- é😀 rule\n)+\n\*\*This is cut short/u);
});
