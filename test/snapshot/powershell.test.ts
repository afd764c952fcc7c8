import fc from "fast-check";
import { expect, it } from "vitest";
import { readScope } from "../../shared/snapshot/read.ts";

const read = (scope: string, body: object) =>
  readScope({ scope, errors: [], replies: [{ file: "f", body, placeOf: () => ({ file: "f" }) }] }).firewalls[0];
const group = (...IpPermissions) => read("aws:111111111111:us-east-1", { GroupId: "sg-1", IpPermissions });
const ssh = (sources) => ({ IpProtocol: "tcp", FromPort: 22, ToPort: 22, ...sources });
const Id = "/subscriptions/1/resourceGroups/g/providers/Microsoft.Network/networkSecurityGroups/n";
const nsg = (...SecurityRules) => read("azure:1", { Id, Tag: { team: "a" }, SecurityRules });
const rule = (fields) => ({
  Name: "r",
  Priority: 100,
  Protocol: "Tcp",
  Access: "Allow",
  Direction: "Inbound",
  ...fields,
});
const BLOCK = "10.0.0.0/8";

it.each([
  [{ Ipv4Ranges: [{ CidrIp: BLOCK }], Ipv6Ranges: null }, [BLOCK]],
  [{ Ipv4Ranges: [{ CidrIp: BLOCK }], IpRanges: [BLOCK], IpRange: [BLOCK] }, [BLOCK]],
  [{ Ipv4Ranges: [{ CidrIp: BLOCK }], IpRanges: [{ CidrIp: "0.0.0.0/0" }] }, [BLOCK, "0.0.0.0/0"]],
  [{ IpRanges: [BLOCK] }, [BLOCK]],
  [{ PrefixListIds: [{ Id: "pl-1", Description: null }] }, ["list:pl-1"]],
])("reads the sources %j", (sources, expected) => {
  expect(group(ssh(sources)).ingress.rules.map(({ remote }) => remote[0].text)).toEqual(expected);
});

it.each([
  [ssh({}), /no source/],
  [ssh({ IpRanges: [], Ipv6Ranges: [], CidrIp: "0.0.0.0/0" }), /no source/],
  [ssh({ IpRanges: [{ CidrIp: BLOCK }], ipv6Ranges: [{ cidrIpv6: "::/0" }] }), /ipv6Ranges: .*no known kind/],
  [ssh({ Ipv4Ranges: "Amazon.EC2.Model.IpRange" }), /-Depth 10/],
  ["Amazon.EC2.Model.IpPermission", /-Depth 10/],
])("refuses the permission %j", (permission, says) => {
  expect(() => group(permission)).toThrow(says);
});

it("refuses a single rule with no source", () => {
  const SecurityGroupRules = [ssh({ GroupId: "sg-1", IsEgress: false, Cidr: "0.0.0.0/0" })];
  expect(() => read("aws:111111111111:us-east-1", { SecurityGroupRules })).toThrow(/no source/);
});

it("reads an NSG's tags, and lists that ConvertTo-Json joined", () => {
  const joined = nsg(rule({ SourceAddressPrefix: `${BLOCK} 1.2.3.4`, DestinationPortRange: "22 80-90" }));
  const lists = nsg(rule({ SourceAddressPrefix: [BLOCK, "1.2.3.4"], DestinationPortRange: ["22", "80-90"] }));
  expect(joined.ingress.admitted.equals(lists.ingress.admitted)).toBe(true);
  expect(joined.tags.get("team")).toBe("a");
});

it.each([
  [rule({ Sources: ["*"] }), /no source/],
  [rule({ Direction: "Outbound", Sources: ["*"], DestinationAddressPrefix: "*" }), /no source/],
  [rule({ Access: "Deny", SourceAddressPrefix: "*", Destinations: [BLOCK] }), /no destination/],
  [rule({ SourceAddressPrefix: "my office" }), /not an IP address/],
  [rule({ SourceAddressPrefix: "System.Collections.Generic.List`1[System.String]" }), /-Depth 10/],
  ["Microsoft.Azure.Commands.Network.Models.PSSecurityRule", /-Depth 10/],
])("refuses the NSG rule %j", (written, says) => {
  expect(() => nsg(written)).toThrow(says);
});

it("reads a permission alike, whether or not a further field sends it to the general schema", () => {
  const scalar = fc.constantFrom("tcp", "22", 22, -1, 1.5, null, true, BLOCK, "::/0", "pl-1", "sg-2", [], {});
  const sources = (key, usual) =>
    fc.oneof(
      { weight: 4, arbitrary: fc.array(fc.record({ [key]: fc.constant(usual) }), { maxLength: 1 }) },
      fc.array(fc.record({ [key]: scalar, Description: scalar }, { requiredKeys: [] }), { maxLength: 1 }),
      scalar,
    );
  const mostly = (usual) => fc.oneof({ weight: 4, arbitrary: fc.constant(usual) }, scalar);
  const permission = fc.record(
    {
      IpProtocol: mostly("tcp"),
      FromPort: mostly(22),
      ToPort: mostly(22),
      IpRanges: sources("CidrIp", BLOCK),
      Ipv6Ranges: sources("CidrIpv6", "::/0"),
      PrefixListIds: sources("PrefixListId", "pl-1"),
      UserIdGroupPairs: sources("GroupId", "sg-2"),
    },
    { requiredKeys: [] },
  );
  const outcome = (written) => {
    try {
      return group(written).ingress;
    } catch (error) {
      return error.message;
    }
  };

  fc.assert(
    fc.property(permission, (written) => {
      expect(outcome(written)).toEqual(outcome({ ...written, Further: 1 }));
    }),
    { seed: 22, numRuns: 400 },
  );
});
