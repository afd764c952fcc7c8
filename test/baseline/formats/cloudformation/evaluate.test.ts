// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the syntax of Fn::Sub
import { describe, expect, it } from "vitest";
import { readParameterValues } from "../../../../shared/baseline/formats/cloudformation/parameters.ts";
import { cloudFormation } from "../../../../shared/baseline/formats/cloudformation/read.ts";
import { parseJson } from "../../../../shared/input/json.ts";
import { findingsOf, lintOf } from "../../../support/scan.ts";
import { describeIngress, https, ingressOf, read, template } from "./support.ts";

const SECTIONS = `Parameters:
  Office: { Type: String, Default: 203.0.113.0/24 }
  Host: { Type: String, Default: 198.51.100.7 }
  Ranges: { Type: CommaDelimitedList, Default: "10.1.0.0/16, 10.2.0.0/16" }
  Env: { Type: String, Default: prod }
  Flag: { Type: String, Default: true }
  Blank: { Type: String, Default: "" }
  Needed: { Type: String }
  Stored: { Type: "AWS::SSM::Parameter::Value<String>", Default: /network/office }
Mappings:
  Networks:
    prod: { Block: 10.8.0.0/16, Blocks: [10.9.0.0/16] }
Conditions:
  IsProd: !Equals [!Ref Env, prod]
  IsDev: !Not [!Condition IsProd]
  Flagged: { "Fn::Equals": [{ Ref: Flag }, "true"] }
  Maybe: !Equals [!Ref Needed, x]
  DevAndMaybe: !And [!Condition Maybe, { Condition: IsDev }]
  ProdOrMaybe: !Or [!Condition Maybe, !Condition IsProd]`;
const VPC = "  Vpc: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 172.16.0.0/16 } }";
const from = (source: string) => template(`[${https(source)}]`, SECTIONS, VPC);
const sourceOf = (source: string, variables = {}) => ingressOf(from(source), variables)[0].remote[0];

describe("a source", () => {
  it.each([
    ["!Ref Office", "203.0.113.0/24"],
    ["{ Ref: Office }", "203.0.113.0/24"],
    ['!Sub "${Host}/32"', "198.51.100.7/32"],
    ['!Sub ["10.${N}.0.0/${Host}", { N: 4, Host: 16 }]', "10.4.0.0/16"],
    ['!Join ["/", [!Ref Host, !Ref "AWS::NoValue", 32]]', "198.51.100.7/32"],
    ['!Select ["1", !Ref Ranges]', "10.2.0.0/16"],
    ['!Select [0, !Split ["|", "10.3.0.0/16|x"]]', "10.3.0.0/16"],
    ["!FindInMap [Networks, !Ref Env, Block]", "10.8.0.0/16"],
    ["!Select [0, !FindInMap [Networks, prod, Blocks]]", "10.9.0.0/16"],
    ["!FindInMap [Networks, dev, Block, { DefaultValue: 10.7.0.0/16 }]", "10.7.0.0/16"],
    ["!GetAtt Vpc.CidrBlock", "172.16.0.0/16"],
    ['{ "Fn::GetAtt": [Vpc, CidrBlock] }', "172.16.0.0/16"],
    ['!Sub "${Vpc.CidrBlock}"', "172.16.0.0/16"],
    ["!Select [2, !Cidr [!GetAtt Vpc.CidrBlock, 4, 8]]", "172.16.2.0/24"],
    ['!Select [1, !Cidr ["2001:db8::/56", 2, 64]]', "2001:db8:0:1::/64"],
    ['!Join ["", ["10.0.0.", { "Fn::Length": !Ref Ranges }, "/32"]]', "10.0.0.2/32"],
    ["!If [IsDev, 0.0.0.0/0, !Ref Office]", "203.0.113.0/24"],
    ["!If [Flagged, !Ref Office, !Ref Needed]", "203.0.113.0/24"],
    ["!If [DevAndMaybe, 0.0.0.0/0, !Ref Office]", "203.0.113.0/24"],
    ["!If [ProdOrMaybe, !Ref Office, 0.0.0.0/0]", "203.0.113.0/24"],
    ["!If [Maybe, !Ref Office, 203.0.113.0/24]", "203.0.113.0/24"],
  ])("%s is %s", (source, expected) => {
    expect(describeIngress(from(source))).toEqual([`allow TCP 443 from ${expected}`]);
  });

  it.each([
    ["!Ref Needed", "Needed", "no default"],
    ['!Sub "${Needed}/0"', "Needed", "no default"],
    ["!Ref Stored", "Stored", "Parameter Store"],
    ["!Ref Blank", "CidrIp", "empty"],
    ["!Ref Typo", "Typo", "declares no parameter or resource"],
    ["!Ref constructor", "constructor", "declares no parameter or resource"],
    ['"{{resolve:ssm:/office}}"', "{{resolve:ssm:/office}}", "looked up"],
    ["!ImportValue network-Cidr", "the import network-Cidr", "exports it"],
    ["!FindInMap [Networks, dev, Block]", "Networks.dev.Block", "no such entry"],
    ['!FindInMap [Networks, !Ref "AWS::Region", Block]', "AWS::Region", "where the stack is deployed"],
    ["!Select [5, !Ref Ranges]", "Fn::Select 5", "holds only 2"],
    ["!Select [0, !Cidr [10.0.0.0/24, 3, 7]]", "Fn::Cidr of 10.0.0.0/24", "do not fit"],
    ["!If [Maybe, 10.0.0.0/8, !Ref Needed]", "Needed", "no default"],
    ["!Rain::Env OFFICE", "!Rain::Env", "deployed"],
  ])("%s is reported as unresolved, with its line", async (source, cause, reason) => {
    const { findings } = await lintOf({ "stack.yaml": from(source) });

    expect(findings).toMatchObject([
      { check: "reference-unresolved", cause, rules: [{ file: "stack.yaml", line: 24 }] },
    ]);
    expect(findings[0].summary).toContain(reason);
  });

  it.each([
    ["!Ref Office", { Office: "10.0.0.0/8" }],
    ["!Ref Stored", { Stored: "10.0.0.0/8" }],
    ["!Select [1, !Ref Ranges]", { Ranges: "x,10.0.0.0/8" }],
    ["!If [IsDev, 10.0.0.0/8, !Ref Office]", { Env: "dev" }],
  ])("%s follows %o", (source, variables) => {
    expect(sourceOf(source, variables).text).toBe("10.0.0.0/8");
  });
});

describe("where a value is written", () => {
  it.each([
    { source: "'10.0.0.0/8'", line: 24, literal: "'10.0.0.0/8'" },
    { source: "!Ref Office", line: 2, literal: "203.0.113.0/24" },
    { source: '!Sub "${Office}"', line: 2, literal: "203.0.113.0/24" },
    { source: "!FindInMap [Networks, prod, Block]", line: 12, literal: "10.8.0.0/16" },
    { source: '!Sub "${Host}/32"', line: 3, literal: undefined },
    { source: "!Select [1, !Ref Ranges]", line: 4, literal: undefined },
  ])("is line $line for $source", ({ source, line, literal }) => {
    const peer = sourceOf(source);
    const cut = (span) => span && from(source).slice(span.start, span.end);

    expect([peer.place.line, cut(peer.literal), cut(peer.argument)]).toEqual([line, literal, source]);
  });

  it("is no literal when the user supplied it", () => {
    expect(sourceOf("!Ref Office", { Office: "10.0.0.0/8" })).toMatchObject({
      literal: undefined,
      place: { line: 24 },
    });
  });

  it("is known in JSON too, and says that the CDK wrote it", () => {
    const rule = { IpProtocol: "tcp", FromPort: 22, ToPort: 22, CidrIp: "10.0.0.0/8" };
    const Web = { Type: "AWS::EC2::SecurityGroup", Properties: { SecurityGroupIngress: [rule] } };
    const text = JSON.stringify({ Resources: { Web, Meta: { Type: "AWS::CDK::Metadata" } } }, undefined, 1);
    const [{ firewalls }] = cloudFormation.read([parseJson(text, "a.json")], { path: "a.json", variables: {} });
    const { literal, place } = firewalls[0].rules.ingress[0].remote[0];

    expect(text.slice(literal.start, literal.end)).toBe('"10.0.0.0/8"');
    expect(place).toEqual({ file: "a.json", line: 11, generatedBy: "CDK" });
  });
});

describe("a list of rules", () => {
  const [a, b] = [https("10.1.0.0/16"), https("10.2.0.0/16")];
  it.each([
    [`[!If [IsDev, ${a}, !Ref "AWS::NoValue"], ${b}]`, ["TCP 443 from 10.2.0.0/16"]],
    [`!If [IsProd, [${a}], [${b}]]`, ["TCP 443 from 10.1.0.0/16"]],
    [a, ["TCP 443 from 10.1.0.0/16"]],
    ["", []],
    ['[{ ipprotocol: TCP, fromport: "22", toport: "22", CidrIP: 10.1.0.0/16 }]', ["TCP 22 from 10.1.0.0/16"]],
    ["[{ IpProtocol: -1, FromPort: 443, ToPort: !Ref Needed, CidrIp: 10.1.0.0/16 }]", ["all traffic from 10.1.0.0/16"]],
    [
      '[{ IpProtocol: 6, FromPort: 1, ToPort: 9, CidrIp: !Ref "AWS::NoValue", CidrIpv6: "::/0" }]',
      ["TCP 1-9 from ::/0"],
    ],
  ])("%s", (ingress, expected) => {
    expect(describeIngress(template(ingress, SECTIONS))).toEqual(expected.map((each) => `allow ${each}`));
  });

  it("grows by Fn::ForEach, in nested loops", () => {
    const loop = `  Fn::ForEach::Ports:
    - Port
    - [80, 443]
    - Fn::ForEach::Ranges:
      - Range
      - !Ref Ranges
      - "In\${Port}&{Range}":
          Type: AWS::EC2::SecurityGroupIngress
          Properties: { GroupId: !Ref Web, IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: !Sub "\${Range}" }`;

    expect(ingressOf(template("[]", SECTIONS, loop)).map(({ name, remote }) => `${name} ${remote[0].text}`)).toEqual([
      "In801010016 10.1.0.0/16",
      "In801020016 10.2.0.0/16",
      "In4431010016 10.1.0.0/16",
      "In4431020016 10.2.0.0/16",
    ]);
  });
});

describe("what cannot be opened", () => {
  it.each([
    [
      "  Child: { Type: AWS::CloudFormation::Stack, Properties: { TemplateURL: https://example.com/a.yaml } }",
      "nested",
    ],
    ["  Net: { Type: Acme::Network::Vpc::MODULE }", "module"],
    ["  Net: { Type: !Rain::Module vpc.yml }", "module"],
    ["  Fn::Transform: { Name: AWS::Include }", "macro"],
    ["  Fn::ForEach::G: [N, !Ref Needed, { G: { Type: AWS::EC2::SecurityGroup } }]", "loops over Needed"],
  ])("%s is reported", async (resource, words) => {
    const report = await lintOf({ "stack.yaml": template("[]", SECTIONS, resource) });

    expect(findingsOf(report, "reference")).toMatchObject([
      { summary: expect.stringContaining(words), resource: { file: "stack.yaml", line: 25 } },
    ]);
  });
});

describe("bad input", () => {
  const doubling = (depth: number): string => (depth ? `!Sub ["\${A}\${A}", { A: ${doubling(depth - 1)} }]` : "x");
  it.each([
    [template(`[${https("!Ref P")}]`, "Parameters:\n  P: { Default: 10.0.0.0/33 }"), ':2: "10.0.0.0/33" is not an IP'],
    [template("[{ IpProtocol: tcp, FromPort: ssh, CidrIp: 10.0.0.0/8 }]"), ':6: "ssh" is not a port'],
    [template("[{ IpProtocol: tcp, FromPort: 9, ToPort: 1, CidrIp: 10.0.0.0/8 }]"), ':6: "9-1" is not a port'],
    [template("[{ IpProtocol: tpc, CidrIp: 10.0.0.0/8 }]"), ':6: "tpc" is not a protocol'],
    [template("[{ CidrIp: 10.0.0.0/8 }]"), ":6: a rule needs IpProtocol"],
    [template("[{ IpProtocol: tcp, Cidr: 10.0.0.0/8 }]"), ":6: an ingress rule needs one of CidrIp"],
    [template("[{ IpProtocol: tcp, ToPort: 22, CidrIp: 10.0.0.0/8 }]"), ":6: a rule with ToPort needs FromPort"],
    [
      template("[]", "", "  Db: { Type: AWS::EC2::SecurityGroup, Properties: [a] }"),
      ":7: the Properties of Db must be",
    ],
    [template("[]", "", "  Db: { Properties: {} }"), ":7: the resource Db needs a Type"],
    [template("all"), ":6: SecurityGroupIngress must be a list"],
    [template("!If [Nope, [], []]"), ':6: the condition "Nope" is not declared'],
    [template("!If [Nope]"), ":6: Fn::If needs a list of 3"],
    [template("!If [A, [], []]", "Conditions: { A: !Not [!Condition A] }"), ":1: this refers to itself"],
    [template("[]", "", "  In: { Type: AWS::EC2::SecurityGroupIngress }"), ":7: In needs a GroupId"],
    [template(`[${https(doubling(30))}]`), "limit of"],
  ])("is refused with its place: %#", (text, message) => {
    expect(() => read(text)).toThrow(message);
  });
});

it.each([
  [[{ ParameterKey: "A", ParameterValue: "x=1" }, { ParameterKey: "B" }], { A: "x=1" }],
  [["A=x=1"], { A: "x=1" }],
  [
    { Parameters: { A: 1, B: ["x", "y"] }, Tags: {} },
    { A: "1", B: "x,y" },
  ],
  [
    {
      Stacks: [
        {
          StackName: "prod",
          Parameters: [
            { ParameterKey: "A", ParameterValue: "/path", ResolvedValue: "x" },
            { ParameterKey: "B", ParameterValue: "****" },
          ],
        },
      ],
    },
    { A: "x", "AWS::StackName": "prod" },
  ],
  [{ region: "eu-west-1" }, undefined],
])("reads the parameter file %j", (value, expected) => {
  expect(readParameterValues(parseJson(JSON.stringify(value), "p.json"))).toEqual(expected);
});
