import { expect, it, onTestFinished } from "vitest";
import { titleOf } from "../alerts/support.ts";
import { startArmServer } from "../support/arm-server.ts";
import { aGroup, allow, groups } from "../support/aws.ts";
import { startAwsServer } from "../support/aws-server.ts";
import { driftwall, scratchFolder } from "../support/command.ts";
import { azureBodies, SUBSCRIPTION } from "../support/live-estate.ts";
import { startSlack } from "../support/slack-server.ts";

it("exits with 3 and resolves nothing until a reply proves that a finding is gone", async () => {
  const [nsgs] = azureBodies();
  const regions = { "us-east-1": [groups(aGroup("web", [allow("tcp/22", "0.0.0.0/0")]))] };
  const aws = await startAwsServer({ regions });
  const arm = await startArmServer({ subscriptions: { [SUBSCRIPTION]: [nsgs] } });
  const slack = await startSlack();
  for (const server of [aws, arm, slack]) onTestFinished(() => server.close());
  const options = { cwd: scratchFolder(), env: { ...aws.env, ...arm.env, ...slack.botEnv } };
  const scan = async () => (await driftwall("scan --aws --azure --notify --state state".split(" "), options)).status;
  const resolved = () => slack.messages.map(titleOf).filter((title) => title.includes("Resolved"));
  expect(await scan()).toBe(1);

  // The role now covers one resource group, which holds one of the three NSGs.
  nsgs.value.length = 1;
  arm.fail({ kind: "deny", item: "driftwall-doctor" });
  aws.fail({ kind: "reply", call: "ec2:DescribeSecurityGroups", body: "" });
  expect([await scan(), resolved()]).toEqual([3, []]);

  arm.reset();
  aws.reset();
  expect(await scan()).toBe(1);
  expect(resolved()).not.toEqual([]);
}, 120_000);
