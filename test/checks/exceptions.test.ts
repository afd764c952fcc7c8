import { expect, it } from "vitest";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { anNsg, azureSnapshot, nsgs } from "../support/azure.ts";
import { scanOf, trafficIn } from "../support/scan.ts";

const vpn = awsSnapshot([groups(aGroup("vpn", [...allow("udp/51820", "0.0.0.0/0"), ...allow("tcp/22", "0.0.0.0/0")]))]);
const excepting = (fields) => `exceptions: [{ check: internet-exposure, reason: Staff, ${fields} }]`;
const BOTH = ["TCP 22 and UDP 51820 from 0.0.0.0/0"];

it.each([
  {
    name: "takes only its own ports",
    fields: "protocol: udp, ports: 51820",
    left: ["TCP 22 from 0.0.0.0/0"],
    status: [],
  },
  { name: "with no ports takes the whole finding", fields: "match: { name: vpn }", left: [], status: [] },
  { name: "that leaves only private sources leaves no exposure", fields: "from: Internet", left: [], status: [] },
  {
    name: "for some sources leaves the rest",
    fields: "from: 0.0.0.0/1",
    left: ["TCP 22 and UDP 51820 from 128.0.0.0/1"],
    status: [],
  },
  { name: "for another firewall is unused", fields: "match: { name: web }", left: BOTH, status: ["unused"] },
  {
    name: "for an account that was not scanned is not called unused",
    fields: "match: { account: 222222222222 }",
    left: BOTH,
    status: [],
  },
  { name: "holds through its last day", fields: "expires: 2030-03-01", left: [], status: ["expiring"] },
  { name: "ends after it", fields: "expires: 2030-02-28", left: BOTH, status: ["expired"] },
])("an exception $name", async ({ fields, left, status }) => {
  const report = await scanOf(vpn, excepting(fields));

  expect(trafficIn(report.findings)).toEqual(left);
  expect(report.exceptions.map((exception) => exception.status)).toEqual(status);
});

it("lists what was accepted, with its reason, and grades only what is left", async () => {
  const { findings, accepted } = await scanOf(vpn, excepting("ports: 22"));

  expect(findings).toMatchObject([{ severity: "medium" }]);
  expect(accepted).toMatchObject([{ check: "internet-exposure", reason: "Staff", file: "driftwall.yaml", line: 2 }]);
  expect(trafficIn(accepted)).toEqual(["TCP 22 from 0.0.0.0/0"]);
});

it("sets a severity by match, the first that fits", async () => {
  const estate = awsSnapshot([
    groups(...["dev", "prod", "lab"].map((name) => aGroup(name, allow("tcp/22", "0.0.0.0/0")))),
  ]);
  const settings =
    "checks: { internet-exposure: [{ match: { name: lab }, severity: off }, { match: { name: dev }, severity: low }, critical] }";

  expect(
    (await scanOf(estate, settings)).findings.map(({ resource, severity }) => `${resource.name} ${severity}`),
  ).toEqual(["prod critical", "dev low"]);
});

it("suggests exceptions that, pasted, accept exactly their findings", async () => {
  const hostile = 'a*b: "}\n\u001b[2J #';
  const estate = [
    awsSnapshot([
      groups(
        aGroup(
          hostile,
          [
            ...allow("tcp/22", "::/0"),
            ...allow("icmp/3-4", "0.0.0.0/0"),
            ...allow("all", "10.0.0.0/8", "sg-true", "sg-3"),
          ],
          { GroupId: "sg-1" },
        ),
        aGroup("padded ", [], { GroupId: "sg-3" }),
        aGroup("true", allow("47", "0.0.0.0/0")),
        aGroup("twin", allow("tcp/22", "0.0.0.0/0")),
        aGroup("twin", allow("tcp/22", "pl-unread"), { GroupId: "sg-2", VpcId: "vpc-other" }),
      ),
    ]),
    azureSnapshot([nsgs(anNsg("edge", ["100 Deny Tcp/22 *", "200 Allow */* *", "300 Allow Tcp/80 10.0.0.1"]))]),
  ];
  const baseline = "firewalls: [{ match: { id: sg-1 }, ingress: [], egress: [] }, { match: { name: gone } }]";
  const { findings } = await scanOf(estate, baseline);
  expect(new Set(findings.map(({ check }) => check)).size).toBe(6);

  for (const { id, remedy } of findings) {
    const after = await scanOf(estate, `${baseline}\nexceptions:\n${remedy.exception}`);
    expect(after.findings.map((finding) => finding.id)).toEqual(
      findings.map((finding) => finding.id).filter((other) => other !== id),
    );
  }
});

it("suggests an exception that also accepts the tags that are left of a star", async () => {
  const estate = azureSnapshot([nsgs(anNsg("edge", ["100 Deny Tcp/53 0.0.0.0/1", "200 Allow Tcp/53 *"]))]);
  const baseline = "firewalls: [{ match: { name: edge }, ingress: [] }]\nchecks: { internet-exposure: off }";
  const [finding] = (await scanOf(estate, baseline)).findings;

  expect((await scanOf(estate, `${baseline}\nexceptions:\n${finding?.remedy.exception}`)).findings).toEqual([]);
});
