// The handler of the schedule and of the three queues.
import * as z from "zod";
import { readCloudTrailEvent } from "../../adapters/aws/cloudtrail.ts";
import { cloudWatchLine } from "../../adapters/aws/log.ts";
import { SqsQueue } from "../../adapters/aws/queue.ts";
import { readAwsSecret } from "../../adapters/aws/secrets.ts";
import type { CollectOptions } from "../../adapters/collect.ts";
import { openStateStore } from "../../adapters/state/open.ts";
import type { ChangeEvent } from "../../shared/alerts/alert.ts";
import type { FanOut } from "../../shared/fanout/fan-out.ts";
import type { LogEntry } from "../../shared/fanout/io.ts";
import { parseTask } from "../../shared/fanout/tasks.ts";
import { groupBy, isRecord } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { createFanOut } from "../deployment.ts";

const RETRY_SECONDS = 30;

/** The environment variables that the CDK construct sets. */
const env = z
  .object({
    DRIFTWALL_DEPLOYMENT: z.string(),
    DRIFTWALL_STATE: z.string(),
    DRIFTWALL_URGENT_QUEUE: z.string(),
    DRIFTWALL_ROUND_QUEUE: z.string(),
    DRIFTWALL_EVENT_QUEUE: z.string(),
    AZURE_TENANT_ID: z.string().optional(),
    AZURE_CLIENT_ID: z.string().optional(),
  })
  .parse(process.env);

const messageSchema = z.object({
  messageId: z.string(),
  receiptHandle: z.string(),
  body: z.string(),
  eventSourceARN: z.string(),
  attributes: z.object({ ApproximateReceiveCount: z.coerce.number() }),
});

type Message = z.output<typeof messageSchema>;

interface LambdaContext {
  getRemainingTimeInMillis?(): number;
}

const queue = new SqsQueue({ urgent: env.DRIFTWALL_URGENT_QUEUE, rounds: env.DRIFTWALL_ROUND_QUEUE });
let opened: FanOut | undefined;

// Lambda's console would put a prefix on the line, and CloudWatch would then find no metrics in it.
function log(entry: LogEntry): void {
  process.stdout.write(cloudWatchLine(entry, env.DRIFTWALL_DEPLOYMENT, new Date()));
}

async function azureSignIn(): Promise<CollectOptions> {
  const { AZURE_TENANT_ID: tenantId, AZURE_CLIENT_ID: clientId } = env;
  if (!tenantId || !clientId) return {};
  const { federatedCredential } = await import("../../adapters/azure/federation.ts");
  return { azureCredential: federatedCredential({ tenantId, clientId }) };
}

async function openFanOut(): Promise<FanOut> {
  return createFanOut({
    env: process.env,
    state: await openStateStore(env.DRIFTWALL_STATE),
    baselineFile: new URL("baseline.json", import.meta.url),
    collect: await azureSignIn(),
    readSecret: readAwsSecret,
    queue,
    log,
  });
}

function queueOf({ eventSourceARN }: Message): string | undefined {
  const urls = [env.DRIFTWALL_URGENT_QUEUE, env.DRIFTWALL_ROUND_QUEUE, env.DRIFTWALL_EVENT_QUEUE];
  return urls.find((url) => url.endsWith(`/${eventSourceARN.split(":").at(-1)}`));
}

/** Returns `messages` if `work` fails. A message that keeps failing is dead-lettered, which raises the alarm. */
async function runOrRetry(messages: readonly Message[], work: () => Promise<void> | void): Promise<readonly Message[]> {
  try {
    await work();
    return [];
  } catch (error) {
    for (const message of messages) {
      const { messageId, receiptHandle, attributes } = message;
      const tries = attributes.ApproximateReceiveCount;
      log({ level: "warn", event: "task-failed", messageId, tries, message: messageOf(error) });
      // If this fails too, the message only comes later.
      await queue.retryIn(queueOf(message) ?? "", receiptHandle, RETRY_SECONDS * tries).catch(() => undefined);
    }
    return messages;
  }
}

async function noteEvents(fanOut: FanOut, messages: readonly Message[]): Promise<(readonly Message[])[]> {
  const parsed: { message: Message; change: ChangeEvent }[] = [];
  const unparsed = await Promise.all(
    messages.map((message) =>
      runOrRetry([message], () => {
        const change = readCloudTrailEvent(JSON.parse(message.body));
        if (change) parsed.push({ message, change });
      }),
    ),
  );
  const noted = [...groupBy(parsed, ({ change }) => change.scope).values()].map((same) =>
    runOrRetry(
      same.map(({ message }) => message),
      () => fanOut.noteChanges(same.map(({ change }) => change)),
    ),
  );
  return [...unparsed, ...(await Promise.all(noted))];
}

/** Any event that is not a batch of messages starts a round, so that a manual invocation scans at once. */
export async function handler(
  event: unknown,
  context?: LambdaContext,
): Promise<{ batchItemFailures: { itemIdentifier: string }[] }> {
  opened ??= await openFanOut();
  const fanOut = opened;
  const timeLeftMs = (): number | undefined => context?.getRemainingTimeInMillis?.();
  if (!isRecord(event) || !("Records" in event)) {
    await fanOut.run({ kind: "plan" }, timeLeftMs());
    return { batchItemFailures: [] };
  }
  const isEvent = (message: Message): boolean => queueOf(message) === env.DRIFTWALL_EVENT_QUEUE;
  const messages = groupBy(z.array(messageSchema).parse(event.Records), isEvent);
  const failed = await noteEvents(fanOut, messages.get(true) ?? []);
  for (const message of messages.get(false) ?? []) {
    failed.push(await runOrRetry([message], () => fanOut.run(parseTask(JSON.parse(message.body)), timeLeftMs())));
  }
  return { batchItemFailures: failed.flat().map(({ messageId }) => ({ itemIdentifier: messageId })) };
}
