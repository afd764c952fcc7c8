import { describe, expect, it, onTestFinished } from "vitest";
import { gitHubFromEnvironment } from "../../../adapters/github/github.ts";
import { GITHUB_TOKEN, REPOSITORY, startGitHub } from "../../support/github-server.ts";

async function aGitHub() {
  const github = await startGitHub({ "a.tf": "" });
  onTestFinished(github.close);
  return github;
}
const checkout = async (env, name = REPOSITORY, limits = {}) =>
  gitHubFromEnvironment(env, name, { secondMs: 1, ...limits }).checkout();
const checkAccess = (env, wanted) => gitHubFromEnvironment(env, REPOSITORY).checkAccess(wanted);

describe("signing in", () => {
  it.each([
    { name: "as it is", write: (key: string) => key },
    { name: "with \\n for its line ends", write: (key: string) => key.replaceAll("\n", "\\n") },
    { name: "in base64", write: (key: string) => Buffer.from(key).toString("base64") },
  ])("takes an App's key $name", async ({ write }) => {
    const env = (await aGitHub()).appEnv();
    expect(await checkout({ ...env, GITHUB_APP_PRIVATE_KEY: write(env.GITHUB_APP_PRIVATE_KEY) })).toMatchObject({
      ref: "main",
    });
  });

  it.each([
    { env: { GITHUB_TOKEN: "" }, error: "set GITHUB_TOKEN" },
    { env: { GITHUB_APP_ID: "1" }, error: "the key is missing" },
    { env: { GITHUB_APP_ID: "1", GITHUB_APP_PRIVATE_KEY: "s3cret" }, error: "not an RSA private key" },
    { env: { GITHUB_TOKEN: "s3cret\nmore" }, error: "holds a character" },
    { env: { GITHUB_TOKEN: "s3cret" }, error: "has not expired" },
    { env: { GITHUB_API_URL: "s3cret" }, error: "GITHUB_API_URL is not" },
  ])("says '$error', and quotes no value", async ({ env, error }) => {
    const { message } = await checkout({ ...(await aGitHub()).env, ...env }).catch((thrown) => thrown);
    expect(message).toContain(error);
    expect(message).not.toContain("s3cret");
  });
});

describe("a failure", () => {
  it("to see the repository says what to check", async () => {
    await expect(checkout((await aGitHub()).env, "acme/other")).rejects.toThrow(
      /in acme\/other: .*404.*check the name/,
    );
  });

  it("of the server is retried, and its words are shown without the token", async () => {
    const { env, faults } = await aGitHub();
    faults.push({ route: /git\/ref/, status: 502, times: 2 });
    expect(await checkout(env)).toMatchObject({ ref: "main" });
    faults.push({ route: /git\/ref/, status: 500, message: `No ${GITHUB_TOKEN}` });
    await expect(checkout(env)).rejects.toThrow("GitHub answered 500 (No [hidden])");
  });

  it("from a rate limit that outlasts the run stops further requests", async () => {
    const { env, faults, requests } = await aGitHub();
    faults.push({ route: /./, status: 429, message: "secondary rate limit", headers: { "retry-after": "3600" } });
    const github = gitHubFromEnvironment(env, REPOSITORY);
    for (const ref of ["main", "other"]) await expect(github.checkout(ref)).rejects.toThrow("try again later");
    expect(requests).toHaveLength(1);
  });

  it("to finish by the deadline sends nothing", async () => {
    const { env, requests } = await aGitHub();
    await expect(checkout(env, REPOSITORY, { deadline: 0 })).rejects.toThrow("out of time");
    expect(requests).toEqual([]);
  });
});

it("checks what pull requests need, without writing", async () => {
  const { env, appEnv, grants, writes } = await aGitHub();
  expect(await checkAccess(env, { pullRequests: true })).toEqual(["Contents: write", "Pull requests: write"]);
  expect(await checkAccess(appEnv(), { pullRequests: true })).toEqual([]);
  grants.contents = "read";
  expect(await checkAccess(appEnv(), { pullRequests: false })).toEqual([]);
  await expect(checkAccess(appEnv(), { pullRequests: true })).rejects.toThrow("need Contents: write");
  expect(writes()).toEqual([]);
});
