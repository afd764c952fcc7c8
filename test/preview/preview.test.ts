import { describe, expect, it } from "vitest";
import { preview } from "../../shared/preview/preview.ts";
import { allow, prefixList } from "../support/aws.ts";
import { anNsg, aRule, azureSnapshot, nsgs } from "../support/azure.ts";
import { NOW } from "../support/scan.ts";
import { ANY, bare, describeChange, estate, group, HAND, inline, LIVE, load, standalone, tf, VPC } from "./cases.ts";

const stack = (...ports) => ({
  "stack.json": {
    Resources: {
      Db: {
        Type: "AWS::EC2::SecurityGroup",
        Properties: {
          GroupName: "db",
          GroupDescription: "db",
          SecurityGroupIngress: ports.map((port) => ({ IpProtocol: "tcp", FromPort: port, ToPort: port, CidrIp: VPC })),
        },
      },
    },
  },
});

const template = (...resources) => ({
  "template.json": {
    $schema: "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
    resources: resources.map((each) => ({ apiVersion: "2023-09-01", ...each })),
  },
});
const NSG = "Microsoft.Network/networkSecurityGroups";
const AZURE = azureSnapshot([nsgs(anNsg("web", [`100 Allow Tcp/443 ${HAND}`, `200 Allow Tcp/22 ${HAND}`]))]);

const nsg = (...rules) => {
  const blocks = rules.map(
    ([priority, port, sources]) =>
      `security_rule {\nname = "rule-${priority}"\npriority = ${priority}\ndirection = "Inbound"\naccess = "Allow"\nprotocol = "Tcp"\nsource_port_range = "*"\nsource_address_prefixes = [${sources}]\ndestination_address_prefix = "*"\ndestination_port_range = "${port}"\n}`,
  );
  return tf(
    'variable "cidr" {}',
    `resource "azurerm_network_security_group" "web" {\nname = "web"\n${blocks.join("\n")}\n}`,
  );
};
const described = (...rules) => ({
  "driftwall.yaml": `version: 1\nfirewalls:\n  - match: { name: web }\n    ingress: [${rules.map((rule) => `{ protocol: tcp, ${rule} }`).join()}]`,
});

/** Each is `[address, before, after]`. */
function plan(...resources) {
  const name = (address) => ({ address, mode: "managed", type: address.split(".")[0], name: address.split(".")[1] });
  const side = (at) => ({
    root_module: { resources: resources.flatMap((each) => (each[at] ? { ...name(each[0]), values: each[at] } : [])) },
  });
  const resource_changes = resources.map(([address, before, after]) => ({
    ...name(address),
    change: { actions: [before ? (after ? "update" : "delete") : "create"], before, after },
  }));
  return {
    "plan.json": { format_version: "1.2", prior_state: { values: side(1) }, planned_values: side(2), resource_changes },
  };
}

const DB = { id: "sg-db", name: "db" };

function withDeposed({ "plan.json": json }) {
  const [current] = json.resource_changes;
  const deposed = { ...current, deposed: "00000001", change: { actions: ["delete"], before: { id: "sg-old" } } };
  return { "plan.json": { ...json, resource_changes: [current, deposed] } };
}

const DEFAULT_GROUP = 'resource "aws_default_security_group" "own" {}';
const PUBLIC_API = { name: "api", subnet: "public", publicIp: "203.0.113.9" };

const CASES = [
  { about: "the same code changes nothing", code: tf(group("db", inline(5432, VPC), inline(22, HAND))), changes: [] },
  {
    about: "inline rules remove a hand-added one, which a base tells apart",
    code: tf(group("db", inline(5432, VPC))),
    base: tf(group("db", inline(5432, VPC))),
    changes: [`changed db manual allow TCP 22 from ${HAND}`],
  },
  {
    about: "a narrower rule cuts off the hosts outside it",
    live: estate([allow("tcp/5432", VPC)], { hosts: [{ name: "batch", address: "10.0.1.200", groups: ["app"] }] }),
    code: tf(group("db", inline(5432, "10.0.1.0/25"))),
    hosts: ["batch"],
  },
  {
    about: "nobody is cut off whom another group still admits",
    live: estate([], {
      groups: { api: [allow("tcp/80", VPC)], shared: [allow("tcp/80", VPC)] },
      hosts: [{ ...PUBLIC_API, groups: ["api", "shared"] }],
    }),
    code: tf(group("api", "ingress = []")),
    changes: [`changed api -TCP 80 from ${VPC}`],
  },
  {
    about: "a NAT gateway is cut off, with the hosts behind it",
    live: estate([], { groups: { api: [allow("tcp/443", "192.0.2.1/32")] }, hosts: [PUBLIC_API] }),
    code: tf(group("api", "ingress = []")),
    hosts: ["app", "db", "egress"],
  },
  {
    about: "a balancer is cut off from its target",
    live: estate([allow("tcp/80", "sg-front")], {
      groups: { front: [allow("tcp/80", ANY)] },
      balancers: [{ type: "application", groups: ["front"], port: 80, targets: ["i-db"] }],
    }),
    code: tf(group("db", "ingress = []")),
    hosts: ["front"],
    failing: ["new lb-health-check-blocked", "new lb-traffic-blocked"],
  },
  {
    about: "narrower egress cuts off the group's own hosts",
    code: tf(bare("app", inline(443, VPC, "egress"))),
    hosts: ["app"],
  },
  {
    about: "standalone rules leave a live one, and say that its origin is unknown",
    code: tf(group("db"), standalone(5432, VPC), standalone(80, VPC)),
    changes: [`changed db +TCP 80 from ${VPC}`],
    notPreviewed: ["aws_security_group.db"],
  },
  {
    about: "a standalone rule that the base had goes",
    code: tf(group("db")),
    base: tf(group("db"), standalone(5432, VPC)),
    changes: [`changed db -TCP 5432 from ${VPC}`],
    hosts: ["app"],
  },
  {
    about: "Terraform keeps the last inline rule that is taken out",
    code: tf(group("db")),
    base: tf(group("db", inline(5432, VPC), inline(22, HAND))),
    changes: [],
    failing: ["new drift-added"],
  },
  {
    about: "a default group outlives its code, but loses a standalone rule that only the base has",
    live: estate([], { groups: { default: { ingress: [allow("tcp/80", VPC)], egress: [] } } }),
    code: tf(DEFAULT_GROUP),
    base: tf(DEFAULT_GROUP, standalone(80, VPC).replace("aws_security_group.db", "aws_default_security_group.own")),
    changes: [`changed default -TCP 80 from ${VPC}`],
  },
  {
    about: "a plan that deletes a deposed object leaves the group that replaced it",
    code: withDeposed(plan(["aws_security_group.db", DB, DB])),
    changes: [],
  },
  {
    about: "a controller's rule stays",
    live: estate([allow("tcp/5432", VPC), allow("tcp/30000", "sg-app # elbv2.k8s.aws/targetGroupBinding=shared")], {
      balancers: [{ groups: ["app"], port: 30000, targets: ["i-db"] }],
    }),
    code: tf(group("db", inline(5432, VPC))),
    changes: [],
  },
  {
    about: "an exposure that the base would make too is known",
    code: tf(group("db", inline(22, ANY))),
    base: tf(group("db", inline(22, ANY))),
    changes: ["changed db manual allow TCP 5432 from 10.0.0.0/16 manual allow TCP 22 from 198.51.100.7/32"],
  },
  {
    about: "a wider exposure is worse",
    live: estate([allow("tcp/22", ANY)]),
    code: tf(group("db", inline(22, ANY), inline(3389, ANY))),
    failing: ["worse internet-exposure"],
  },
  {
    about: "a new group is created, and others can name it",
    code: tf(group("fresh"), group("app", inline(80, "security_groups = [aws_security_group.fresh.id]"))),
    changes: ["changed app +TCP 80 from group:fresh", "created fresh", `created fresh +all traffic to ${ANY}`],
  },
  {
    about: "a group that only the base has is deleted",
    live: estate([], { groups: { old: { ingress: [allow("tcp/80", VPC)], egress: [] } } }),
    code: tf(group("db")),
    base: tf(group("db"), bare("old", inline(80, VPC))),
    changes: [`deleted old -TCP 80 from ${VPC}`],
  },
  {
    about: "a prefix list changes a group that no code declares",
    live: estate([allow("tcp/5432", "pl-inside")], {
      groups: { app: [allow("tcp/80", "pl-inside")] },
      more: prefixList("inside", [VPC]),
    }),
    code: tf(
      `resource "aws_ec2_managed_prefix_list" "inside" {\nname = "inside"\nentry { cidr = "10.9.0.0/16" }\n}`,
      group("db", inline(5432, "prefix_list_ids = [aws_ec2_managed_prefix_list.inside.id]")),
    ),
    changes: [
      `changed app +TCP 80 from 10.9.0.0/16 -TCP 80 from ${VPC}`,
      `changed db +TCP 5432 from 10.9.0.0/16 -TCP 5432 from ${VPC}`,
    ],
    hosts: ["app", "db"],
  },
  {
    about: "an unknown value and a route are not previewed",
    code: tf(
      'variable "cidr" {}\nresource "aws_route" "out" {}',
      group("db", inline(22, HAND), inline(5432, "cidr_blocks = [var.cidr]")),
    ),
    changes: [],
    notPreviewed: ["aws_route.out", "aws_security_group.db"],
  },
  {
    about: "with a base, only the routes that differ are listed",
    code: tf('resource "aws_route" "same" { a = 1 }', 'resource "aws_route" "edited" { a = 2 }', group("app")),
    base: tf(
      group("app"),
      'resource "aws_route" "gone" {}',
      'resource "aws_route" "same" { a = 1 }',
      'resource "aws_route" "edited" { a = 1 }',
    ),
    changes: [],
    notPreviewed: ["aws_route.edited", "aws_route.gone"],
  },
  {
    about: "a stack's route is not previewed",
    code: { "stack.json": { Resources: { Out: { Type: "AWS::EC2::Route", Properties: {} } } } },
    notPreviewed: ["Out"],
  },
  {
    about: "a template's route table is not previewed",
    live: AZURE,
    code: template({ type: "Microsoft.Network/routeTables", name: "routes" }, { type: NSG, name: "web" }),
    changes: [],
    failing: [],
    notPreviewed: ["routes", "web"],
  },
  {
    about: "a stack's update leaves a hand-added rule",
    code: stack(80),
    base: stack(5432),
    changes: [`changed db +TCP 80 from ${VPC} -TCP 5432 from ${VPC}`],
    hosts: ["app"],
  },
  {
    about: "a stack with no base cannot tell",
    code: stack(5432),
    changes: [`changed db -TCP 22 from 198.51.100.7`],
    notPreviewed: ["Db"],
  },
  {
    about: "an NSG's inline rules replace what is live",
    live: AZURE,
    code: template({ type: NSG, name: "web", properties: { securityRules: [aRule(`100 Allow Tcp/443 ${HAND}`)] } }),
    changes: [`changed web -TCP 22 from 198.51.100.7`],
  },
  {
    about: "a child rule overwrites only its namesake",
    live: AZURE,
    code: template({ type: `${NSG}/securityRules`, ...aRule(`100 Allow Tcp/8443 ${HAND}`), name: "web/rule-100" }),
    changes: [`changed web +TCP 8443 from 198.51.100.7 -TCP 443 from 198.51.100.7`],
  },
  {
    about: "a plan moves a host out of the group that another admits, and adds a host",
    live: estate([allow("tcp/5432", "sg-app")], { groups: { other: [] } }),
    code: plan(
      [
        "aws_instance.app",
        { id: "i-app", vpc_security_group_ids: ["sg-app"] },
        { id: "i-app", vpc_security_group_ids: ["sg-other"] },
      ],
      ["aws_instance.more", null, {}],
    ),
    hosts: ["app"],
    notPreviewed: ["aws_instance.more"],
  },
  {
    about: "a plan attaches an open group to a public host",
    live: estate([], { groups: { api: [], open: [allow("tcp/22", ANY)] }, hosts: [PUBLIC_API] }),
    code: plan([
      "aws_network_interface_sg_attachment.open",
      null,
      { network_interface_id: "eni-api", security_group_id: "sg-open" },
    ]),
    changes: ["attached open"],
    failing: ["worse internet-exposure"],
  },
  {
    about: "a plan with no prior state deletes a group that is in use",
    live: estate([allow("tcp/5432", VPC)]),
    code: {
      "plan.json": {
        ...plan(["aws_security_group.db", { id: "sg-db", name: "db" }, null])["plan.json"],
        prior_state: undefined,
      },
    },
    changes: [`deleted db -TCP 5432 from ${VPC}`, `deleted db -all traffic to ${ANY}`],
    hosts: ["app", "db"],
    notPreviewed: ["aws_security_group.db"],
  },
  {
    about: "a rule changes although another, of unknown source, might look like it",
    live: AZURE,
    code: nsg([100, 443, `"${VPC}"`], [200, 22, `"${HAND}"`], [300, 443, "var.cidr"]),
    changes: [`changed web +TCP 443 from ${VPC} -TCP 443 from 198.51.100.7`],
    notPreviewed: ["azurerm_network_security_group.web"],
  },
  {
    about: "a source is added beside an unknown one, which may be the live one",
    live: AZURE,
    code: nsg([100, 443, `"${VPC}", var.cidr`], [200, 22, `"${HAND}"`]),
    changes: [`changed web +TCP 443 from ${VPC}`],
    notPreviewed: ["azurerm_network_security_group.web"],
  },
  {
    about: "a source that the base wrote out beside an unknown one goes",
    live: AZURE,
    code: nsg([100, 443, `"${VPC}", var.cidr`], [200, 22, `"${HAND}"`]),
    base: nsg([100, 443, `"${HAND}", var.cidr`], [200, 22, `"${HAND}"`]),
    changes: [`changed web +TCP 443 from ${VPC} -TCP 443 from 198.51.100.7`],
    notPreviewed: ["azurerm_network_security_group.web"],
  },
  {
    about: "a live rule whose traffic YAML describes was not added by hand, whatever its name",
    live: AZURE,
    code: described(`from: ${HAND}, ports: [443, 8443]`),
    base: described(`from: ${HAND}, ports: 443`),
    changes: ["changed web +TCP 8443 from 198.51.100.7 manual allow TCP 22 from 198.51.100.7/32"],
  },
  {
    about: "YAML's rules that differ only in their destination are two rules",
    live: azureSnapshot([nsgs(anNsg("web", []))]),
    code: described(...["10.0.0.1", "10.0.0.3"].map((to) => `from: ${HAND}, to: ${to}, ports: 443`)),
    changes: ["changed web +TCP 443 from 198.51.100.7 to 10.0.0.1 and 10.0.0.3"],
  },
  {
    about: "YAML is taken as applied",
    code: { "driftwall.yaml": "version: 1\nfirewalls:\n  - match: { name: db }\n    ingress: []" },
    hosts: ["app"],
  },
];

describe("preview", () => {
  it.each(CASES)(
    "$about",
    async ({ live = LIVE, code, base, changes, hosts = [], failing = [], notPreviewed = [] }) => {
      const report = preview({
        snapshots: [live],
        baseline: await load(code),
        base: base && (await load(base)),
        now: NOW,
      });
      if (changes) expect.soft(report.changes.map(describeChange).sort()).toEqual(changes);
      expect
        .soft([...new Set(report.changes.flatMap((each) => each.hosts.map(({ name }) => name)))].sort())
        .toEqual(hosts);
      const news = report.findings.filter(({ change }) => change !== "known");
      expect.soft(news.map(({ change, check }) => `${change} ${check}`).sort()).toEqual(failing);
      expect.soft(report.notPreviewed.map(({ id }) => id)).toEqual(notPreviewed);
    },
  );

  it("lists the findings that would end", async () => {
    const baseline = await load(tf(group("db", inline(22, HAND))));
    const report = preview({ snapshots: [estate([allow("tcp/22", ANY)])], baseline, now: NOW });
    expect(report.resolved.map(({ check }) => check)).toContain("internet-exposure");
    expect(report.findings.map(({ check }) => check)).not.toContain("internet-exposure");
  });
});
