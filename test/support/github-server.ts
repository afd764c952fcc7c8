// A loopback GitHub with one repository, acme/infra. It keeps state, and refuses what GitHub refuses.
import { createVerify, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { gitStore } from "./git-store.ts";

export const REPOSITORY = "acme/infra";
export const GITHUB_TOKEN = "ghp_loopback0token";
export const APP_TOKEN = "ghs_loopback0installation";
const REPO = "/repos/{owner}/{repo}";

export interface GitHubRequest {
  /** As GitHub's description has it, such as `GET /repos/{owner}/{repo}/pulls`. */
  route: string;
  query: Record<string, string>;
  body?: unknown;
}

/** `lost` carries the request out first, and loses only its answer. */
export interface GitHubFault {
  route: RegExp;
  times?: number;
  status: number;
  message?: string;
  headers?: Record<string, string>;
  lost?: boolean;
}

const refuse = (status: number, message: string, ...errors: string[]) => [
  status,
  { message, errors: errors.map((each) => ({ code: "custom", message: each })) },
];
const NOT_FOUND = refuse(404, "Not Found");

export async function startGitHub(files = {}, { truncatesTrees = false, about = {} } = {}) {
  const git = gitStore();
  const pulls = [];
  const comments = [];
  const requests: GitHubRequest[] = [];
  const faults: GitHubFault[] = [];
  const grants = { contents: "write", pull_requests: "write" };
  let appKeys: { publicKey; privateKey };
  git.push("main", files);

  const refReply = (name: string) => ({ ref: `refs/heads/${name}`, object: { sha: git.branches.get(name) } });
  const branchIn = (ref: string) => ref.replace(/^(refs\/)?heads\//, "");

  function pullReply(pull) {
    if (pull.state === "open" && !pull.fork) pull.sha = git.branches.get(pull.branch) ?? pull.sha;
    const { number, state, title, body, branch, base, sha, merged, fork } = pull;
    return {
      number,
      state,
      title,
      body,
      html_url: `https://github.example/${REPOSITORY}/pull/${number}`,
      merged_at: merged ? "2030-03-01T12:00:00Z" : null,
      head: { ref: branch, sha, repo: { id: fork ? 2 : 1 } },
      base: { ref: base, sha: git.branches.get(base), repo: { id: 1 } },
    };
  }

  function openPull({ head, base, title, body, draft }) {
    if (!git.branches.has(head) || !git.branches.has(base)) return refuse(422, "Validation Failed", "no such branch");
    if (pulls.some(({ state, branch, fork }) => state === "open" && branch === head && !fork))
      return refuse(422, "Validation Failed", `A pull request already exists for acme:${head}.`);
    if (git.branches.get(head) === git.branches.get(base))
      return refuse(422, "Validation Failed", "No commits between");
    if (body.length > 65_536) return refuse(422, "Validation Failed", "body is too long");
    pulls.push({ number: pulls.length + 1, state: "open", branch: head, base, title, body, ...(draft && { draft }) });
    return [201, pullReply(pulls.at(-1))];
  }

  function listPulls({ state = "open", head, per_page = "30", page = "1" }) {
    const found = pulls.filter(
      (pull) => [pull.state, "all"].includes(state) && (!head || head === `acme:${pull.branch}`),
    );
    return [
      200,
      found
        .toReversed()
        .slice((Number(page) - 1) * Number(per_page), Number(page) * Number(per_page))
        .map(pullReply),
    ];
  }

  function deleteBranch(name: string) {
    for (const pull of pulls.filter(({ state, branch }) => state === "open" && branch === name)) {
      pullReply(pull);
      pull.state = "closed";
    }
    return git.branches.delete(name) ? [204] : refuse(422, "Reference does not exist");
  }

  const commitReply = (sha: string) => {
    const { tree, parents, message } = git.commits.get(sha);
    return { sha, message, tree: { sha: tree }, parents: parents.map((each) => ({ sha: each })) };
  };

  function writeComment(comment, body: string) {
    if (body.length > 65_536) return refuse(422, "Validation Failed", "Body is too long");
    if (!comments.includes(comment)) comments.push(comment);
    return [200, Object.assign(comment, { body, html_url: `https://github.example/comments/${comment.id}` })];
  }

  const routes = {
    "GET /user": (_params, user) =>
      user.type === "Bot" ? refuse(403, "Resource not accessible by integration") : [200, user],
    [`GET ${REPO}/issues/{issue_number}/comments`]: ({ issue_number, per_page = 30, page = 1 }) => [
      200,
      comments.filter(({ pull }) => pull === Number(issue_number)).slice((page - 1) * per_page, page * per_page),
    ],
    [`POST ${REPO}/issues/{issue_number}/comments`]: ({ issue_number, body }, user) =>
      writeComment({ id: comments.length + 1, pull: Number(issue_number), user }, body),
    [`PATCH ${REPO}/issues/comments/{comment_id}`]: ({ comment_id, body }) =>
      writeComment(comments[comment_id - 1], body),
    [`GET ${REPO}`]: () => [200, { full_name: REPOSITORY, owner: { login: "acme" }, default_branch: "main", ...about }],
    [`GET ${REPO}/installation`]: () => [200, { id: 7, permissions: grants }],
    "POST /app/installations/{installation_id}/access_tokens": () => [
      201,
      { token: APP_TOKEN, expires_at: new Date(Date.now() + 3_600_000).toISOString(), permissions: grants },
    ],
    [`GET ${REPO}/commits/{ref}`]: ({ ref }) =>
      git.treeAt(ref) ? [200, { sha: git.branches.get(ref) ?? ref }] : refuse(422, `No commit found for SHA: ${ref}`),
    [`GET ${REPO}/git/commits/{commit_sha}`]: ({ commit_sha: sha }) =>
      git.commits.has(sha) ? [200, commitReply(sha)] : NOT_FOUND,
    [`GET ${REPO}/git/trees/{tree_sha}`]: ({ tree_sha: sha, recursive }) => {
      const truncated = Boolean(recursive) && truncatesTrees;
      return [
        200,
        { sha, truncated, tree: recursive ? git.listing(sha).slice(0, truncated ? 1 : undefined) : git.trees.get(sha) },
      ];
    },
    [`GET ${REPO}/git/blobs/{file_sha}`]: ({ file_sha: sha }) => {
      const bytes = git.blobs.get(sha);
      return [
        200,
        { sha, size: bytes.length, encoding: "base64", content: bytes.toString("base64").replace(/.{60}/g, "$&\n") },
      ];
    },
    [`GET ${REPO}/git/ref/{ref}`]: ({ ref }) =>
      git.branches.has(branchIn(ref)) ? [200, refReply(branchIn(ref))] : NOT_FOUND,
    [`GET ${REPO}/git/matching-refs/{ref}`]: ({ ref }) => [
      200,
      [...git.branches.keys()].filter((name) => name.startsWith(branchIn(ref))).map(refReply),
    ],
    [`POST ${REPO}/git/blobs`]: ({ content, encoding }) => [
      201,
      { sha: git.writeBlob(Buffer.from(content, encoding)) },
    ],
    [`POST ${REPO}/git/trees`]: ({ base_tree, tree }) => [201, { sha: git.writeTree(base_tree, tree) }],
    // GitHub drops the line break at the end of a message.
    [`POST ${REPO}/git/commits`]: ({ tree, parents = [], message }) => [
      201,
      commitReply(git.writeCommit({ tree, parents, message: message.trimEnd() })),
    ],
    [`POST ${REPO}/git/refs`]: ({ ref, sha }) => {
      if (!ref.startsWith("refs/heads/") || git.branches.has(branchIn(ref)))
        return refuse(422, "Reference already exists");
      git.branches.set(branchIn(ref), sha);
      return [201, refReply(branchIn(ref))];
    },
    [`PATCH ${REPO}/git/refs/{ref}`]: ({ ref, sha, force }) => {
      const head = git.branches.get(branchIn(ref));
      if (!head) return refuse(422, "Reference does not exist");
      if (!force && !git.commits.get(sha).parents.includes(head)) return refuse(422, "Update is not a fast forward");
      git.branches.set(branchIn(ref), sha);
      return [200, refReply(branchIn(ref))];
    },
    [`DELETE ${REPO}/git/refs/{ref}`]: ({ ref }) => deleteBranch(branchIn(ref)),
    [`GET ${REPO}/pulls`]: listPulls,
    [`POST ${REPO}/pulls`]: openPull,
    [`POST ${REPO}/issues/{issue_number}/labels`]: ({ issue_number, labels }) => {
      pulls[issue_number - 1].labels = labels;
      return [200, labels.map((name) => ({ name }))];
    },
    [`POST ${REPO}/pulls/{pull_number}/requested_reviewers`]: ({ pull_number, reviewers, team_reviewers: teams }) => [
      201,
      pullReply(Object.assign(pulls[pull_number - 1], { reviewers, teams })),
    ],
    [`PATCH ${REPO}/pulls/{pull_number}`]: ({ pull_number, owner: _owner, repo: _repo, ...change }) => {
      const pull = pulls[pull_number - 1];
      pullReply(pull);
      return [200, pullReply(Object.assign(pull, change))];
    },
  };

  function isAuthorised(route: string, header = "") {
    const credential = header.replace(/^(token|bearer) /i, "");
    if (!/installation/.test(route)) return [GITHUB_TOKEN, APP_TOKEN].includes(credential);
    const [head, payload, signature = ""] = credential.split(".");
    return (
      appKeys &&
      createVerify("RSA-SHA256").update(`${head}.${payload}`).verify(appKeys.publicKey, signature, "base64url")
    );
  }

  function answer(method: string, url: URL, authorization: string | undefined, body) {
    const query = Object.fromEntries(url.searchParams);
    for (const [route, handle] of Object.entries(routes)) {
      const found = new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(`${method} ${url.pathname}`);
      if (!found) continue;
      const path = Object.fromEntries(
        Object.entries(found.groups ?? {}).map(([key, value]) => [key, decodeURIComponent(value)]),
      );
      requests.push({ route, query, body });
      if (!isAuthorised(route, authorization)) return refuse(401, "Bad credentials");
      if (path.owner && `${path.owner}/${path.repo}` !== REPOSITORY) return NOT_FOUND;
      const fault = faults.find((each) => each.route.test(route) && (each.times ?? 1) > 0);
      const isBot = authorization.endsWith(APP_TOKEN);
      const user = isBot ? { login: "github-actions[bot]", type: "Bot" } : { login: "ana", type: "User" };
      if (!fault) return handle({ ...path, ...query, ...body }, user);
      if (fault.times) fault.times--;
      if (fault.lost) handle({ ...path, ...query, ...body }, user);
      return [fault.status, { message: fault.message ?? "A fault" }, fault.headers];
    }
    requests.push({ route: `${method} ${url.pathname}`, query, body });
    return NOT_FOUND;
  }

  async function serve(request, response) {
    const body = await readText(request);
    const url = new URL(request.url, "http://127.0.0.1");
    const [status, reply, headers] = answer(
      request.method,
      url,
      request.headers.authorization,
      body ? JSON.parse(body) : undefined,
    );
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(reply));
  }

  const server = createServer((request, response) => void serve(request, response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const GITHUB_API_URL = `http://127.0.0.1:${server.address().port}`;

  return {
    git,
    pulls,
    comments,
    requests,
    faults,
    grants,
    env: { GITHUB_API_URL, GITHUB_TOKEN },
    appEnv: () => {
      appKeys ??= generateKeyPairSync("rsa", { modulusLength: 2048 });
      const key = appKeys.privateKey.export({ type: "pkcs1", format: "pem" });
      return { GITHUB_API_URL, GITHUB_APP_ID: "12345", GITHUB_APP_PRIVATE_KEY: key };
    },
    writes: () => requests.filter(({ route }) => !route.startsWith("GET") && route.includes("/repos/")),
    /** What a person does. Merging squashes the files that the pull request changes onto its base. */
    closePull: (number: number) =>
      Object.assign(pulls[number - 1], { sha: pullReply(pulls[number - 1]).head.sha, state: "closed" }),
    merge: (number: number) => {
      const pull = pulls[number - 1];
      const { sha } = pullReply(pull).head;
      const before = git.filesAt(git.commits.get(sha).parents[0]);
      const changed = Object.entries(git.filesAt(sha)).filter(([path, text]) => before[path] !== text);
      git.push(pull.base, Object.fromEntries(changed), pull.title);
      Object.assign(pull, { state: "closed", merged: true });
    },
    /** "Update branch". `resolved` gives the files that both sides changed. */
    updateBranch: (number: number, resolved = {}) => {
      const { branch, base } = pulls[number - 1];
      const parents = [git.branches.get(branch), git.branches.get(base)];
      const before = git.filesAt(git.commits.get(parents[0]).parents.at(-1));
      const changed = Object.entries(git.filesAt(branch)).filter(([path, text]) => before[path] !== text);
      git.branches.set(branch, parents[1]);
      const tree = git.treeAt(git.push(branch, { ...Object.fromEntries(changed), ...resolved }));
      git.branches.set(branch, git.writeCommit({ tree, parents, message: `Merge branch '${base}' into ${branch}` }));
    },
    close: () => {
      server.closeAllConnections();
      server.close();
    },
  };
}
