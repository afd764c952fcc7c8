// A repository is untrusted input. Every target here, inside or outside, is in the test's own folder.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { confinedFiles } from "../../adapters/confined-files.ts";
import { packLocal } from "../../adapters/pack.ts";
import { loadBaseline } from "../../shared/baseline/load.ts";
import { InputError } from "../../shared/util/errors.ts";
import { driftwall, scratchFolder } from "../support/command.ts";

const SECRET = "203.0.113.77/32";
const group = (cidr: string) =>
  `resource "aws_security_group" "a" {\nname = "a"\ningress {\nfrom_port = 22\nto_port = 22\nprotocol = "tcp"\ncidr_blocks = [${cidr}]\n}\n}\n`;
const OPEN = group('"0.0.0.0/0"');
const using = (expression: string) => ({ "main.tf": group(expression) });
const including = (entry: unknown) => ({ "driftwall.yaml": { version: 1, include: [entry] }, "tf/main.tf": OPEN });

function world(files: Record<string, unknown>, links: Record<string, string> = {}) {
  const top = scratchFolder({
    "repo/.git/config": SECRET,
    "repo/deep/.GIT/config": SECRET,
    "repo/cidr.txt": "10.0.0.0/8",
    "repo-other/secret": SECRET,
    "out/.git/config": SECRET,
    "out/secret": SECRET,
    "out/main.tf": OPEN,
    "out/a.tfvars": "",
    ...Object.fromEntries(Object.entries(files).map(([path, content]) => [`repo/${path}`, content])),
  });
  for (const [path, target] of Object.entries(links)) symlinkSync(target.replace("TOP", top), join(top, "repo", path));
  return join(top, "repo");
}

const load = (path: string) => loadBaseline([path], confinedFiles({ baseline: [path] }));
const OUTSIDE = /leads outside the repository/;

it.each<[string, Record<string, unknown>, Record<string, string>, RegExp]>([
  ["file", using('file("../out/secret")'), {}, /main.tf:7: .*leads outside/],
  ["a folder whose name starts alike", using('file("../repo-other/secret")'), {}, OUTSIDE],
  ["a missing file, under try", using('try(file("../out/none"), "10.0.0.0/8")'), {}, OUTSIDE],
  ["fileexists", using('fileexists("l") ? "10.0.0.0/8" : "10.0.0.0/9"'), { l: "../out/none" }, OUTSIDE],
  ["fileset", using('one(fileset(".", "../out/s*"))'), {}, OUTSIDE],
  ["a template", { ...using('templatefile("t", {})'), t: `$\{file("../out/secret")}` }, {}, OUTSIDE],
  [".git", using('file(".git/config")'), {}, /into \.git/],
  [".git, deeper and in capitals", using('file("deep/.GIT/config")'), {}, /into \.git/],
  ["a link to .git", using('file("l")'), { l: ".git/config" }, /into \.git/],
  ["a linked source", {}, { "main.tf": "TOP/out/main.tf" }, OUTSIDE],
  ["linked variables", { "main.tf": OPEN }, { "terraform.tfvars": "../out/a.tfvars" }, OUTSIDE],
  ["linked state", { "main.tf": OPEN }, { "terraform.tfstate": "../out/secret" }, OUTSIDE],
  ["an include", including("../out"), {}, OUTSIDE],
  ["an include's variables", including({ path: "tf", varFiles: ["../out/a.tfvars"] }), {}, OUTSIDE],
  ["an include's state", including({ path: "tf", state: "../out/secret" }), {}, OUTSIDE],
  ["a link to itself", using('file("l")'), { l: "l" }, /loop of symbolic links/],
  ["fileset over a loop", using('one(fileset(".", "**"))'), { ".a": ".", ".b": "." }, /loop of symbolic links/],
])("refuses %s, to read and to pack", async (_, files, links, message) => {
  const repo = world(files, links);

  await expect(load(repo)).rejects.toThrow(message);
  await expect(packLocal([repo])).rejects.toThrow(message);
});

const unreadIn = async (path: string) => (await load(path)).unreadSources.map(({ reason }) => reason).join("\n");

it.each<[string, Record<string, unknown>, Record<string, string>, RegExp]>([
  ["a linked folder", { "main.tf": "" }, { l: "../out" }, OUTSIDE],
  ["linked YAML beside Terraform", { "main.tf": "" }, { "a.yaml": "../out/secret" }, OUTSIDE],
  ["a module", { "main.tf": 'module "m" {\nsource = "../out"\n}' }, {}, OUTSIDE],
  ["a loop of folders", { "main.tf": "" }, { a: ".", b: "." }, /loop of symbolic links/],
  ["one root's file", { "a/main.tf": group('file("../../out/secret")') }, {}, OUTSIDE],
])("reports %s, and reads and packs the rest", async (_, files, links, message) => {
  const repo = world({ ...files, "rest/main.tf": OPEN }, links);

  const baseline = await load(repo);
  const { needs } = await packLocal([repo]);

  expect(baseline.firewalls.map(({ source }) => source)).toEqual([join(repo, "rest")]);
  expect(await unreadIn(repo)).toMatch(message);
  expect(needs.notices.join()).toMatch(message);
  expect(JSON.stringify([baseline.unreadSources, needs])).not.toContain(SECRET);
});

it("refuses a named path that is a link out, even into another repository", async () => {
  await expect(load(join(world({}, { infra: "../out" }), "infra"))).rejects.toThrow(OUTSIDE);
});

it("refuses links that multiply paths without a loop", async () => {
  const levels = Array.from({ length: 20 }, (_, level) => level);
  const files = Object.fromEntries([...levels, 20].map((level) => [`d${level}/.keep`, ""]));
  const links = levels.flatMap((level) => ["a", "b"].map((name) => [`d${level}/${name}`, `../d${level + 1}`]));

  expect(await unreadIn(world(files, Object.fromEntries(links)))).toMatch(/same folders again and again/);
});

it("refuses a named pipe and a huge file without reading them", async () => {
  const repo = world({ "main.tf": "", "sub/big.tf": "" });
  truncateSync(join(repo, "sub/big.tf"), 2 ** 29);
  await expect(load(join(repo, "sub"))).rejects.toThrow(/larger than the limit/);
  execFileSync("mkfifo", [join(repo, "a.yaml")]);
  expect(await unreadIn(repo)).toMatch(/a device, a pipe or a socket/);
});

it("follows links that stay inside, and passes over one that leads out and is not read", async () => {
  const repo = world({ "env/main.tf": group('file("l")') }, { "env/l": "../cidr.txt", "env/python": "TOP/out/secret" });

  const { firewalls } = await load(join(repo, "env"));

  expect(firewalls[0].rules.ingress[0].remote[0].text).toBe("10.0.0.0/8");
});

it("gives nothing from outside or from .git, whatever the links and the path", async () => {
  const name = fc.constantFrom("..", "..", ".", "a", "b", "out", "repo", "secret", ".git", "config", "cidr.txt");
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
  const repo = world({});
  const property = fc.asyncProperty(path, path, fc.array(path, { minLength: 10 }), async (a, b, paths) => {
    for (const [link, target] of Object.entries({ a, b })) {
      execFileSync("ln", ["-sfn", target, join(repo, link)]);
    }
    const files = confinedFiles({ baseline: [repo] });
    for (const each of [...paths, "a", "a/secret", "b/config", "a/../out/secret"]) {
      const outcome = await files.read(`${repo}/${each}`).then(String, (error) => error instanceof InputError);
      expect([true, "10.0.0.0/8"]).toContain(outcome);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

it.each([true, false])("follows a link out only with --allow-path (in a repository: %s)", async (isClone) => {
  const cwd = world({}, { "main.tf": "../out/main.tf" });
  if (!isClone) rmSync(join(cwd, ".git"), { recursive: true });

  const refused = await driftwall(["fix", "--write", "--baseline", "."], { cwd });
  const allowed = await driftwall(["lint", "--baseline", ".", "--allow-path", "../out"], { cwd });

  expect(refused).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(/^.*--allow-path\n$/) });
  expect(readFileSync(join(cwd, "main.tf"), "utf8")).toBe(OPEN);
  expect(allowed.status).toBe(1);
});
