import {
  AuthorizeSecurityGroupIngressCommand,
  CreateSecurityGroupCommand,
  EC2Client,
  RevokeSecurityGroupIngressCommand,
} from "@aws-sdk/client-ec2";
import { CreateTopicCommand, SNSClient, SubscribeCommand } from "@aws-sdk/client-sns";
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { expect, it, onTestFinished } from "vitest";
import { argumentsOf } from "../changes/clouds.ts";
import { allow } from "../support/aws.ts";
import { driftwall, scratchFolder } from "../support/command.ts";
import { MOTO_ACCOUNT, startMoto } from "../support/moto.ts";

it("pages through SNS, with a command that EC2 takes and that resolves the finding", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.close());
  const [ec2, sns, sqs] = [new EC2Client(moto.config), new SNSClient(moto.config), new SQSClient(moto.config)];
  const { TopicArn } = await sns.send(new CreateTopicCommand({ Name: "pager" }));
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: "pages" }));
  const Endpoint = `arn:aws:sqs:us-east-1:${MOTO_ACCOUNT}:pages`;
  await sns.send(
    new SubscribeCommand({ TopicArn, Protocol: "sqs", Endpoint, Attributes: { RawMessageDelivery: "true" } }),
  );
  const { GroupId } = await ec2.send(new CreateSecurityGroupCommand({ GroupName: "db", Description: "db" }));
  await ec2.send(
    new AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions: allow("tcp/5432", "0.0.0.0/0", "10.0.0.0/8") }),
  );

  const cwd = scratchFolder({ "b.yaml": `version: 1\nnotify: { severity: low, to: "${TopicArn}" }` });
  const pagesAfterScan = async () => {
    await driftwall(["scan", "--region", "us-east-1", "--baseline", "b.yaml", "--state", "state", "--notify"], {
      cwd,
      env: moto.env,
    });
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 3600 }),
    );
    return Messages.flatMap(({ Body }) => JSON.parse(Body).alerts).filter(({ resource }) => resource.id === GroupId);
  };

  const [alert] = await pagesAfterScan();
  const [words] = argumentsOf(alert.commands);
  expect(words.slice(1, -1)).toEqual([
    "revoke-security-group-ingress",
    "--region",
    "us-east-1",
    "--group-id",
    GroupId,
    "--ip-permissions",
  ]);
  await ec2.send(new RevokeSecurityGroupIngressCommand({ GroupId, IpPermissions: JSON.parse(words.at(-1)) }));

  expect(await pagesAfterScan()).toMatchObject([{ id: alert.id, event: "resolved" }]);
});
