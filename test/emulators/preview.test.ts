// With real Terraform against moto, a preview before each apply equals a scan after it.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { EC2 } from "@aws-sdk/client-ec2";
import { expect, it, onTestFinished } from "vitest";
import { driftwall, scratchFolder } from "../support/command.ts";
import { startMoto } from "../support/moto.ts";
import { emulatorTool } from "./tools.ts";

const ANY = "0.0.0.0/0";
const tcp = (port) => `protocol = "tcp"\nfrom_port = ${port}\nto_port = ${port}`;
const group = (name, body = "") => `resource "aws_security_group" "${name}" {\nname = "${name}"\n${body}\n}`;
const inline = (port, source) => `ingress {\n${tcp(port)}\n${source}\n}`;
const ignoring = (name, port) =>
  group(name, `${inline(port, `cidr_blocks = ["${ANY}"]`)}\nlifecycle { ignore_changes = [ingress] }`);
const standalone = (port, owner = "api") => `resource "aws_security_group_rule" "p${port}" {
type = "ingress"\nsecurity_group_id = aws_security_group.${owner}.id\n${tcp(port)}\ncidr_blocks = ["${ANY}"]\n}`;

const dynamic = (label, ports, description = "One") => `resource "aws_security_group" "${label}" {
name = "first"\ndescription = "${description}"
dynamic "ingress" {\nfor_each = [${ports}]\ncontent {\n${tcp("ingress.value")}\ncidr_blocks = ["${ANY}"]\n}\n}\n}`;
const MOVED = "moved {\nfrom = aws_security_group.first\nto = aws_security_group.second\n}";

const configuration = ({ ssh, ports, office, extra, more = [] }) =>
  [
    group("web", inline(22, `cidr_blocks = ["${ssh}"]`)),
    group("api"),
    ...ports.map((port) => standalone(port)),
    ...more,
    `resource "aws_ec2_managed_prefix_list" "offices" {
name = "offices"\naddress_family = "IPv4"\nmax_entries = 5\nentry { cidr = "${office}" }\n}`,
    group("db", inline(5432, "prefix_list_ids = [aws_ec2_managed_prefix_list.offices.id]")),
    group(extra, inline(3389, `cidr_blocks = ["${ANY}"]`)),
  ].join("\n");

const FIRST = { ssh: "203.0.113.0/24", ports: [3306, 6379], office: "198.51.100.0/24", extra: "old" };

/** Each step keeps the edits of those before it. */
const STEPS = [
  {
    about: "an inline and a standalone rule change, and a rule was added by hand beside each",
    byHand: ["web", "api"],
    edit: { ssh: ANY, ports: [3306, 9200] },
    changes: ["changed api +9200 -6379", "changed web +22 -23 manual"],
  },
  {
    about: "a group under ignore_changes is created with its inline rule",
    byHand: [],
    edit: { more: [ignoring("kept", 1433), standalone(1521, "kept")] },
    changes: ["created kept +1433,1521 -"],
  },
  {
    about: "a group goes, another comes, a prefix list widens, and the last standalone rules go",
    byHand: [],
    edit: { extra: "fresh", office: "64.0.0.0/2", ports: [] },
    changes: ["changed api + -3306,9200", "changed db +5432 -5432", "created fresh +3389 -", "deleted old + -3389"],
  },
  {
    about: "the ignored inline rule is edited, the standalone one beside it replaced, and another added by hand",
    byHand: ["kept"],
    edit: { more: [ignoring("kept", 1434), standalone(1522, "kept")] },
    changes: ["changed kept +1522 -1521"],
    unknownToPlan: "aws_security_group_rule.p1521",
  },
  {
    about: "its last standalone rule goes, after a refresh has copied the others into the state",
    byHand: [],
    edit: { more: [ignoring("kept", 1434)] },
    changes: ["changed kept + -1522"],
    unknownToPlan: "aws_security_group_rule.p1522",
  },
  {
    about: "a dynamic block writes a rule",
    byHand: [],
    edit: { more: [dynamic("first", [8080])] },
    changes: ["created first +8080 -", "deleted kept + -1433,23,1433"],
    hasStoredDrift: true,
  },
  {
    about: "that group is moved, and its dynamic block generates nothing, which leaves the rule",
    byHand: [],
    edit: { more: [dynamic("second", []), MOVED] },
    changes: [],
    hasStoredDrift: true,
  },
  {
    about: "a new description replaces it, and so removes all its rules",
    byHand: [],
    edit: { more: [dynamic("second", [], "Another")] },
    changes: ["changed first + -8080"],
    hasStoredDrift: true,
  },
];

const portsOf = (parts) => parts.flatMap(({ ports }) => ports).join();
const changesOf = ({ changes }) =>
  changes
    .map(({ action, resource, gained, lost, removesManualRules }) =>
      [
        action,
        resource.name,
        `+${portsOf(gained)}`,
        `-${portsOf(lost)}`,
        ...removesManualRules.map(() => "manual"),
      ].join(" "),
    )
    .sort();
const findingsOf = ({ findings }) =>
  findings
    .map(({ check, resource, severity, traffic }) => JSON.stringify([check, resource.name, severity, traffic]))
    .sort();

it("previews, from source and from a plan, what a scan finds after the apply", { timeout: 600_000 }, async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.close());
  const cwd = scratchFolder({ "infra/main.tf": configuration(FIRST) });
  const terraform = async (...args) => {
    const env = { PATH: process.env.PATH, HOME: cwd, CHECKPOINT_DISABLE: "1", ...moto.env };
    const options = { cwd: join(cwd, "infra"), env, maxBuffer: 2 ** 28 };
    return (await promisify(execFile)(emulatorTool("conda/bin/terraform"), args, options)).stdout;
  };
  const run = async (command, baseline) => {
    const args = [command, "--region", "us-east-1", "--format", "json", "--baseline", baseline];
    const { stdout, stderr } = await driftwall(args, { cwd, env: moto.env });
    expect(stdout, stderr).toMatch(/^\{/);
    return JSON.parse(stdout);
  };
  const ec2 = new EC2(moto.config);
  const addByHand = async (name) => {
    const { SecurityGroups } = await ec2.describeSecurityGroups({ Filters: [{ Name: "group-name", Values: [name] }] });
    await ec2.authorizeSecurityGroupIngress({
      GroupId: SecurityGroups[0].GroupId,
      IpPermissions: [{ IpProtocol: "tcp", FromPort: 23, ToPort: 23, IpRanges: [{ CidrIp: "192.0.2.7/32" }] }],
    });
  };

  await terraform("init", `-plugin-dir=${emulatorTool("conda/plugins")}`);
  await terraform("apply", "-auto-approve");
  let settings = FIRST;
  for (const { about, byHand, edit, changes, unknownToPlan, hasStoredDrift } of STEPS) {
    for (const name of byHand) await addByHand(name);
    settings = { ...settings, ...edit };
    writeFileSync(join(cwd, "infra/main.tf"), configuration(settings));
    await terraform("plan", "-out=../plan.bin");
    writeFileSync(join(cwd, "plan.json"), await terraform("show", "-json", "../plan.bin"));
    const previews = { source: await run("preview", "infra"), plan: await run("preview", "plan.json") };
    await terraform("apply", "../plan.bin");
    const scanned = await run("scan", "infra");
    if (unknownToPlan) expect.soft(previews.plan.notPreviewed, about).toMatchObject([{ id: unknownToPlan }]);
    for (const [from, previewed] of Object.entries(unknownToPlan ? { source: previews.source } : previews)) {
      // A plan takes a rule that an earlier refresh stored for intent.
      const isSeen = (finding) => !(from === "plan" && hasStoredDrift && finding.includes("drift-added"));
      expect.soft(findingsOf(previewed), `${from}: ${about}`).toEqual(findingsOf(scanned).filter(isSeen));
      expect.soft(changesOf(previewed), `${from}: ${about}`).toEqual(changes);
      expect.soft(previewed.notPreviewed, `${from}: ${about}`).toEqual([]);
    }
  }
});
