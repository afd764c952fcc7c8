// The life of a fix pull request, against a loopback GitHub whose every request is checked against GitHub's description.
import { readFileSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { readGitHubBaseline } from "../../adapters/github/baseline.ts";
import { openFixPulls } from "../../shared/fix/propose-fixes.ts";
import { AWS_SCOPE, aGateway, aGroup, allow, awsSnapshot, egress, groups } from "../support/aws.ts";
import { driftwall, scratchFolder } from "../support/command.ts";
import { estateAfter } from "../support/fix.ts";
import { GITHUB_TOKEN, REPOSITORY, startGitHub } from "../support/github-server.ts";
import { NOW } from "../support/scan.ts";
import { aMachine, SECRET, soundRules, talosFile } from "../support/talos.ts";
import { aVpc } from "../support/vpc.ts";
import { faultsIn } from "./github-description.ts";

const [OLD, NEW, NEWER] = ["192.0.2.10", "192.0.2.20", "192.0.2.30"];
const OTHER_SCOPE = "aws:222222222222:us-east-1";

const group = (name: string, address: string) => `resource "aws_security_group" "${name}" {
  name = "${name}"

  ingress {
    protocol    = "tcp"
    from_port   = 5432
    to_port     = 5432
    cidr_blocks = ["${address}/32"]
  }
}
`;
const FILES = { "infra/db.tf": group("db", OLD), "README.md": "Our firewalls\n" };

const database = (name: string, address: string) =>
  aGroup(name, [allow("tcp/5432", `${address}/32`)], { IpPermissionsEgress: [] });
const account = (gateway: string, admitted = OLD, overrides = {}) =>
  awsSnapshot([...egress([aGateway("prod", [gateway])]), groups(database("db", admitted))], AWS_SCOPE, overrides);
const ROTATED = estateAfter(account(OLD), account(NEW));
const MENDED = estateAfter(account(OLD), account(NEW, NEW));

async function aRepository(files: Record<string, unknown> = FILES) {
  const github = await startGitHub(files);
  onTestFinished(() => {
    github.close();
    expect(faultsIn(github.requests)).toEqual([]);
  });
  async function run(estate = ROTATED, env = github.env, paths = ["infra"]) {
    const source = await readGitHubBaseline(env, { repository: REPOSITORY, paths }, { secondMs: 1 });
    return openFixPulls(source, { ...estate, now: NOW });
  }
  const outcomes = async (...args) => (await run(...args)).outcomes.map(({ outcome }) => outcome);
  /** Runs, and checks that nothing at all is written. */
  async function quietly(...args) {
    const before = github.writes().length;
    const result = await outcomes(...args);
    expect(github.writes().slice(before)).toEqual([]);
    return result;
  }
  return { ...github, run, outcomes, quietly };
}

describe("a fix pull request", () => {
  it("holds only the edit, and tells the traffic, the proof and its limits", async () => {
    const { run, pulls, git } = await aRepository();
    const { links } = await run();

    expect(pulls).toMatchObject([{ base: "main", title: `Replace ${OLD}, an old address of NAT gateway prod` }]);
    expect(git.filesAt(pulls[0].branch)).toEqual({ ...FILES, "infra/db.tf": group("db", NEW) });
    expect(git.filesAt("main")).toEqual(FILES);
    expect(pulls[0].body).toMatch(
      /Traffic before\s+.*TCP 5432 from 192.0.2.10.*\s+### Traffic after\s+.*TCP 5432 from 192.0.2.20/,
    );
    expect(pulls[0].body).toMatch(/### Proof[\s\S]+### Limits of the proof[\s\S]+declares no flows/);
    expect(pulls[0].body).not.toMatch(/required flow/);
    for (const fact of [
      /\*\*high\*\*|\*\*medium\*\*/,
      "db in account 111111111111, us-east-1",
      `Locked out now: db refuses TCP 5432 from ${NEW}`,
      /192.0.2.20\S* belongs to NAT gateway prod/,
      "Apply infra in account 111111111111",
    ])
      expect(pulls[0].body).toMatch(fact);
    expect([...links.values()]).toEqual(["https://github.example/acme/infra/pull/1"]);
  });

  it("is opened by a GitHub App too", async () => {
    const { outcomes, appEnv } = await aRepository();
    expect(await outcomes(ROTATED, appEnv())).toEqual(["opened"]);
  });

  it("is not touched while its content stays, even when the base moves", async () => {
    const { run, quietly, git } = await aRepository();
    await run();
    expect(await quietly()).toEqual(["unchanged"]);
    git.push("main", { "README.md": "Our own firewalls\n" });
    expect(await quietly()).toEqual(["unchanged"]);
    expect((await run()).links.size).toBe(1);
  });

  it("is updated when the gateway moves again", async () => {
    const { outcomes, pulls, git } = await aRepository();
    await outcomes();
    expect(await outcomes(estateAfter(account(OLD), account(NEW), account(NEWER)))).toEqual(["updated"]);
    expect(pulls).toMatchObject([{ body: expect.stringContaining(`from ${NEWER}`) }]);
    expect(git.filesAt(pulls[0].branch)["infra/db.tf"]).toBe(group("db", NEWER));
  });

  it("takes in a change that was made to its file on the base", async () => {
    const { outcomes, pulls, git } = await aRepository();
    await outcomes();
    const tip = git.push("main", { "infra/db.tf": `# Reports\n${group("db", OLD)}` });
    expect(await outcomes()).toEqual(["updated"]);
    expect(git.filesAt(pulls[0].branch)["infra/db.tf"]).toBe(`# Reports\n${group("db", NEW)}`);
    expect(git.commits.get(git.branches.get(pulls[0].branch)).parents).toEqual([tip]);
  });

  it.each([
    { name: "pushed to it", act: (git, branch) => git.push(branch, { "notes.md": "Mine\n" }) },
    {
      name: "amended it, keeping its message",
      act(git, branch) {
        const ours = git.commits.get(git.branches.get(branch));
        const { tree } = git.commits.get(git.push(branch, { "notes.md": "Mine\n" }));
        git.branches.set(branch, git.writeCommit({ ...ours, tree }));
      },
    },
  ])("is only warned of once a person has $name", async ({ act }) => {
    const { outcomes, quietly, pulls, git } = await aRepository();
    await outcomes();
    act(git, pulls[0].branch);
    const head = git.branches.get(pulls[0].branch);
    const moved = estateAfter(account(OLD), account(NEWER));
    expect(await quietly()).toEqual(["taken-over"]);
    expect(await quietly(MENDED)).toEqual(["taken-over"]);
    expect(await outcomes(moved)).toEqual(["taken-over"]);
    expect(pulls).toMatchObject([
      { state: "open", body: expect.stringMatching(/^> \[!WARNING\]\n> .*no longer safe.*192.0.2.30/) },
    ]);
    expect(await quietly(moved)).toEqual(["taken-over"]);
    await outcomes();
    expect(pulls[0].body).not.toContain("WARNING");
    expect(git.branches.get(pulls[0].branch)).toBe(head);
  });

  it("is not reopened once a person has closed it, until they tick its box", async () => {
    const { outcomes, quietly, run, pulls, git, closePull } = await aRepository();
    await outcomes();
    closePull(1);
    git.branches.delete(pulls[0].branch);
    expect(await quietly(estateAfter(account(OLD), account(NEWER)))).toEqual(["declined"]);
    expect((await run()).links.size).toBe(0);
    pulls[0].body = pulls[0].body.replace("- [ ]", "- [x]");
    expect(await outcomes()).toEqual(["opened"]);
  });

  it("is closed when its finding is resolved, and comes back when the finding does", async () => {
    const { outcomes, quietly, pulls, git } = await aRepository();
    await outcomes();
    git.push("main", { "infra/db.tf": group("db", NEW) });
    expect(await outcomes(MENDED)).toEqual(["closed"]);
    expect([...git.branches.keys()]).toEqual(["main"]);
    expect(await quietly(MENDED)).toEqual([]);

    git.push("main", FILES);
    expect(await outcomes()).toEqual(["opened"]);
    expect(pulls.map(({ state }) => state)).toEqual(["closed", "open"]);
  });

  it.each([
    {
      name: "could not be read",
      last: awsSnapshot([], AWS_SCOPE, { errors: [{ call: "DescribeSecurityGroups", message: "denied" }] }),
    },
    { name: "is not part of the run", last: awsSnapshot([groups()], OTHER_SCOPE) },
  ])("stays open while its scope $name", async ({ last }) => {
    const { outcomes, quietly } = await aRepository();
    await outcomes();
    expect(await quietly(estateAfter(account(OLD), account(NEW), last))).toEqual(["kept"]);
  });

  it("stays open in a run that remembers nothing, and so cannot tell that the address is stale", async () => {
    const { outcomes, quietly } = await aRepository();
    await outcomes();
    expect(await quietly(estateAfter(account(NEW)))).toEqual(["kept"]);
  });

  it("stays open while any other scope cannot be read", async () => {
    const { outcomes, quietly, git } = await aRepository();
    await outcomes();
    git.push("main", { "infra/db.tf": group("db", NEW) });
    const unread = awsSnapshot([], OTHER_SCOPE, { errors: [{ call: "DescribeNatGateways", message: "denied" }] });
    expect(await quietly(estateAfter(account(OLD), [account(NEW, NEW), unread]))).toEqual(["kept"]);
  });

  it("is not proposed again between its merge and the apply", async () => {
    const { outcomes, quietly, merge, git } = await aRepository();
    await outcomes();
    merge(1);
    expect(git.filesAt("main")["infra/db.tf"]).toBe(group("db", NEW));
    expect(await quietly()).toEqual([]);
  });

  it("counts as declined once its merge is reverted, until its box is ticked", async () => {
    const { outcomes, quietly, merge, git, pulls } = await aRepository();
    await outcomes();
    merge(1);
    git.push("main", { "infra/db.tf": `# Reverted\n${group("db", OLD)}` });
    expect(await quietly()).toEqual(["declined"]);
    pulls[0].body = pulls[0].body.replace("- [ ]", "- [x]");
    expect(await outcomes()).toEqual(["opened"]);
  });

  it("is declined for the findings that it showed, and not for a later one of its cause", async () => {
    const { outcomes, quietly, closePull, git, pulls } = await aRepository();
    await outcomes();
    closePull(1);
    git.push("main", { "infra/cache.tf": group("cache", OLD) });
    const both = (gateway) =>
      awsSnapshot([...egress([aGateway("prod", [gateway])]), groups(database("db", OLD), database("cache", OLD))]);
    const estate = estateAfter(both(OLD), both(NEW));
    expect(await outcomes(estate)).toEqual(["opened"]);
    expect(await quietly(estate)).toEqual(["unchanged"]);
    expect(git.filesAt(pulls[1].branch)).toEqual({ ...FILES, "infra/cache.tf": group("cache", NEW) });
    closePull(2);
    expect(await quietly(estate)).toEqual(["declined"]);
  });

  it.each([
    ["another file", { "README.md": "New\n" }, {}, "updated"],
    [
      "its own file",
      { "infra/db.tf": `# A\n${group("db", OLD)}` },
      { "infra/db.tf": `# A\n${group("db", NEW)}` },
      "updated",
    ],
    [
      "a conflict, resolved otherwise",
      { "README.md": "New\n" },
      { "infra/db.tf": group("db", "192.0.2.99") },
      "taken-over",
    ],
    ["a file slipped in", { "README.md": "New\n" }, { "notes.md": "Mine\n" }, "taken-over"],
  ])("after Update branch with %s", async (_name, pushed, resolved, outcome) => {
    const { outcomes, git, updateBranch } = await aRepository();
    await outcomes();
    git.push("main", pushed);
    updateBranch(1, resolved);
    expect(await outcomes(estateAfter(account(OLD), account(NEW), account(NEWER)))).toEqual([outcome]);
  });

  it("keeps a reviewer's title, notes and tick through an update and the closing", async () => {
    const { outcomes, pulls, git } = await aRepository();
    await outcomes();
    const edited = pulls[0].body.replace("### Files", "- Asked the DBA\n\n### Files").replace("- [ ]", "- [x]");
    Object.assign(pulls[0], { title: "OPS-7", body: `Above\n\n${edited}\n\nBelow`.replaceAll("\n", "\r\n") });
    const kept = {
      title: "OPS-7",
      body: expect.stringMatching(/Above\n[\s\S]+- \[x\].*\n\n- Asked the DBA\n\nBelow$/),
    };

    expect(await outcomes(estateAfter(account(OLD), account(NEW), account(NEWER)))).toEqual(["updated"]);
    expect(pulls).toMatchObject([kept]);
    expect(pulls[0].body).not.toContain(NEW);
    git.push("main", { "infra/db.tf": group("db", NEW) });
    expect(await outcomes(MENDED)).toEqual(["closed"]);
    expect(pulls).toMatchObject([kept]);
  });

  it("gets the labels, reviewers and draft state of the settings, and stands if GitHub refuses a reviewer", async () => {
    const settings = "version: 1\nfix: { labels: firewall, reviewers: [ana, acme/network], draft: true }\n";
    const files = { ...FILES, "infra/driftwall.yaml": settings };
    const [first, second] = [await aRepository(files), await aRepository(files)];
    await first.run();
    expect(first.pulls).toMatchObject([{ labels: ["firewall"], reviewers: ["ana"], teams: ["network"], draft: true }]);
    second.faults.push({ route: /requested_reviewers/, status: 422, message: "not a collaborator" });
    expect(await second.run()).toMatchObject({
      outcomes: [{ outcome: "opened" }],
      notices: [expect.stringContaining("not a collaborator")],
    });
  });

  it("is not confused with one from a fork that has a branch of the same name", async () => {
    const [first, second] = [await aRepository(), await aRepository()];
    await first.outcomes();
    second.pulls.push({ ...first.pulls[0], state: "closed", fork: true });
    expect(await second.outcomes()).toEqual(["opened"]);
  });
});

describe("several causes", () => {
  const names = ["a", "b", "c"];
  const estate = (now: number, admitted = names.map((_, index) => `192.0.2.${10 + index}`)) =>
    awsSnapshot([
      ...egress(names.map((name, index) => aGateway(name, [`192.0.2.${now + index}`], { VpcId: `vpc-${name}` }))),
      groups(...names.map((name, index) => database(name, admitted[index]))),
    ]);
  const files = Object.fromEntries(
    names.map((name, index) => [`infra/${name}.tf`, group(name, `192.0.2.${10 + index}`)]),
  );

  it("get a branch each, up to the set number, and a merge makes room", async () => {
    const { outcomes, pulls, git, merge } = await aRepository({
      ...files,
      "infra/driftwall.yaml": "version: 1\nfix: { maxOpen: 2 }\n",
    });
    const rotated = estateAfter(estate(10), estate(20));
    expect(await outcomes(rotated)).toEqual(["opened", "opened", "deferred"]);
    for (const { branch } of pulls)
      expect(Object.keys(files).filter((path) => git.filesAt(branch)[path] !== files[path])).toHaveLength(1);
    merge(1);
    expect(await outcomes(rotated)).toEqual(["unchanged", "opened"]);
  });

  it("share one pull request where one address is stale in several firewalls", async () => {
    const { run, pulls, git } = await aRepository({ ...FILES, "infra/cache.tf": group("cache", OLD) });
    const both = (gateway) =>
      awsSnapshot([...egress([aGateway("prod", [gateway])]), groups(database("db", OLD), database("cache", OLD))]);
    expect((await run(estateAfter(both(OLD), both(NEW)))).links.size).toBe(2);
    expect(pulls).toHaveLength(1);
    expect(Object.values(git.filesAt(pulls[0].branch)).join()).not.toContain(OLD);
  });

  it("keep their edits in a run that reads only some of their scopes", async () => {
    const { outcomes, quietly } = await aRepository({ ...FILES, "infra/cache.tf": group("cache", OLD) });
    const cache = awsSnapshot([groups(database("cache", OLD))], OTHER_SCOPE);
    await outcomes(estateAfter(account(OLD), [account(NEW), cache]));
    expect(await quietly(ROTATED)).toEqual(["kept"]);
    expect(await quietly(MENDED)).toEqual(["kept"]);
  });

  it("are not fought over by runs that each read one scope", async () => {
    const { outcomes, quietly, merge, git, pulls } = await aRepository({
      ...FILES,
      "infra/cache.tf": group("cache", OLD),
    });
    const other = estateAfter(account(OLD), account(NEW), awsSnapshot([groups(database("cache", OLD))], OTHER_SCOPE));
    await outcomes();
    expect(await quietly(other)).toEqual(["deferred"]);
    expect(await quietly()).toEqual(["unchanged"]);
    merge(1);
    expect(await outcomes(other)).toEqual(["opened"]);
    expect(Object.values(git.filesAt(pulls[1].branch)).join()).not.toContain(OLD);
  });
});

describe("a fix of a latent exposure", () => {
  const open = (name, source = "0.0.0.0/0") => group(name, OLD).replace(`${OLD}/32`, source);
  const OPEN = { "infra/app.tf": open("app") };
  const rules = { ingress: allow("tcp/5432", "0.0.0.0/0"), egress: [] };
  const vpc = (host = {}, rest = {}) => aVpc({ groups: { app: rules }, hosts: [{ name: "app", ...host }], ...rest });
  const PUBLIC = { subnet: "public", publicIp: "198.51.100.7" };
  const elsewhere = (snapshot) => JSON.parse(JSON.stringify(snapshot).replaceAll("111111111111", "222222222222"));
  const LATENT = estateAfter(vpc());

  it("says why the port cannot be reached", async () => {
    const { run, pulls } = await aRepository(OPEN);
    await run(LATENT);
    expect(pulls[0].body).toMatch(
      /No one is locked out now.*\n- The Internet cannot reach .*public.*\n- The new sources, 10.0.0.0\/16/,
    );
  });

  it("is updated when a new route brings more senders", async () => {
    const { outcomes, git, pulls } = await aRepository(OPEN);
    await outcomes(LATENT);
    const routed = vpc({}, { subnets: { private: { cidr: "10.0.1.0/24", routes: ["172.16.0.0/16 vgw-1"] } } });
    expect(await outcomes(estateAfter(routed))).toEqual(["updated"]);
    expect(git.filesAt(pulls[0].branch)["infra/app.tf"]).toContain("172.16.0.0/16");
  });

  it("is kept up if the first release opened it", async () => {
    const old = JSON.parse(readFileSync(new URL("../release/fixtures/pull.json", import.meta.url), "utf8"));
    const { outcomes, quietly, git, pulls } = await aRepository(old.files);
    const parents = [git.branches.get("main")];
    git.branches.set(old.pull.branch, parents[0]);
    const tree = git.treeAt(git.push(old.pull.branch, old.edited));
    git.branches.set(old.pull.branch, git.writeCommit({ tree, parents, message: old.message }));
    pulls.push({ ...old.pull, body: `${old.pull.body}\n\nMy note` });
    const unnamed = (host?) => estateAfter({ ...vpc(host), scope: "aws:unknown:unknown" });

    expect(await outcomes(unnamed())).toEqual(["updated"]);
    expect(pulls[0].body.match(/### Proof|driftwall keeps|My note/g)).toEqual([
      "### Proof",
      "driftwall keeps",
      "My note",
    ]);
    expect(await quietly(unnamed())).toEqual(["unchanged"]);
    expect(await outcomes(unnamed(PUBLIC))).toEqual(["closed"]);
  });

  it("keeps a name from the cloud as text in the reason for closing", async () => {
    const { outcomes, pulls } = await aRepository({
      "infra/app.tf": open("app").replace('name = "app"', 'name = "@all [x](y) <b>"'),
    });
    const named = (host?) =>
      estateAfter(
        JSON.parse(JSON.stringify(vpc(host)).replaceAll('"GroupName":"app"', '"GroupName":"@all [x](y) <b>"')),
      );
    await outcomes(named());
    expect(await outcomes(named(PUBLIC))).toEqual(["closed"]);
    expect(pulls[0].body.replace(/`.*`/g, "")).not.toMatch(/@all|\[x\]\(|<b>/);
  });

  const LAPSES = [
    { name: "a public address", estate: estateAfter(vpc(PUBLIC)), why: "the Internet can reach it" },
    {
      name: "another account with the same code",
      estate: estateAfter([vpc(), elsewhere(vpc(PUBLIC))]),
      why: "for app, ",
    },
    {
      name: "a tighter fix on the base",
      base: { "infra/app.tf": open("app", "10.0.1.0/24") },
      why: "the code does not",
    },
  ];

  it.each(LAPSES)("is closed with the reason after $name", async ({ estate = LATENT, base = {}, why }) => {
    const { outcomes, quietly, pulls, git } = await aRepository(OPEN);
    await outcomes(LATENT);
    git.push("main", base);
    expect(await outcomes(estate)).toEqual(["closed"]);
    expect(pulls[0].body.split("\n")[1]).toContain(why);
    expect(await quietly(estate)).toEqual([]);
    expect([...git.branches.keys()]).toEqual(["main"]);
  });

  it.each(LAPSES)(
    "once taken over, says that it is unsafe after $name",
    async ({ estate = LATENT, base = {}, why }) => {
      const { outcomes, quietly, pulls, git } = await aRepository(OPEN);
      await outcomes(LATENT);
      git.push(pulls[0].branch, { "notes.md": "Mine\n" });
      git.push("main", base);
      expect(await outcomes(estate)).toEqual(["taken-over"]);
      expect(pulls[0].body.split("\n")[1]).toMatch(new RegExp(`no longer safe.*${why}`));
      expect(await quietly(estate)).toEqual(["taken-over"]);
    },
  );

  it("is not opened again by a run that cannot see why it was closed", async () => {
    const { outcomes, quietly } = await aRepository(OPEN);
    await outcomes(LATENT);
    await outcomes(LAPSES[1].estate);
    expect(await quietly(LATENT)).toEqual(["withheld"]);
    expect(await outcomes(estateAfter([vpc(), elsewhere(vpc())]))).toEqual(["opened"]);
  });

  it.each([
    ["closes", "other", ["kept"]],
    ["rewrites", "other/app.tf", ["kept"]],
  ])("is left alone by a run with another baseline, which neither %s it", async (_verb, path, expected) => {
    const other = path === "other" ? { "other/db.tf": group("db", OLD) } : { [path]: open("app") };
    const { outcomes, quietly, env } = await aRepository({ ...OPEN, ...other });
    await outcomes(LATENT);
    expect(await quietly(LATENT, env, [path])).toEqual(expected);
  });

  it("gives way to a more severe cause, and comes back when there is room", async () => {
    const files = { ...OPEN, ...FILES, "infra/driftwall.yaml": "version: 1\nfix: { maxOpen: 1 }\n" };
    const { outcomes, quietly, merge } = await aRepository(files);
    const at = (gateway) => [vpc(), elsewhere(account(gateway))];
    const rotated = estateAfter(at(OLD), at(NEW));
    expect(await outcomes(estateAfter(at(OLD)))).toEqual(["opened"]);
    expect(await outcomes(rotated)).toEqual(["opened", "closed"]);
    expect(await quietly(rotated)).toEqual(["unchanged", "deferred"]);
    merge(2);
    expect(await outcomes(rotated)).toEqual(["opened"]);
  });
});

describe("a failure", () => {
  it.each(["git/blobs", "git/trees", "git/commits", "git/refs", "pulls"])(
    "at POST %s heals on the next run",
    async (step) => {
      const { outcomes, faults, pulls, git } = await aRepository();
      faults.push({ route: new RegExp(`^POST .*/${step}$`), status: 500 });
      expect(await outcomes()).toEqual(["failed"]);
      faults.length = 0;
      expect(await outcomes()).toEqual(["opened"]);
      expect([...git.branches.keys()]).toEqual(["main", pulls[0].branch]);
    },
  );

  it.each(["git/refs", "pulls"])("that loses only the answer to POST %s makes nothing twice", async (step) => {
    const { outcomes, faults, pulls } = await aRepository();
    faults.push({ route: new RegExp(`^POST .*/${step}$`), status: 502, times: 1, lost: true });
    expect(await outcomes()).toEqual(["opened"]);
    expect(pulls).toHaveLength(1);
  });

  it("between closing and deleting the branch is not taken for a person's refusal", async () => {
    const { outcomes, run, faults, git } = await aRepository();
    await outcomes();
    git.push("main", { "infra/db.tf": group("db", NEW) });
    faults.push({ route: /^DELETE/, status: 500 });
    expect((await run(MENDED)).notices).toHaveLength(1);
    faults.length = 0;
    git.push("main", FILES);
    expect(await outcomes()).toEqual(["opened"]);
  });

  it("leaves no branch behind if the finding is gone by the next run, unless a person has used it", async () => {
    const { outcomes, faults, git } = await aRepository();
    faults.push({ route: /^POST .*pulls$/, status: 500 });
    await outcomes();
    git.branches.set("driftwall/mine", git.branches.get([...git.branches.keys()][1]));
    git.push("driftwall/mine", { "notes.md": "Mine\n" });
    git.push("main", { "infra/db.tf": group("db", NEW) });
    await outcomes(MENDED);
    expect([...git.branches.keys()]).toEqual(["main", "driftwall/mine"]);
  });

  it("to tell who made the last commit means hands off", async () => {
    const { outcomes, quietly, faults, pulls, git } = await aRepository();
    await outcomes();
    git.push(pulls[0].branch, { "notes.md": "Mine\n" });
    faults.push({ route: /^GET .*git\/commits/, status: 500 });
    expect(await quietly(estateAfter(account(OLD), account(NEWER)))).toEqual(["failed"]);
  });

  it("from a rate limit is waited out", async () => {
    const { outcomes, faults } = await aRepository();
    faults.push({
      route: /^POST/,
      status: 403,
      times: 2,
      message: "You have exceeded a secondary rate limit",
      headers: { "retry-after": "1" },
    });
    expect(await outcomes()).toEqual(["opened"]);
  });

  it("is no result of two runs at once", async () => {
    const { outcomes, pulls } = await aRepository();
    expect((await Promise.all([outcomes(), outcomes()])).flat()).not.toContain("failed");
    expect(pulls).toHaveLength(1);
  });
});

describe("driftwall fix --pr", () => {
  const machine = (kubelet: string) => talosFile(aMachine("controlplane"), soundRules({ kubelet: [kubelet] }));
  const args = ["fix", "--baseline", "cp.yaml", "--pr", "--repository", REPOSITORY];

  it("proves the base branch and not the checkout, from any folder of the clone, with no git", async () => {
    const { env, pulls, git } = await aRepository({ "talos/cp.yaml": `# On main\n${machine("10.244.0.0/16")}` });
    const clone = scratchFolder({ ".git/HEAD": "", "talos/cp.yaml": machine("10.244.0.0/16") });
    const { status, stdout } = await driftwall(args, { cwd: `${clone}/talos`, env: { ...env, PATH: "" } });

    expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringMatching(/^opened: .*pull\/1/) });
    expect(git.filesAt(pulls[0].branch)).toEqual({ "talos/cp.yaml": `# On main\n${machine("192.168.7.0/24")}` });
    expect(JSON.stringify(pulls)).not.toContain(SECRET);
  });

  const COMMITTED = { "talos/cp.yaml": machine("10.244.0.0/16") };
  const origin = (url: string) =>
    `[remote "upstream"]\n\turl = https://github.com/a/b\n[remote "origin"]\n\turl = ${url}\n`;

  it("finds the same pull request however the path is typed, in a clone or in none", async () => {
    const { env, pulls } = await aRepository(COMMITTED);
    const clone = scratchFolder({ ".git/config": origin("git@github.com:acme/infra.git"), ...COMMITTED });
    const copy = scratchFolder(COMMITTED);
    const named = { GITHUB_REPOSITORY: REPOSITORY };
    const outcomes = [];
    for (const [cwd, path, more] of [
      [scratchFolder(), `${clone}/talos/cp.yaml`, { GITHUB_REPOSITORY: "" }],
      [`${clone}/talos`, "./cp.yaml"],
      [`${copy}/talos`, "cp.yaml", named],
      [scratchFolder(), `${copy}/talos/cp.yaml`, named],
      [scratchFolder(), "talos/cp.yaml", named],
    ] as const) {
      const { stdout, stderr } = await driftwall(["fix", "--baseline", path, "--pr"], {
        cwd,
        env: { ...env, ...more },
      });
      outcomes.push(stdout.split(":")[0] || stderr);
    }
    expect(outcomes).toEqual(["opened", "unchanged", "unchanged", "unchanged", "unchanged"]);
    expect(JSON.stringify(pulls)).not.toContain(clone);
  });

  it("refuses a baseline that was never pushed", async () => {
    const { env, writes } = await aRepository({ "cp.yaml": machine("10.244.0.0/16") });
    const cwd = scratchFolder({ ".git/config": origin("https://github.com/acme/infra"), ...COMMITTED });
    expect(await driftwall(["fix", "--baseline", "talos/cp.yaml", "--pr"], { cwd, env })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("talos/cp.yaml: is not on main of acme/infra"),
    });
    expect(writes()).toEqual([]);
  });

  it("exits with 3, and names the permission, when GitHub refuses", async () => {
    const { env, faults } = await aRepository({ "cp.yaml": machine("10.244.0.0/16") });
    const headers = { "x-accepted-github-permissions": "contents=write" };
    faults.push({ route: /^POST/, status: 403, message: `Resource not accessible by ${GITHUB_TOKEN}`, headers });
    const { status, stdout, stderr } = await driftwall(args, {
      cwd: scratchFolder({ "cp.yaml": machine("10.244.0.0/16") }),
      env,
    });
    expect({ status, stdout }).toEqual({
      status: 3,
      stdout: expect.stringContaining("grant the permission contents=write"),
    });
    expect(stdout + stderr).not.toContain(GITHUB_TOKEN);
  });
});

it("would notice a request that GitHub's description does not allow", () => {
  const route = "POST /repos/{owner}/{repo}/git/trees";
  expect(
    faultsIn([
      { route, query: {}, body: { tree: [], baseTree: "misspelt" } },
      { route, query: {}, body: {} },
      { route: "GET /repos/{owner}/{repo}/pulls", query: { state: "merged" } },
      { route: "GET /repos/{owner}/{repo}/nothing", query: {} },
    ]),
  ).toHaveLength(4);
});
