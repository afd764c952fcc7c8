import { describe, expect, it } from "vitest";
import { findingsOf, lintOf } from "../../support/scan.ts";
import { brief, flows } from "./support.ts";

const BOTH = flows("require group:app group:db", "forbid group:app group:db");
const BLOCKED = ["flow-blocked db: TCP 5432 from group:app"];
const OPEN = ["flow-forbidden db: TCP 5432 from group:app"];

const db = (from: string) => `{ match: { name: db }, ingress: [{ from: "${from}", protocol: tcp, ports: 5432 }] }`;
const app = (rest: string) => `{ match: { name: app }, ${rest} }`;

describe("flows under lint", () => {
  it.each([
    { name: "egress that is not declared is open", firewalls: [db("group:app"), app("ingress: []")], found: OPEN },
    { name: "declared egress counts", firewalls: [db("group:app"), app("egress: []")], found: BLOCKED },
    { name: "a source that is only named", firewalls: [db("group:app")], found: OPEN },
    { name: "another group is admitted", firewalls: [db("group:ops")], found: BLOCKED },
    { name: "a private range may hold the source", firewalls: [db("10.0.0.0/16")], found: [] },
    { name: "ingress that is not declared is unknown", firewalls: ["{ match: { name: db }, egress: [] }"], found: [] },
    { name: "a destination that only a scan could find", firewalls: [app("ingress: []")], found: [] },
  ])("$name", async ({ firewalls, found }) => {
    const report = await lintOf(`firewalls: [${firewalls.join()}]\n${BOTH}`);

    expect(brief(report)).toEqual(found);
    expect(findingsOf(report, "reference-")).toEqual([]);
  });

  it.each([
    { egress: 'egress = [{ protocol = "-1", from_port = 0, to_port = 0, cidr_blocks = ["0.0.0.0/0"] }]', found: OPEN },
    // Terraform removes the egress that AWS gives a new group.
    { egress: "", found: BLOCKED },
  ])("checks Terraform by the flows of another file: $found", async ({ egress, found }) => {
    const terraform = `
resource "aws_security_group" "app" {
  name = "app"
  ${egress}
}
resource "aws_security_group" "db" {
  name = "db"
  ingress {
    protocol = "tcp"
    from_port = 5000
    to_port = 6000
    security_groups = [aws_security_group.app.id]
  }
}`;
    const report = await lintOf({ "main.tf": terraform, "driftwall.yaml": `version: 1\n${BOTH}` });

    expect(brief(report)).toEqual(found);
    expect(findingsOf(report, "flow-")[0]?.resource).toMatchObject({ file: "main.tf", line: 6 });
  });
});
