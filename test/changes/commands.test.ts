import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { describeRule } from "../../shared/model/describe/phrases.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { Account } from "../scan/quiet/account.ts";
import { aGateway, aGroup, allow, awsSnapshot, egress, groups, prefixList, routedVpc } from "../support/aws.ts";
import { AZURE_SUBSCRIPTION, anNsg, aRule, azureEgress, azureSnapshot, nsgs } from "../support/azure.ts";
import { findingsOf, lintOf, scanOf } from "../support/scan.ts";
import { afterRunning, argumentsOf } from "./clouds.ts";

const OPEN = "0.0.0.0/0";
const OFFICE = "203.0.113.0/24";
const [OLD, NEW, OTHER] = ["198.51.100.1", "198.51.100.2", "198.51.100.3"];
const ROTATED = egress([aGateway("prod", [OLD], { State: "deleted" }), aGateway("prod", [NEW])]);

const NO_HOSTS = { NetworkInterfaces: [] };
const aws = (rules, ...more) => awsSnapshot([groups(aGroup("web", rules), aGroup("app")), NO_HOSTS, ...more.flat()]);
const azure = (rules, ...more) => azureSnapshot([nsgs(anNsg("web", rules)), ...more.flat()]);
const declaring = (...rules) =>
  `firewalls: [{ match: { name: web }, ingress: [${rules.map((rule) => `{ ${rule} }`).join()}] }]\n`;
const ssh = (from) => `from: "${from}", protocol: tcp, ports: 22`;
const GROUP_WITH_LIST = `resource "aws_ec2_managed_prefix_list" "office" {
  name = "office"
  entry { cidr = "${OFFICE}" }
}
resource "aws_security_group" "web" {
  name    = "web"
  ingress = [{ protocol = "tcp", from_port = 22, to_port = 22, prefix_list_ids = [aws_ec2_managed_prefix_list.office.id] }]
  egress  = [{ protocol = "-1", from_port = 0, to_port = 0, cidr_blocks = ["${OPEN}"] }]
}`;

async function commandsOf(snapshot, baseline, check) {
  const [finding] = findingsOf(await scanOf(snapshot, baseline), check);
  expect(finding).toBeDefined();
  return finding.remedy.commands;
}

function rulesOf(snapshot) {
  const { ingress } = readScope(snapshot).firewalls.find(({ name }) => name === "web");
  return ingress.rules
    .filter(({ builtin }) => !builtin)
    .map(describeRule)
    .sort();
}

it("gives the plain command for the plain case", async () => {
  expect(await commandsOf(aws([allow("tcp/22", OPEN)]), undefined, "internet")).toEqual([
    "aws ec2 revoke-security-group-ingress --region us-east-1 --group-id sg-web --ip-permissions " +
      `'[{"IpProtocol":"tcp","FromPort":22,"ToPort":22,"IpRanges":[{"CidrIp":"0.0.0.0/0"}]}]'`,
  ]);
  expect(await commandsOf(azure(["100 Allow Tcp/22 Internet"]), undefined, "internet")).toEqual([
    `az network nsg rule delete --subscription ${AZURE_SUBSCRIPTION} --resource-group prod --nsg-name web --name rule-100`,
  ]);
});

describe("running the commands", () => {
  it.each([
    {
      name: "touches only the open source of a permission",
      check: "internet",
      live: aws([allow("tcp/22", OPEN, "10.1.2.3/32")]),
      left: ["allow TCP 22 from 10.1.2.3/32"],
    },
    {
      name: "closes both halves and both families",
      check: "internet",
      live: aws([allow("all", "0.0.0.0/1", "128.0.0.0/1", "::/0")]),
      left: [],
    },
    {
      name: "leaves the web site up",
      check: "internet",
      live: awsSnapshot([groups(aGroup("web", [allow("tcp/22", OPEN), allow("tcp/443", OPEN)])), ...routedVpc()]),
      left: ["allow TCP 22 from 10.0.0.0/16", "allow TCP 443 from 0.0.0.0/0"],
      stays: "low",
    },
    {
      name: "keeps the port that an exception accepts",
      check: "internet",
      live: aws([allow("udp/1-65535", OPEN)]),
      baseline:
        "exceptions: [{ check: internet-exposure, match: { name: web }, protocol: udp, ports: 51820, reason: VPN }]",
      left: ["allow UDP 51820 from 0.0.0.0/0"],
    },
    {
      name: "puts back the office that the Internet replaced",
      check: "internet",
      live: aws([allow("tcp/22", OPEN)]),
      baseline: declaring(ssh(OFFICE)),
      left: [`allow TCP 22 from ${OFFICE}`],
    },
    {
      name: "closes what only a YAML baseline pins",
      check: "internet",
      live: aws([allow("tcp/22", OPEN)]),
      baseline: declaring(ssh(OPEN)),
      left: [],
    },
    {
      name: "takes the open entry out of a prefix list",
      check: "internet",
      live: aws([allow("tcp/22", "pl-vpn")], prefixList("vpn", [OFFICE, OPEN])),
      left: ["allow TCP 22 from list:vpn (pl-vpn)"],
    },
    {
      name: "drops a list that holds nothing else",
      check: "internet",
      live: aws([allow("tcp/22", "pl-all")], prefixList("all", [OPEN])),
      left: [],
    },
    {
      name: "narrows a widened range of ports",
      check: "drift-added",
      live: aws([allow("tcp/20-30", OFFICE)]),
      baseline: declaring(ssh(OFFICE)),
      left: [`allow TCP 22 from ${OFFICE}`],
    },
    {
      name: "revokes a group, ICMP and a bare protocol",
      check: "drift-added",
      live: aws([allow("tcp/22", "sg-app"), allow("icmp/3-4", OFFICE), allow("47", OFFICE)]),
      baseline: declaring(),
      left: [],
    },
    {
      name: "restores a group's rule",
      check: "drift-removed",
      live: aws([allow("tcp/22", OFFICE)]),
      baseline: declaring(`from: ["group:app", ${OFFICE}], protocol: tcp, ports: 22`),
      left: [`allow TCP 22 from ${OFFICE}`, "allow TCP 22 from group:app (sg-app)"],
    },
    {
      name: "replaces a stale NAT address",
      check: "nat-stale",
      live: aws([allow("tcp/22", `${OLD}/32`, OFFICE)], ROTATED),
      left: [`allow TCP 22 from ${NEW}/32`, `allow TCP 22 from ${OFFICE}`],
    },
    {
      name: "replaces one that the baseline names by its gateway",
      check: "nat-stale",
      live: aws([allow("tcp/22", `${OLD}/32`)], ROTATED),
      baseline: declaring(ssh("nat:prod")),
      left: [`allow TCP 22 from ${NEW}/32`],
    },
    {
      name: "replaces one in a prefix list",
      check: "nat-",
      live: aws([allow("tcp/22", "pl-nat")], prefixList("nat", [`${OLD}/32`, OFFICE]), ROTATED),
      left: ["allow TCP 22 from list:nat (pl-nat)"],
    },
    {
      name: "replaces one in a list that no group uses",
      check: "nat-",
      live: aws([], prefixList("nat", [`${OLD}/32`]), ROTATED),
      left: [],
    },
    {
      name: "takes a hand-added entry out of a declared list, and keeps the rule that uses it",
      check: "drift",
      live: aws([allow("tcp/22", "pl-office")], prefixList("office", [OFFICE, `${OTHER}/32`])),
      baseline: { "main.tf": GROUP_WITH_LIST },
      left: ["allow TCP 22 from list:office (pl-office)"],
    },
    {
      name: "leaves a declared list alone where another rule uses it by hand",
      check: "drift",
      live: aws([allow("tcp/22", "pl-office"), allow("tcp/23", "pl-office")], prefixList("office", [OFFICE])),
      baseline: { "main.tf": GROUP_WITH_LIST },
      left: ["allow TCP 22 from list:office (pl-office)"],
    },
    {
      name: "adds a forgotten NAT address",
      check: "nat-missing",
      live: aws([allow("tcp/22", `${NEW}/32`)], egress([aGateway("a", [NEW]), aGateway("b", [OTHER])])),
      left: [`allow TCP 22 from ${NEW}/32`, `allow TCP 22 from ${OTHER}/32`],
    },
    {
      name: "narrows an NSG rule to its NAT gateway",
      check: "nat-unscoped",
      live: azure(["100 Allow Tcp/22 *"], azureEgress("prod", [NEW])),
      baseline: declaring(ssh("nat:prod")),
      left: [`allow TCP 22 from ${NEW}`],
    },
    {
      name: "keeps an NSG rule's other sources",
      check: "internet",
      live: azure([`100 Allow Tcp/22 ${OPEN},${OFFICE}`]),
      left: [`allow TCP 22 from ${OFFICE}`],
    },
    {
      name: "keeps an NSG rule's web port",
      check: "internet",
      live: azure(["100 Allow Tcp/22,443 Internet"]),
      left: ["allow TCP 443 from Internet"],
      stays: "low",
    },
    {
      name: "changes an NSG rule back",
      check: "drift-added",
      live: azure(["100 Allow Tcp/22 *"]),
      baseline: declaring(ssh(OFFICE)),
      left: [`allow TCP 22 from ${OFFICE}`],
    },
    {
      name: "deletes a stray deny",
      check: "drift-removed",
      live: azure([`100 Deny Tcp/22 ${OFFICE}`, `200 Allow Tcp/22 ${OFFICE}`]),
      baseline: declaring(ssh(OFFICE)),
      left: [`allow TCP 22 from ${OFFICE}`],
    },
    {
      name: "restores a lost deny ahead of the allow",
      check: "drift-added",
      live: azure([`200 Allow Tcp/22 ${OFFICE}`]),
      baseline: declaring(`action: deny, ${ssh("203.0.113.9")}`, ssh(OFFICE)),
      left: [`allow TCP 22 from ${OFFICE}`, "deny TCP 22 from 203.0.113.9"],
    },
  ])("$name", async ({ live, baseline, check, left, stays }) => {
    const mended = afterRunning(await commandsOf(live, baseline, check), live);

    expect(rulesOf(mended)).toEqual(left);
    expect(findingsOf(await scanOf(mended, baseline), check).map(({ severity }) => severity)).toEqual(
      stays ? [stays] : [],
    );
  });
});

it("leaves open the port by which a balancer serves a web site", async () => {
  const account = new Account(1);
  const group = account.group("web", [allow("tcp/22", OPEN), allow("tcp/30443", OPEN)]);
  account.balancer("net", "site", [], { 443: 30_443 }, account.hosts("node", [group], 1));
  const live = account.snapshot();
  const baseline = "networks: [{ match: { id: vpc-1 }, routedIn: [10.0.0.0/8] }]";

  expect(rulesOf(afterRunning(await commandsOf(live, baseline, "internet"), live))).toEqual([
    "allow TCP 22 from 10.0.0.0/8",
    "allow TCP 30443 from 0.0.0.0/0",
  ]);
});

it("adds before it removes, and keeps the rule's description", async () => {
  const commands = await commandsOf(aws([allow("tcp/22", `${OLD}/32 # CI runners`)], ROTATED), undefined, "nat-stale");

  expect(argumentsOf(commands).map((words) => words[1])).toEqual([
    "authorize-security-group-ingress",
    "revoke-security-group-ingress",
  ]);
  expect(commands[0]).toContain('"Description":"CI runners"');
});

describe("no command is offered", () => {
  it.each([
    {
      name: "for a hand-added entry of a declared list that another group uses too",
      check: "drift",
      live: awsSnapshot([
        groups(aGroup("web", [allow("tcp/22", "pl-office")]), aGroup("vpn", [allow("tcp/443", "pl-office")])),
        NO_HOSTS,
        ...prefixList("office", [OFFICE, `${OTHER}/32`]),
      ]),
      baseline: { "main.tf": GROUP_WITH_LIST },
    },
    { name: "for a public web site", check: "internet", live: aws([allow("tcp/443", OPEN)]) },
    {
      name: "where all protocols but one port would have to stay",
      check: "nat-unscoped",
      live: azure(["100 Allow * *"], azureEgress("prod", [NEW])),
      baseline: declaring(ssh("nat:prod")),
    },
    {
      name: "that would lock out a gateway with no address yet",
      check: "nat-unscoped",
      live: azure(["100 Allow Tcp/22 *"], azureEgress("prod", [undefined])),
      baseline: declaring(ssh("nat:prod")),
    },
    {
      name: "for a name that could not be copied",
      check: "internet",
      live: azure([{ ...aRule("100 Allow Tcp/22 *"), name: "a\nb" }]),
    },
    {
      name: "for a name that az would read as a file",
      check: "internet",
      live: azure([{ ...aRule("100 Allow Tcp/22 *"), name: "@notes" }]),
    },
  ])("$name", async ({ live, baseline, check }) => {
    expect(await commandsOf(live, baseline, check)).toBeUndefined();
  });

  const toList = { IpPermissionsEgress: allow("tcp/443", "pl-vpn") };
  const transitRoute = { PrefixListId: "pl-vpn", State: "blackhole", Type: "static" };
  it.each([
    ["the group's own egress", toList, {}, []],
    ["another group's egress", {}, toList, []],
    ["a transit gateway's route", {}, {}, [{ TransitGatewayRouteTableId: "tgw-rtb-1", Routes: [transitRoute] }]],
  ])("to edit a prefix list that %s depends on", async (_name, own, others, more) => {
    const all = groups(aGroup("web", [allow("tcp/22", "pl-vpn")], own), aGroup("app", [], others));
    const live = awsSnapshot([all, NO_HOSTS, ...prefixList("vpn", [OFFICE, OPEN]), ...more]);
    const [{ remedy }] = findingsOf(await scanOf(live), "internet");

    expect(remedy.commands).toBeUndefined();
    expect(remedy.noCommands).toMatchObject({ reason: "cuts-off", text: expect.stringContaining("prefix list") });
  });

  it("by lint", async () => {
    expect((await lintOf(declaring(ssh(OPEN)))).findings.map(({ remedy }) => remedy.commands)).toEqual([undefined]);
  });

  it("for a controller's rule", async () => {
    const live = aws([allow("tcp/30022", `${OPEN} # elbv2.k8s.aws/targetGroupBinding=shared`)]);

    expect(await commandsOf(live, undefined, "internet")).toBeUndefined();
  });

  it("where Terraform would bring the rule back, though one is for a rule that was added by hand", async () => {
    const rule = `from_port = 22\nto_port = 22\nprotocol = "tcp"\ncidr_blocks = ["${OPEN}"]`;
    const code = { "main.tf": `resource "aws_security_group" "web" {\nname = "web"\ningress {\n${rule}\n}\n}` };
    const live = awsSnapshot([
      groups(aGroup("web", [allow("tcp/22", OPEN), allow("tcp/3389", OPEN)], { IpPermissionsEgress: [] })),
    ]);

    expect(await commandsOf(live, code, "internet")).toBeUndefined();
    expect(rulesOf(afterRunning(await commandsOf(live, code, "drift-added"), live))).toEqual([
      "allow TCP 22 from 0.0.0.0/0",
    ]);
  });

  it("where CloudFormation would bring the rule back", async () => {
    const SecurityGroupIngress = [{ IpProtocol: "tcp", FromPort: 22, ToPort: 22, CidrIp: OPEN }];
    const Properties = { GroupName: "web", GroupDescription: "web", SecurityGroupIngress };
    const code = { "stack.json": { Resources: { Web: { Type: "AWS::EC2::SecurityGroup", Properties } } } };

    expect(await commandsOf(aws([allow("tcp/22", OPEN)]), code, "internet")).toBeUndefined();
  });
});

it.each(["two words", "it's", "$(echo x)", "`echo x`", "a;b|c&d", '"*"', "back\\slash"])(
  "hands the name %s to az as it is",
  async (name) => {
    const commands = await commandsOf(azure([{ ...aRule("100 Allow Tcp/22 *"), name }]), undefined, "internet");

    expect(argumentsOf(commands).map((words) => words.at(-1))).toEqual([name]);
  },
);

describe("whatever has drifted", () => {
  const rule = fc.record({
    protocol: fc.constantFrom("tcp", "udp"),
    ports: fc.constantFrom("22", "20-25", "25-30", "443"),
    from: fc.constantFrom(OPEN, OFFICE, "203.0.113.0/25", "10.0.0.0/8"),
    deny: fc.constantFrom(false, false, false, true),
  });
  const rules = fc.array(rule, { maxLength: 4 });
  const clouds = {
    aws: (live) => aws(live.map(({ protocol, ports, from }) => allow(`${protocol}/${ports}`, from))),
    azure: (live) =>
      azure(
        live.map(
          ({ protocol, ports, from, deny }, index) =>
            `${110 + index * 10} ${deny ? "Deny" : "Allow"} ${protocol}/${ports} ${from}`,
        ),
      ),
  };

  it.each(["aws", "azure"])("the commands on %s end the finding and start no drift", async (cloud) => {
    let offered = 0;
    await fc.assert(
      fc.asyncProperty(rules, rules, async (live, declared) => {
        const snapshot = clouds[cloud](live);
        const baseline = declaring(
          ...declared.map(
            ({ protocol, ports, from, deny }) =>
              `action: ${deny && cloud === "azure" ? "deny" : "allow"}, from: ${from}, protocol: ${protocol}, ports: ${ports}`,
          ),
        );
        const before = findingsOf(await scanOf(snapshot, baseline), "drift-");
        for (const { id, remedy } of before) {
          // Only a declared exposure stands in the way: it is neither put back nor closed unasked.
          if (cloud === "aws" && !remedy.commands) expect(declared.map(({ from }) => from)).toContain(OPEN);
          if (!remedy.commands) continue;
          offered++;
          const after = findingsOf(await scanOf(afterRunning(remedy.commands, snapshot), baseline), "drift-");
          expect(before.map((each) => each.id).filter((each) => each !== id)).toEqual(
            expect.arrayContaining(after.map((each) => each.id)),
          );
        }
      }),
      { seed: 7, numRuns: 120 },
    );
    expect(offered).toBeGreaterThan(100);
  });
});
