import { describe, expect, it } from "vitest";
import { aHost, aNic, aVnet, brief, hosts, scanAws } from "../../paths/flows/support.ts";
import { aGroup, allow, groups } from "../../support/aws.ts";
import { armList, azureSnapshot, nsgs } from "../../support/azure.ts";
import { AROUND_ETCD, kopsGroup, kopsGroups, kopsNsg } from "../../support/kops.ts";
import { findingsOf, lintOf, scanOf } from "../../support/scan.ts";

const ETCD = "flow-forbidden masters.prod: TCP 2380-2381, 4001-4002 from group:nodes.prod";
const MONITORING = aGroup("monitoring", allow("tcp/1-65535", "10.0.0.0/16"));
const members = (...more: string[]) =>
  hosts(aHost("10.0.1.5", ["nodes.prod"]), aHost("10.0.2.5", ["masters.prod", ...more]));
const VPC_MODE = kopsGroups({ open: [...AROUND_ETCD, "all"] });

describe("kops on AWS", () => {
  it.each([
    { name: "as built", estate: [groups(...kopsGroups(), MONITORING), members()], found: [] },
    { name: "as built, with Calico", estate: [groups(...kopsGroups({ open: [...AROUND_ETCD, "4"] }))], found: [] },
    {
      name: "two clusters in one network",
      estate: [groups(...kopsGroups(), ...kopsGroups({ cluster: "test" }))],
      found: [],
    },
    {
      name: "groups without its tags",
      estate: [groups(...kopsGroups({ open: [] }).map((each) => ({ ...each, Tags: [] })))],
      found: [],
    },
    { name: "a gap is filled", estate: [groups(...kopsGroups({ open: ["tcp/1-65535"] }))], found: [ETCD] },
    {
      name: "an additional group admits the network",
      estate: [groups(...kopsGroups(), MONITORING), members("monitoring")],
      found: [ETCD],
    },
    {
      name: "a shared group admits itself",
      estate: [
        groups(...kopsGroups(), aGroup("shared", allow("all", "sg-shared"))),
        hosts(aHost("10.0.1.5", ["nodes.prod", "shared"]), aHost("10.0.2.5", ["masters.prod", "shared"])),
      ],
      found: [ETCD],
    },
    {
      name: "a range is lost",
      estate: [groups(...kopsGroups({ open: ["tcp/1-2379"] }))],
      found: ["flow-blocked masters.prod: TCP 3988 from group:nodes.prod"],
    },
    {
      name: "the nodes shut the control plane out",
      estate: [groups(kopsGroups()[0] as object, kopsGroup("nodes", []))],
      found: ["flow-blocked nodes.prod: TCP 10250 from group:masters.prod"],
    },
    {
      name: "the bastion is let in to only one role",
      estate: [
        groups(
          ...kopsGroups({ masters: allow("tcp/22", "sg-bastion.prod") }),
          kopsGroup("bastion", []),
          kopsGroup("bastion-elb", []),
        ),
      ],
      found: ["flow-blocked nodes.prod: TCP 22 from group:bastion.prod"],
    },
    {
      name: "overriding groups are known by their hosts' tags",
      estate: [
        groups(aGroup("workers"), aGroup("control", allow("tcp/1-4001", "sg-workers"), {}), aGroup("extra")),
        hosts(
          aHost("10.0.2.5", ["control", "extra"], {
            tags: { KubernetesCluster: "prod", "k8s.io/role/control-plane": "1" },
          }),
          aHost("10.0.1.5", ["workers"], { tags: { KubernetesCluster: "prod", "k8s.io/role/node": "1" } }),
        ),
      ],
      found: [
        "flow-forbidden control: TCP 2380-2381, 4001 from group:workers",
        "flow-blocked workers: TCP 10250 from group:control",
      ],
    },
  ])("$name", async ({ estate, found }) => {
    expect(brief(await scanAws(estate))).toEqual(found);
  });

  it("grades the rule of Amazon VPC networking low, and names the mode", async () => {
    expect(findingsOf(await scanAws([groups(...VPC_MODE)]), "flow-")).toMatchObject([
      { severity: "low", summary: expect.stringContaining("Amazon VPC") },
    ]);
  });

  it("does not let that mode excuse another opening", async () => {
    const [finding] = findingsOf(await scanAws([groups(...VPC_MODE, MONITORING), members("monitoring")]), "flow-");

    expect(finding).toMatchObject({ severity: "high", rules: [{ text: "allow TCP 1-65535 from 10.0.0.0/16" }] });
    expect(finding?.remedy.text).toContain("monitoring");
  });

  it("counts 443 as a cluster port on the control plane and its balancer only", async () => {
    const open = allow("tcp/443", "0.0.0.0/0");
    const estate = [
      groups(...kopsGroups({ masters: open, nodes: open }), kopsGroup("api-elb", open), aGroup("extra", open)),
      members("extra"),
    ];
    const exposed = findingsOf(await scanAws(estate), "internet-").filter(({ summary }) =>
      summary.includes("Kubernetes API"),
    );

    expect(exposed.map(({ resource }) => resource.name).sort()).toEqual(["api-elb.prod", "extra", "masters.prod"]);
  });
});

describe("kops on Azure", () => {
  const withHosts = [
    armList("virtualNetworks", aVnet("prod")),
    armList("networkInterfaces", aNic("10.0.1.5", "nodes.prod"), aNic("10.0.1.6", "control-plane.prod")),
  ];

  describe.each([
    { collected: "the NSG alone", rest: [] },
    { collected: "its hosts too", rest: withHosts },
  ])("with $collected", ({ rest }) => {
    it.each([
      { name: "as built", changes: {}, found: [] },
      {
        name: "a deny is gone",
        changes: { DenyNodesToEtcd: undefined },
        found: [/^flow-forbidden control-plane.prod: TCP 4001 from asg:nodes.prod/],
      },
      {
        name: "a rule comes first",
        changes: { Ops: "900 Allow Tcp/2380 VirtualNetwork" },
        found: [/^flow-forbidden .* TCP 2380 from/],
      },
      {
        name: "an allow is gone",
        changes: { AllowControlPlaneToNodes: undefined },
        found: [/^flow-blocked nodes.prod: TCP 10250/],
      },
    ])("$name", async ({ changes, found }) => {
      const report = await scanOf(azureSnapshot([nsgs(kopsNsg("192.0.2.1", changes)), rest]));

      expect(brief(report)).toEqual(found.map((pattern) => expect.stringMatching(pattern)));
    });
  });

  it.each([
    { role: "control-plane", isApi: true },
    { role: "nodes", isApi: false },
  ])("443 on $role is the API: $isApi", async ({ role, isApi }) => {
    const report = await scanOf(
      azureSnapshot([nsgs(kopsNsg("192.0.2.1", { Web: `300 Allow Tcp/443 * asg:${role}.prod` }))]),
    );

    expect(findingsOf(report, "internet-").map(({ summary }) => summary.includes("Kubernetes API"))).toEqual([isApi]);
  });

  it.each([
    { source: '"*"', found: ["nat-unscoped"] },
    { source: "azurerm_public_ip.nat.ip_address", found: [] },
  ])("lints Terraform whose source is $source", async ({ source, found }) => {
    const report = await lintOf({
      "main.tf": `
resource "azurerm_public_ip" "nat" { name = "prod" }
resource "azurerm_application_security_group" "cp" { name = "control-plane.prod" }
resource "azurerm_network_security_group" "prod" {
  name = "prod"
  tags = { KubernetesCluster = "prod" }
  security_rule {
    name = "AllowNodesToKopsController"
    priority = 2001
    access = "Allow"
    direction = "Inbound"
    protocol = "Tcp"
    source_address_prefix = ${source}
    source_port_range = "*"
    destination_application_security_group_ids = [azurerm_application_security_group.cp.id]
    destination_port_range = "3988"
  }
}`,
    });

    expect(report.findings.map(({ check }) => check)).toEqual(found);
  });
});

describe("profiles in a baseline", () => {
  const BROKEN = [groups(...kopsGroups({ open: ["tcp/1-65535"] }))];
  const KAFKA = `profiles:
  kafka:
    clusterTags: stack
    roles:
      brokers: { groups: { tags: { role: broker } } }
      clients: { groups: { name: "client-*" } }
    flows:
      - { require: true, from: clients, to: brokers, protocol: tcp, ports: 9094 }
    sensitivePorts: [{ roles: brokers, name: Kafka over TLS, ports: 9094 }]`;
  const tags = (stack: string, role: string) => ({
    Tags: [
      { Key: "stack", Value: stack },
      { Key: "role", Value: role },
    ],
  });

  it.each(["off", "false", "{}"])("switches a built-in one off with %s", async (value) => {
    expect(brief(await scanAws(BROKEN, `profiles: { kops-aws: ${value} }`))).toEqual([]);
  });

  it("applies a user's own to each cluster apart, beside the built-in ones", async () => {
    const estate = [
      ...BROKEN,
      groups(
        aGroup("client-a", [], tags("a", "")),
        aGroup("broker-a", allow("tcp/9094", "0.0.0.0/0"), tags("a", "broker")),
        aGroup("client-b", [], tags("b", "")),
        aGroup("broker-b", allow("tcp/9094", "sg-client-a"), tags("b", "broker")),
      ),
    ];
    const report = await scanAws(estate, KAFKA);

    expect(brief(report)).toEqual([ETCD, "flow-blocked broker-b: TCP 9094 from group:client-b"]);
    expect(findingsOf(report, "internet-")[0]?.summary).toContain("Kafka over TLS");
  });

  it.each([
    { text: "profiles: { kops: off }", says: /"kops" is not a built-in profile/ },
    { text: KAFKA.replace("from: clients", "from: client"), says: /"client" is not a role/ },
    { text: "profiles: { mine: { roles: { a: {} } } }", says: /needs `groups`/ },
    {
      text: "flows: [{ from: 10.0.0.1, to: 10.0.0.2, protocol: all }]",
      says: /either `require: true` or `forbid: true`/,
    },
  ])("refuses $text", async ({ text, says }) => {
    await expect(lintOf(text)).rejects.toThrow(says);
  });
});
