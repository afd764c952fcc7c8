// The real stack, deployed to moto, with a stand-in for what moto cannot do: running a function and feeding it messages.

import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { GetObjectCommand, S3Client } from "@aws-sdk/client-s3";
import {
  CreateQueueCommand,
  DeleteMessageCommand,
  DeleteQueueCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  SQSClient,
} from "@aws-sdk/client-sqs";
import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import { fits } from "./cloudtrail.ts";
import { startLambda, synthesisedFunction } from "./lambda.ts";
import { MOTO_ACCOUNT } from "./moto.ts";

/** A call to a service whose SDK is not installed. Moto tells the service from the signature's scope. */
export async function callMoto(moto, service: string, { path = "/", account = MOTO_ACCOUNT, headers = {}, ...init }) {
  const authorization = `AWS4-HMAC-SHA256 Credential=testing/20300101/us-east-1/${service}/aws4_request, SignedHeaders=host, Signature=0`;
  const reply = await fetch(moto.url + path, {
    method: init.body ? "POST" : "GET",
    headers: { authorization, "x-moto-account-id": account, ...headers },
    ...init,
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`${service} answered ${reply.status}: ${text}`);
  return text;
}

export const queryMoto = (moto, service, params, account?) =>
  callMoto(moto, service, { account, body: new URLSearchParams(params) });

export const enforceIam = (moto, isOn: boolean) =>
  fetch(`${moto.url}/moto-api/reset-auth`, { method: "POST", body: isOn ? "0" : "inf" });

export async function cdk(moto, scratch: string, args: string[], context = {}) {
  const env = {
    ...moto.env,
    PATH: process.env.PATH,
    HOME: scratch,
    CDK_DISABLE_CLI_TELEMETRY: "true",
    AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: moto.url.replace("127.0.0.1", "localhost"),
  };
  const settings = Object.entries(context).flatMap(([key, value]) => [
    "-c",
    `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  ]);
  // The bundles are built already, and building them again would pull them from under other tests.
  const common = [
    "--app",
    "node --import tsx infra/app.ts",
    "--no-notices",
    "--no-version-reporting",
    "--output",
    join(scratch, "cdk.out"),
  ];
  await promisify(execFile)("node_modules/.bin/cdk", [...args, ...common, ...settings], { env });
}

/** Does what EventBridge does with the deployed rules of the default bus. Gives the number of messages. */
export async function emit(moto, event) {
  const ask = async (action: string, request = {}) => {
    const headers = { "x-amz-target": `AWSEvents.${action}`, "content-type": "application/x-amz-json-1.1" };
    return JSON.parse(await callMoto(moto, "events", { headers, body: JSON.stringify(request) }));
  };
  const { Rules } = await ask("ListRules");
  const matching = Rules.filter(({ EventPattern }) => EventPattern && fits(JSON.parse(EventPattern), event));
  const sqs = new SQSClient({ ...moto.config, useQueueUrlAsEndpoint: false });
  for (const { Name } of matching) {
    const [{ Arn }] = (await ask("ListTargetsByRule", { Rule: Name })).Targets;
    const QueueUrl = `${moto.url}/${MOTO_ACCOUNT}/${Arn.split(":").at(-1)}`;
    await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(event) }));
  }
  return matching.length;
}

/** Moto feeds a queue's messages to its function, which it cannot run. Queues that are made anew have no such tie. */
export async function unhookQueues(moto) {
  const sqs = new SQSClient({ ...moto.config, useQueueUrlAsEndpoint: false });
  const { EventSourceMappings } = JSON.parse(
    await callMoto(moto, "lambda", { path: "/2015-03-31/event-source-mappings" }),
  );
  for (const QueueName of EventSourceMappings.map(({ EventSourceArn }) => EventSourceArn.split(":").at(-1))) {
    await sqs.send(new DeleteQueueCommand({ QueueUrl: `${moto.url}/${MOTO_ACCOUNT}/${QueueName}` }));
    await sqs.send(new CreateQueueCommand({ QueueName, Attributes: { VisibilityTimeout: "360" } }));
  }
}

/**
 * Moto matches every request to Secrets Manager against the resource `*`, and takes a batch of messages for an action of
 * its own, where IAM asks for sqs:SendMessage. The rest of the policy stays as it was deployed.
 */
async function fitPolicyToMoto(moto, RoleName: string) {
  const [, PolicyName] = /<member>(.+?)</.exec(await queryMoto(moto, "iam", { Action: "ListRolePolicies", RoleName }));
  const reply = await queryMoto(moto, "iam", { Action: "GetRolePolicy", RoleName, PolicyName });
  const PolicyDocument = decodeURIComponent(/<PolicyDocument>(.+?)</s.exec(reply)[1].replace(/&(quot|#34);/g, '"'))
    .replace(/arn:[^"]+:secret:driftwall-\?{6}/, "*")
    .replace('"sqs:SendMessage"', '"sqs:SendMessageBatch"');
  await queryMoto(moto, "iam", { Action: "PutRolePolicy", RoleName, PolicyName, PolicyDocument });
}

/** Starts a deployed function with the variables and the role that the stack gave it. */
export async function deployedFunction(moto, scratch: string, handler: string, extraEnv = {}) {
  const { Functions } = JSON.parse(await callMoto(moto, "lambda", { path: "/2015-03-31/functions" }));
  const { Environment, Role } = Functions.find(({ Handler }) => Handler === handler);
  const session = new AssumeRoleCommand({ RoleArn: Role, RoleSessionName: "function" });
  const { Credentials } = await new STSClient(moto.config).send(session);
  const credentials = {
    accessKeyId: Credentials.AccessKeyId,
    secretAccessKey: Credentials.SecretAccessKey,
    sessionToken: Credentials.SessionToken,
  };

  const variables = Environment.Variables;
  const queues = ["EVENT", "ROUND", "URGENT"].map((name) => variables[`DRIFTWALL_${name}_QUEUE`]);
  await fitPolicyToMoto(moto, Role.split("/").at(-1));

  const lambda = startLambda(synthesisedFunction(join(scratch, "cdk.out"), handler).folder, handler, {
    ...Environment.Variables,
    ...moto.env,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_SESSION_TOKEN: credentials.sessionToken,
    ...extraEnv,
  });
  const config = { ...moto.config, credentials };
  const sqs = new SQSClient({ ...config, useQueueUrlAsEndpoint: false });

  /** Does what an event source mapping does, once. Gives the bodies of the messages that failed. */
  async function deliver(QueueUrl: string, MaxNumberOfMessages: number, WaitTimeSeconds: number) {
    const receive = new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages,
      WaitTimeSeconds,
      MessageSystemAttributeNames: ["All"],
    });
    const { Messages = [] } = await sqs.send(receive);
    if (Messages.length === 0) return [];
    const eventSourceARN = `arn:aws:sqs:us-east-1:${MOTO_ACCOUNT}:${QueueUrl.split("/").at(-1)}`;
    const Records = Messages.map(({ MessageId, ReceiptHandle, Body, Attributes }) => ({
      messageId: MessageId,
      receiptHandle: ReceiptHandle,
      body: Body,
      attributes: Attributes,
      eventSourceARN,
    }));
    const { batchItemFailures } = await lambda.invoke({ Records });
    const hasFailed = ({ MessageId }) => batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === MessageId);
    for (const { ReceiptHandle } of Messages.filter((message) => !hasFailed(message))) {
      await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    }
    return Messages.filter(hasFailed).map(({ Body }) => Body);
  }

  async function waiting(QueueUrl: string) {
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["All"] }));
    return {
      ready: Number(Attributes.ApproximateNumberOfMessages),
      delayed: Number(Attributes.ApproximateNumberOfMessagesDelayed),
    };
  }

  return Object.assign(lambda, {
    variables,
    role: Role,
    log: () => lambda.output.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : [])),
    /** Delivers messages until none waits but `leaving` delayed ones. Gives the bodies of those that failed. */
    async drain(leaving = 0) {
      const failed = [];
      // A message whose delay ends during a count can be missed by it, so two in a row must agree.
      for (let quiet = 0, end = Date.now() + 120_000; quiet < 2; ) {
        if (Date.now() > end) throw new Error(`the queues do not empty:\n${lambda.output}`);
        const counts = await Promise.all(queues.map(waiting));
        const next = counts.findIndex(({ ready }) => ready > 0);
        const delayed = counts.reduce((sum, count) => sum + count.delayed, 0);
        quiet = next < 0 && delayed <= leaving ? quiet + 1 : 0;
        if (next < 0) await sleep(250);
        else failed.push(...(await deliver(queues[next], next === 0 ? 10 : 1, 1)));
      }
      return failed;
    },
    async stored(Key: string, as = config) {
      const Bucket = variables.DRIFTWALL_STATE.slice("s3://".length);
      const { Body, ContentType } = await new S3Client(as).send(new GetObjectCommand({ Bucket, Key }));
      return { text: await Body.transformToString(), ContentType };
    },
  });
}
