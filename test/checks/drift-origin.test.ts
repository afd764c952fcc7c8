import { describe, expect, it } from "vitest";
import { findingAlert } from "../../shared/alerts/alert.ts";
import { holdMsFor, routeAlert } from "../../shared/alerts/routing.ts";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { baselineOf, findingsOf, scanOf } from "../support/scan.ts";

const fields = (port: number) => ({ protocol: "tcp", from_port: port, to_port: port, cidr_blocks: ["10.0.0.0/16"] });
const hcl = (port: number) =>
  Object.entries(fields(port))
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join("");
const row = (type: string, name: string, attributes: object) => ({
  mode: "managed",
  type,
  name,
  instances: [{ attributes }],
});

/** `copied` are the ports that a refresh wrote into the group, beside those of its standalone rules. */
async function driftOf({ code, state, live, standalone = false, copied = [], body = "" }) {
  const rule = (port) =>
    `resource "aws_security_group_rule" "p${port}" {\ntype = "ingress"\nsecurity_group_id = aws_security_group.web.id\n${hcl(port)}}\n`;
  const inline = standalone ? "" : code.map((port) => `ingress {\n${hcl(port)}}\n`).join("");
  const source = `resource "aws_security_group" "web" {\nname = "web"\n${inline}${body}}\n${standalone ? code.map(rule).join("") : ""}`;
  const resources = state && [
    row("aws_security_group", "web", {
      id: "sg-web",
      name: "web",
      ingress: [...state, ...copied].map(fields),
      egress: [],
    }),
    ...(standalone ? state : []).map((port) =>
      row("aws_security_group_rule", `p${port}`, {
        id: `r${port}`,
        type: "ingress",
        security_group_id: "sg-web",
        ...fields(port),
      }),
    ),
  ];
  const files = {
    "main.tf": source,
    ...(state && {
      "terraform.tfstate": JSON.stringify({ version: 4, terraform_version: "1.9.0", lineage: "a", resources }),
    }),
  };
  const rules = live.map((port) => allow(`tcp/${port}`, "10.0.0.0/16"));
  const snapshot = awsSnapshot([groups(aGroup("web", rules, { IpPermissionsEgress: [] }))]);
  return findingsOf(await scanOf(snapshot, files), "drift");
}

describe.each([false, true])("with standalone rules: %s", (standalone) => {
  it.each([
    { code: [80], state: [80, 81], live: [80, 81], check: "drift-added", drift: "not-applied" },
    { code: [80], state: [80], live: [80, 81], check: "drift-added", drift: "by-hand" },
    { code: [80], state: [80, 81], live: [80, 81, 90], check: "drift-added", drift: "both" },
    { code: [80, 81], state: [80], live: [80], check: "drift-removed", drift: "not-applied" },
    { code: [80, 81], state: [80, 81], live: [80], check: "drift-removed", drift: "by-hand" },
    { code: [80, 81, 90], state: [80, 81], live: [80], check: "drift-removed", drift: "both" },
    { code: [80], state: undefined, live: [80, 81], check: "drift-added", drift: "unknown" },
  ])("code $code, state $state and live $live is $drift", async ({ check, drift, ...given }) => {
    const findings = await driftOf({ ...given, standalone });
    const [stateless] = await driftOf({ ...given, standalone, state: undefined });
    const needsApply = ["not-applied", "both"].includes(drift);

    expect(findings).toMatchObject([{ check, drift, id: stateless.id }]);
    const { text, commands, noCommands } = findings[0].remedy;
    expect(text.startsWith("Apply the code")).toBe(needsApply);
    expect(commands === undefined).toBe(needsApply);
    expect(noCommands?.reason).toBe(needsApply ? "needs-apply" : undefined);
  });
});

it("takes a refresh's copy beside standalone rules for a change by hand", async () => {
  const findings = await driftOf({ code: [80], state: [80], copied: [81], live: [80, 81], standalone: true });

  expect(findings).toMatchObject([{ drift: "by-hand" }]);
});

it.each([
  { inline: "", drift: "not-applied" },
  { inline: `ingress {\n${hcl(90)}}\n`, drift: "unknown" },
])("under ignore_changes, asks for an apply only if every rule is standalone: $drift", async ({ inline, drift }) => {
  const body = `${inline}lifecycle { ignore_changes = [ingress] }\n`;
  const findings = await driftOf({ code: [80, 81], state: [80], live: [80], standalone: true, body });

  expect(findings).toMatchObject([{ check: "drift-removed", drift }]);
});

it("does not promise that an apply removes the last inline rule, which Terraform leaves", async () => {
  expect(await driftOf({ code: [], state: [80], live: [80] })).toMatchObject([{ drift: "unknown" }]);
});

it.each([
  { drift: "not-applied", to: ["slack"], held: true },
  { drift: "by-hand", to: ["#security"], held: false },
  { drift: "both", to: ["#security"], held: false },
  { drift: "unknown", to: ["slack"], held: false },
  { drift: undefined, to: ["slack"], held: false },
])("routes and holds an alert whose drift is $drift", async ({ drift, to, held }) => {
  const { notify } = await baselineOf(
    'notify: { routes: [{ drift: by-hand, to: "#security" }], hold: [{ drift: not-applied, for: 1h }] }',
  );
  const [finding] = await driftOf({ code: [80], state: [80], live: [80, 81] });
  const alert = findingAlert({ ...finding, drift });

  expect(routeAlert(alert, notify)).toEqual(to);
  expect(holdMsFor(alert, notify) > 0).toBe(held);
});
