// The exception that a finding offers covers what the person saw, and no more.
import { expect, it } from "vitest";
import { AWS_SCOPE, aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { findingsOf, lintOf, scanOf } from "../support/scan.ts";
import { aVpc } from "../support/vpc.ts";

const SSH = allow("tcp/22", "0.0.0.0/0");
const exposures = async (report) => findingsOf(await report, "internet-exposure");
const pasted = ({ remedy }) => ({ "pasted.yaml": `version: 1\nexceptions:\n${remedy.exception}` });
const ESTATES = {
  unattached: aVpc({ groups: { app: SSH, other: [] }, hosts: [{ name: "app", groups: ["other"] }] }),
  latent: aVpc({ groups: { app: SSH }, hosts: [{ name: "app" }] }),
  unknown: awsSnapshot([groups(aGroup("app", SSH))]),
  reachable: aVpc({ groups: { app: SSH }, hosts: [{ name: "app", subnet: "public", publicIp: "198.51.100.7" }] }),
};

it.each([
  ["unattached", ["latent", "unknown", "reachable"]],
  ["latent", ["unknown", "reachable"]],
  ["unknown", []],
  ["reachable", []],
])("the exception for %s traffic leaves %j", async (reach, left) => {
  const [finding] = await exposures(scanOf(ESTATES[reach]));
  const after = await Promise.all(Object.values(ESTATES).map((estate) => exposures(scanOf(estate, pasted(finding)))));

  expect(finding.reach).toBe(reach);
  expect(after.flat().map((each) => each.reach)).toEqual(left);
});

it.each(["aws:222222222222:us-east-1", "aws:111111111111:eu-west-1"])("it leaves a namesake in %s", async (scope) => {
  const [finding] = await exposures(scanOf(ESTATES.unknown));
  const namesake = awsSnapshot([groups(aGroup("app", SSH, { OwnerId: scope.split(":")[1] }))], scope);

  expect(await exposures(scanOf([ESTATES.unknown, namesake], pasted(finding)))).toMatchObject([{ scope }]);
});

const declared = (label, naming) => `resource "aws_security_group" "${label}" {
  ${naming}
  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = ["0.0.0.0/0"]
  }
}
`;
const SUFFIX = "20300301120000000000000001";
const tagged = (Value) => ({ Tags: [{ Key: "Name", Value }] });

it.each([
  ["a name", 'name = "a"', 'name = "b"', ["a", "b"], [{}, {}]],
  ["a prefix", 'name_prefix = "a-"', 'name_prefix = "a-b-"', [`a-${SUFFIX}`, `a-b-${SUFFIX}`], [{}, {}]],
  [
    "a Name tag",
    'tags = { Name = "a" }',
    'tags = { Name = "b" }',
    ["terraform-1", "terraform-2"],
    [tagged("a"), tagged("b")],
  ],
  [
    "one name in two VPCs",
    'name = "a"\n  vpc_id = "vpc-1"',
    'name = "a"\n  vpc_id = "vpc-2"',
    ["a", "a"],
    [{ VpcId: "vpc-1" }, { VpcId: "vpc-2" }],
  ],
])("for a group known by %s, it holds under scan and lint, for that group alone", async (_how, a, b, names, more) => {
  const code = { "main.tf": declared("a", a) + declared("b", b) };
  const live = names.map((name, index) => aGroup(name, SSH, { GroupId: `sg-${index}`, ...more[index] }));
  const runs = [lintOf, (files) => scanOf(awsSnapshot([groups(...live)], AWS_SCOPE), files)];
  for (const offering of runs) {
    const first = (await exposures(offering(code))).find(({ resource }) => resource.line === 1);
    for (const run of runs) {
      const left = await exposures(run({ ...code, ...pasted(first) }));
      expect(left.map(({ resource }) => resource.line > 1)).toEqual([true]);
    }
  }
});
