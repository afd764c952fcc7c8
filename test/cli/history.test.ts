import { expect, it } from "vitest";
import { AWS_SCOPE, aGroup, allow, groups } from "../support/aws.ts";
import { driftwall, scratchFolder } from "../support/command.ts";
import { aDeployment } from "../support/fan-out.ts";

const NAME = "=cmd|<b>\u001b[2J";
const estate = (...rules) => groups(aGroup(NAME, rules, { GroupId: "sg-1" }));
const SSH = allow("tcp/20-25", "0.0.0.0/0");

/** The store of a deployment that saw SSH opened by ana, and closed two hours later. */
async function recorded() {
  const world = aDeployment({ [AWS_SCOPE]: [estate()] });
  await world.round();
  world.estate[AWS_SCOPE] = [estate(SSH)];
  await world.change(AWS_SCOPE, ["sg-1"], "ana");
  await world.round();
  const open = new Map(world.texts);
  await world.round();
  world.estate[AWS_SCOPE] = [estate()];
  await world.round();
  const folder = scratchFolder(Object.fromEntries(world.texts));
  return { world, open, history: (...args) => driftwall(["history", "--state", folder, ...args]) };
}

it("prints the events that fit, in each format, with names as text", async () => {
  const { history } = await recorded();
  const filters = ["--port", "22", "--address", "198.51.100.7", "--resource", "SG-*", "--scope", "aws:*"];
  const [json, text, csv, none] = await Promise.all([
    history(...filters, "--format", "json"),
    history(),
    history("--format", "csv"),
    history("--port", "26", "--format", "json"),
  ]);
  const kinds = ["firewall-changed", "finding-opened", "firewall-changed", "finding-closed"];
  expect(JSON.parse(json.stdout)).toMatchObject({ version: 1, events: kinds.map((kind) => ({ kind })) });
  expect(text.stdout).toContain("ingress gained TCP 20-25 from 0.0.0.0/0\n    by ana with SomeCall");
  expect(text.stdout + csv.stdout).not.toContain("\u001b");
  expect(csv.stdout).toContain(",'=cmd|");
  expect(csv.stdout).not.toMatch(/,"?=/);
  expect([none.status, JSON.parse(none.stdout)]).toEqual([0, { version: 1, events: [] }]);
});

it("answers whether a port was open, for how long and by whom", async () => {
  const { history } = await recorded();
  const [text, csv, before] = await Promise.all([
    history("--evidence", "--port", "22"),
    history("--evidence", "--format", "csv"),
    history("--evidence", "--port", "80", "--since", "2020-Q1", "--until", "2020-Q1"),
  ]);
  expect(text.stdout).toMatch(
    /traffic +TCP 22 from 0.0.0.0\/0\n +opened .* by ana\n.*\n +lasted +(2 h|1 h 59 min)\n +accepted +no/,
  );
  expect(csv.stdout).toMatch(/\r\nexposure,.*,ana,/);
  expect(before.stdout).toContain("Not known: no exposure was recorded, but the period has 1 gap.");
});

it.each([
  [["--since", "2031-02-30"], '--since "2031-02-30" is not a day'],
  [["--since", "1d", "--until", "2d"], "is later than --until"],
  [["--port", "70000"], '--port: "70000" is not a port'],
  [["--port", "ssh"], '--port "ssh" is not a port'],
  [["--address", "10.0.0.256"], "is not an IP address"],
  [["--resource", ""], "--resource is empty"],
  [[], "give the --state"],
  [["--state", "nowhere"], "nowhere holds no history"],
])("refuses %j", async (args, message) => {
  const { status, stdout, stderr } = await driftwall(["history", ...args], { cwd: scratchFolder() });
  expect({ status, stdout, stderr }).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

it("has the timeline, and who opened a finding, on a deployment's page", async () => {
  const { world, open } = await recorded();
  expect(open.get("report.html")).toMatch(/First seen \S+, changed by ana/);
  const page = world.texts.get("report.html");
  expect(page).toMatch(/<h2>Timeline.*ingress lost TCP 20-25.*ingress gained TCP 20-25.*by ana/s);
  expect(page).not.toContain("|<b>");
});

it("has the timeline and the first sighting in the command's reports", async () => {
  const cwd = scratchFolder({ "a/groups.json": estate(), "b/groups.json": estate(SSH) });
  const scan = async (saved, format) =>
    (await driftwall(["scan", "--snapshot", saved, "--state", "state", "--format", format], { cwd })).stdout;
  await scan("a", "json");
  const [{ firstSeen }] = JSON.parse(await scan("b", "json")).findings;
  for (const format of ["csv", "sarif"]) expect(await scan("b", format)).toContain(firstSeen);
  expect(await scan("b", "text")).toContain(`since    ${firstSeen.slice(0, 19)}Z`);
  expect(JSON.parse(await scan("b", "ocsf"))[0].finding_info.first_seen_time).toBe(Date.parse(firstSeen));
  expect(await scan("b", "html")).toMatch(/<h2>Timeline.*ingress gained TCP 20-25/s);
});
