// Which traffic counts as exposed. How it is graded by reach is tested with reach.
import { describe, expect, it } from "vitest";
import { aGroup, allow, awsSnapshot, groups, prefixList } from "../support/aws.ts";
import { anNsg, aResource, aRule, armList, azureSnapshot, nsgs } from "../support/azure.ts";
import { findingsOf, scanOf, trafficIn } from "../support/scan.ts";

const exposure = async (snapshot, baseline = "") => findingsOf(await scanOf(snapshot, baseline), "internet-exposure");
const ofGroup = (...rules) => awsSnapshot([groups(aGroup("web", rules))]);

describe("on a security group", () => {
  it.each([
    {
      name: "two halves are the whole",
      rules: allow("tcp/22", "0.0.0.0/1", "128.0.0.0/1"),
      open: ["TCP 22 from 0.0.0.0/0"],
    },
    { name: "a /9 is broad", rules: allow("tcp/22", "8.0.0.0/9"), open: ["TCP 22 from 8.0.0.0/9"] },
    { name: "a /10 is not", rules: allow("tcp/22", "8.0.0.0/10"), open: [] },
    {
      name: "two /10s add up",
      rules: allow("tcp/22", "8.0.0.0/10", "9.0.0.0/10"),
      open: ["TCP 22 from 8.0.0.0/10 and 9.0.0.0/10"],
    },
    {
      name: "sources add up port by port",
      rules: [...allow("tcp/20-25", "8.0.0.0/10"), ...allow("tcp/25-30", "9.0.0.0/10")],
      open: ["TCP 25 from 8.0.0.0/10 and 9.0.0.0/10"],
    },
    { name: "a repeated range counts once", rules: allow("tcp/22", "8.0.0.0/10", "8.0.0.0/10"), open: [] },
    {
      name: "private ranges do not count",
      rules: allow("all", "10.0.0.0/8", "172.16.0.0/12", "100.64.0.0/10", "fc00::/7"),
      open: [],
    },
    {
      name: "IPv6 counts from a /16",
      rules: [...allow("tcp/22", "2001::/16"), ...allow("tcp/23", "2001::/17")],
      open: ["TCP 22 from 2001::/16"],
    },
    {
      name: "a narrow source beside a broad one is left out",
      rules: allow("tcp/22", "8.0.0.0/8", "203.0.113.7/32"),
      open: ["TCP 22 from 8.0.0.0/8"],
    },
    { name: "GRE opens no port", rules: allow("47", "0.0.0.0/0"), open: ["protocol 47 from 0.0.0.0/0"] },
    {
      name: "protocol -1 opens everything, whatever its ports",
      rules: allow("all/443", "0.0.0.0/0"),
      open: ["all traffic from 0.0.0.0/0"],
    },
  ])("$name", async ({ rules, open }) => {
    expect(trafficIn(await exposure(ofGroup(rules)))).toEqual(open);
  });

  it.each([
    ["tcp/0-1024", "high"],
    ["tcp/8080", "medium"],
    ["tcp/443", "low"],
    ["icmp/3-4", "low"],
  ])("%s with unknown reach is %s", async (service, severity) => {
    expect(await exposure(ofGroup(allow(service, "0.0.0.0/0")))).toMatchObject([{ severity, reach: "unknown" }]);
  });

  it("blames only the broad rule, and names its list", async () => {
    const snapshot = awsSnapshot([
      groups(aGroup("web", allow("tcp/22", "pl-all", "10.1.2.3/32"))),
      ...prefixList("all", ["0.0.0.0/0"]),
    ]);

    expect(await exposure(snapshot)).toMatchObject([{ rules: [{ text: "allow TCP 22 from list:all (pl-all)" }] }]);
  });

  it("takes its threshold and further sensitive ports from the baseline", async () => {
    const settings = "exposure: { ipv4Prefix: 16, sensitivePorts: { name: Jenkins, ports: 8080 } }";

    expect(await exposure(ofGroup(allow("tcp/8080", "8.8.0.0/16")), settings)).toMatchObject([
      { severity: "high", summary: expect.stringContaining("Jenkins") },
    ]);
  });

  it("does not take the network's own public range for the Internet", async () => {
    const snapshot = awsSnapshot([
      groups(aGroup("web", allow("tcp/22", "11.0.0.0/8"))),
      { Vpcs: [{ VpcId: "vpc-main", CidrBlock: "11.0.0.0/8" }] },
    ]);

    expect(await exposure(snapshot)).toEqual([]);
  });
});

describe("on an NSG", () => {
  it.each([
    { name: "a deny ahead closes it", rules: ["100 Deny Tcp/22 Internet", "200 Allow Tcp/22 *"], open: [] },
    {
      name: "priority decides, not the order in the file",
      rules: ["200 Deny Tcp/22 *", "100 Allow Tcp/22 Internet"],
      open: ["TCP 22 from Internet"],
    },
    {
      name: "any protocol with a port is TCP and UDP",
      rules: ["100 Allow */3389 *"],
      open: ["TCP 3389 and UDP 3389 from anywhere"],
    },
    {
      name: "AzureCloud is anyone who rents a machine",
      rules: ["100 Allow Tcp/22 AzureCloud.eastus"],
      open: ["TCP 22 from AzureCloud.eastus"],
    },
    { name: "one service's tag is not", rules: ["100 Allow Tcp/22 Storage"], open: [] },
    {
      name: "denying the Internet denies its tags",
      rules: ["100 Deny */* Internet", "200 Allow Tcp/22 AzureCloud"],
      open: [],
    },
    {
      name: "so does denying every address",
      rules: ["100 Deny */* 0.0.0.0/0", "200 Allow Tcp/22 AzureCloud"],
      open: [],
    },
    {
      name: "denying a tag cancels no address",
      rules: ["100 Deny Tcp/22 AzureCloud", "200 Allow Tcp/22 0.0.0.0/0"],
      open: ["TCP 22 from 0.0.0.0/0"],
    },
    {
      name: "a deny to the virtual network covers its hosts",
      rules: ["100 Deny Tcp/22 * VirtualNetwork", "200 Allow Tcp/22 *"],
      open: [],
    },
    { name: "a destination is kept", rules: ["100 Allow Tcp/22 * asg:bastion"], open: ["TCP 22 to asg:bastion"] },
    {
      name: "a destination that is denied is said as an exception",
      rules: ["100 Deny Tcp/22 * 10.0.1.0/24", "200 Allow Tcp/22 *"],
      open: ["TCP 22 to anywhere except 10.0.1.0/24"],
    },
    {
      name: "an outbound rule lets nothing in",
      rules: [aRule("100 Allow Tcp/22 *", { direction: "Outbound" })],
      open: [],
    },
    {
      name: "sources on different source ports add up",
      rules: [
        aRule("100 Allow Tcp/22 8.0.0.0/10", { sourcePortRange: "53" }),
        aRule("110 Allow Tcp/22 9.0.0.0/10", { sourcePortRange: "54" }),
      ],
      open: ["TCP 22 from 8.0.0.0/10 (source port 53)", "TCP 22 from 9.0.0.0/10 (source port 54)"],
    },
    {
      name: "an attacker picks the source port",
      rules: [aRule("100 Allow Tcp/22 *", { sourcePortRange: "53" })],
      open: ["TCP 22 from anywhere (source port 53)"],
    },
  ])("$name", async ({ rules, open }) => {
    expect(trafficIn(await exposure(azureSnapshot([nsgs(anNsg("web", rules))])))).toEqual(open);
  });
});

describe("on a managed Kubernetes API", () => {
  const eks = (resourcesVpcConfig) => awsSnapshot([{ clusters: [{ name: "prod", resourcesVpcConfig }] }]);
  const aks = (apiServerAccessProfile) => {
    const type = "Microsoft.ContainerService/managedClusters";
    const cluster = aResource("x", "prod", { apiServerAccessProfile });
    return azureSnapshot([armList(type, { ...cluster, id: cluster.id.replace("Microsoft.Network/x", type) })]);
  };

  it.each([
    {
      name: "EKS open to all",
      snapshot: eks({ endpointPublicAccess: true, publicAccessCidrs: ["0.0.0.0/0"] }),
      severities: ["critical"],
    },
    {
      name: "EKS with a private endpoint",
      snapshot: eks({ endpointPublicAccess: false, publicAccessCidrs: ["0.0.0.0/0"] }),
      severities: [],
    },
    { name: "AKS with no ranges", snapshot: aks(undefined), severities: ["critical"] },
    { name: "AKS with ranges", snapshot: aks({ authorizedIPRanges: ["203.0.113.0/24"] }), severities: [] },
    { name: "a private AKS cluster", snapshot: aks({ enablePrivateCluster: true }), severities: [] },
  ])("$name", async ({ snapshot, severities }) => {
    expect((await exposure(snapshot)).map(({ severity }) => severity)).toEqual(severities);
  });
});
