import { expect, it } from "vitest";
import { aGroup, allow, awsSnapshot, groups } from "../../../support/aws.ts";
import { findingsOf, scanOf, trafficIn } from "../../../support/scan.ts";

const VPC = "10.0.0.0/16";
const GROUP = { address: "aws_security_group.web", mode: "managed", type: "aws_security_group", name: "web" };

const values = (ports) => ({
  id: "sg-web",
  name: "web",
  ingress: ports.map((port) => ({ protocol: "tcp", from_port: port, to_port: port, cidr_blocks: [VPC] })),
  egress: [],
});

/** A plan that changes nothing, for a group whose rules its configuration does not show. */
const plan = (stored, refreshed) => ({
  format_version: "1.2",
  planned_values: { root_module: { resources: [{ ...GROUP, values: values(refreshed) }] } },
  resource_drift: [{ ...GROUP, change: { actions: ["update"], before: values(stored), after: values(refreshed) } }],
  resource_changes: [{ ...GROUP, change: { actions: ["no-op"], before: values(refreshed), after: values(refreshed) } }],
  configuration: { root_module: { resources: [{ ...GROUP, expressions: { name: { constant_value: "web" } } }] } },
});

it.each([
  { about: "a rule that it is first to find is drift", stored: [80], live: [80, 81], drift: [`TCP 81 from ${VPC}`] },
  { about: "a stored copy of a rule that is gone is no drift", stored: [80, 81], live: [80], drift: [] },
])("in a plan's refresh, $about", async ({ stored, live, drift }) => {
  const rules = live.map((port) => allow(`tcp/${port}`, VPC));
  const snapshot = awsSnapshot([groups(aGroup("web", rules, { IpPermissionsEgress: [] }))]);

  expect(trafficIn(findingsOf(await scanOf(snapshot, { "plan.json": plan(stored, live) }), "drift"))).toEqual(drift);
});
