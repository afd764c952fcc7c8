import { describe, expect, it } from "vitest";
import { allow } from "../support/aws.ts";
import { anNsg, aResource, armId, armList, azureSnapshot, nsgs } from "../support/azure.ts";
import { estateAfter, fixOf } from "../support/fix.ts";
import { aClosedGroup, BARE_GROUP, database, inline, OFFICE, separate } from "./cases.ts";
import { aNetwork, VPC } from "./network.ts";

const ALL = "0.0.0.0/0";
const OPEN = { "db.tf": inline(`["${ALL}"]`) };
const PEERED = [{ DestinationCidrBlock: "172.16.0.0/16", VpcPeeringConnectionId: "pcx-1" }];
const baseline = (text: string) => ({ "driftwall.yaml": `version: 1\n${text}\n` });

async function outcome(files, snapshot) {
  const { texts, why } = await fixOf(files, estateAfter(snapshot));
  return Object.keys(texts).length > 0 ? texts : why("internet-exposure");
}

describe("a latent exposure", () => {
  it("is narrowed to the network and all that is routed in, and its narrow neighbour stays", async () => {
    const estate = aNetwork([database(ALL, "10.1.2.3/32")], { routes: PEERED });
    expect(await outcome({ "db.tf": inline(`["${ALL}", "10.1.2.3/32"]`) }, estate)).toEqual({
      "db.tf": inline(`["${VPC}", "172.16.0.0/16", "10.1.2.3/32"]`),
    });
  });

  it("lets in a required flow, as its commands would, on that flow's rule alone", async () => {
    const write = (db: string[], cache: string[]) => ({
      "driftwall.yaml": `version: 1
firewalls:
  - match: { name: db }
    ingress:
      - { from: [${db.join(", ")}], protocol: tcp, ports: 5432 }
      - { from: [${cache.join(", ")}], protocol: tcp, ports: 6379 }
flows: [{ require: true, from: 192.168.0.0/24, to: "group:db", protocol: tcp, ports: 5432 }]\n`,
    });
    const estate = aNetwork([aClosedGroup("db", allow("tcp/5432", ALL), allow("tcp/6379", ALL))]);
    expect(await outcome(write([ALL], [ALL]), estate)).toEqual(write([VPC, "192.168.0.0/24"], [VPC]));
  });

  it("lets in a required flow where Terraform declares the rule", async () => {
    const flow = baseline(
      'flows: [{ require: true, from: 192.168.0.0/24, to: "group:db", protocol: tcp, ports: 5432 }]',
    );
    expect(await outcome({ ...OPEN, ...flow }, aNetwork([database(ALL)]))).toEqual({
      "db.tf": inline(`["${VPC}", "192.168.0.0/24"]`),
    });
  });

  it("has no edit under ignore_changes, as an apply would leave the rule open", async () => {
    const code = OPEN["db.tf"].replace(/\}\n$/, "  lifecycle {\n    ignore_changes = [ingress]\n  }\n}\n");
    expect(await outcome({ "db.tf": code }, aNetwork([database(ALL)]))).toContain("ignore_changes");
  });

  it("is edited in a standalone rule, and not in an inline one that ignore_changes covers beside it", async () => {
    const write = (inner: string, outer: string) => ({
      "db.tf":
        inline(`["${inner}"]`).replace(/\}\n$/, "  lifecycle {\n    ignore_changes = [ingress]\n  }\n}\n") +
        separate("more", `"${outer}"`),
    });
    const estate = aNetwork([database(ALL, OFFICE)]);
    expect(await outcome(write(ALL, OFFICE), estate)).toContain("ignore_changes");
    expect(await outcome(write(OFFICE, ALL), estate)).toEqual(write(OFFICE, VPC));
  });

  it("is narrowed beside a source that is not known", async () => {
    const write = (source: string) => ({ "db.tf": `variable "more" {}\n${inline(`["${source}", var.more]`)}` });
    expect(await outcome(write(ALL), aNetwork([database(ALL, "10.1.2.3/32")]))).toEqual(write(VPC));
  });

  it("is narrowed however it is split", async () => {
    const halves = ["0.0.0.0/1", "128.0.0.0/1"];
    expect(await outcome({ "db.tf": inline(JSON.stringify(halves)) }, aNetwork([database(...halves)]))).toEqual({
      "db.tf": inline(`["${VPC}"]`),
    });
  });

  it("loses its IPv6 rule where the network has no IPv6", async () => {
    const files = {
      "db.tf": BARE_GROUP + separate("v4", `"${ALL}"`) + separate("v6", '"::/0"').replace("ipv4", "ipv6"),
    };
    expect(await outcome(files, aNetwork([database(ALL, "::/0")]))).toEqual({
      "db.tf": BARE_GROUP + separate("v4", `"${VPC}"`),
    });
  });

  it("does not take a value from a bastion that shares it and is in use", async () => {
    const estate = aNetwork([database(ALL), aClosedGroup("bastion", allow("tcp/22", ALL))], { exposed: ["bastion"] });
    const shared = `locals {\n  all = ["${ALL}"]\n}\n${inline("local.all", "bastion", 22)}`;
    expect(await outcome({ "main.tf": shared, "db.tf": inline("local.all") }, estate)).toEqual({
      "db.tf": inline(`["${VPC}"]`),
    });
  });

  it("does not take a value from a rule that other variables switch on", async () => {
    const optional = separate("out", "local.all[0]")
      .replace("ingress", "egress")
      .replace("{\n", "{\n  count = false ? 1 : 0\n");
    const files = { "main.tf": `locals {\n  all = ["${ALL}"]\n}\n${optional}`, "db.tf": inline("local.all") };
    expect(await outcome(files, aNetwork([database(ALL)]))).toEqual({ "db.tf": inline(`["${VPC}"]`) });
  });

  it("is edited once in a value that only latent rules share", async () => {
    const estate = aNetwork([database(ALL), aClosedGroup("cache", allow("tcp/6379", ALL))]);
    const main = `variable "clients" {}\n${inline("var.clients")}${inline("var.clients", "cache", 6379)}`;
    expect(await outcome({ "main.tf": main, "terraform.tfvars": `clients = ["${ALL}"]\n` }, estate)).toEqual({
      "terraform.tfvars": `clients = ["${VPC}"]\n`,
    });
  });

  it("does not change named addresses that an exception uses", async () => {
    const write = (from: string) =>
      baseline(`addresses: { all: ${ALL} }
firewalls:
  - { match: { name: db }, ingress: [{ from: ${from}, protocol: tcp, ports: 5432 }] }
exceptions:
  - { check: internet-exposure, match: { name: vpn }, from: all, reason: Staff }`);
    expect(await outcome(write("all"), aNetwork([database(ALL)]))).toEqual(write(VPC));
  });

  it("is narrowed in a CloudFormation rule, and not in the parameter that a route may share", async () => {
    const write = (source: string) => ({
      "stack.yaml": `Parameters:
  Anywhere: { Type: String, Default: ${ALL} }
Resources:
  Db:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupName: db
      SecurityGroupIngress:
      - IpProtocol: tcp
        FromPort: 5432
        ToPort: 5432
        CidrIp:${source}
`,
    });
    for (const written of [" !Ref Anywhere", "\n          Ref: Anywhere"])
      expect(await outcome(write(written), aNetwork([database(ALL)]))).toEqual(write(` ${VPC}`));
  });

  it("keeps the other branch of a condition", async () => {
    const write = (range: string) => ({
      "db.tf": `variable "open" {\n  default = "${range}"\n}\n${inline('[true ? var.open : "10.9.0.0/16"]')}`,
    });
    expect(await outcome(write(ALL), aNetwork([database(ALL)]))).toEqual(write(VPC));
    const routed = {
      ...write(ALL),
      "routes.tf": 'resource "aws_route" "out" {\n  destination_cidr_block = var.open\n}\n',
    };
    expect(await outcome(routed, aNetwork([database(ALL)]))).toContain("more than firewall rules may read it");
  });

  it("is narrowed on an NSG", async () => {
    const subnet = armId("virtualNetworks", "main/subnets/inner");
    const nic = aResource("networkInterfaces", "db", {
      virtualMachine: { id: "/vm/db" },
      networkSecurityGroup: { id: armId("networkSecurityGroups", "db") },
      ipConfigurations: [
        {
          id: armId("networkInterfaces", "db/ipConfigurations/a"),
          properties: { privateIPAddress: "10.0.1.4", subnet: { id: subnet } },
        },
      ],
    });
    const network = {
      addressSpace: { addressPrefixes: [VPC] },
      subnets: [{ id: subnet, name: "inner", properties: { addressPrefix: "10.0.1.0/24" } }],
    };
    const estate = azureSnapshot([
      nsgs(anNsg("db", ["100 Allow Tcp/22 *"], { networkInterfaces: [{ id: nic.id }] })),
      armList("networkInterfaces", nic),
      armList("virtualNetworks", aResource("virtualNetworks", "main", network)),
      ...["publicIPAddresses", "loadBalancers", "routeTables"].map((type) => armList(type)),
    ]);
    const write = (from: string) =>
      baseline(`firewalls:\n  - { match: { name: db }, ingress: [{ from: "${from}", protocol: tcp, ports: 22 }] }`);
    expect(await outcome(write("*"), estate)).toEqual(write(VPC));
  });
});

describe("no edit", () => {
  it.each([
    {
      name: "the Internet reaches the host",
      estate: aNetwork([database(ALL)], { exposed: ["db"] }),
      why: "who should be admitted",
    },
    {
      name: "a default route leads to a transit gateway",
      estate: aNetwork([database(ALL)], { routes: [{ DestinationCidrBlock: ALL, TransitGatewayId: "tgw-1" }] }),
      why: "cannot be listed",
    },
    {
      name: "an exception accepts some of the rule's ports",
      files: {
        "db.tf": OPEN["db.tf"].replace("to_port     = 5432", "to_port     = 5433"),
        ...baseline("exceptions: [{ check: internet-exposure, protocol: tcp, ports: 5433, reason: Soon public }]"),
      },
      estate: aNetwork([aClosedGroup("db", allow("tcp/5432-5433", ALL))]),
      why: "also admits TCP 5433",
    },
    {
      name: "a rule that was added by hand keeps the port open",
      files: { "db.tf": inline(`["${OFFICE}"]`) },
      why: "brought into line",
    },
    {
      name: "one module gives the rule to a group that the scan did not find",
      files: {
        "main.tf": ["db", "other"]
          .map((name) => `module "${name}" {\n  source = "./group"\n  name = "${name}"\n}\n`)
          .join(""),
        "group/main.tf": `variable "name" {}\n${OPEN["db.tf"].replace('name = "db"', "name = var.name")}`,
      },
      why: "in code that other calls or roots may share",
    },
  ])("where $name", async ({ files = OPEN, estate = aNetwork([database(ALL)]), why }) => {
    expect(await outcome(files, estate)).toContain(why);
  });
});
