import type { TokenCredential } from "@azure/identity";
import { QueueServiceClient } from "@azure/storage-queue";
import pLimit from "p-limit";
import type { Queue } from "../../shared/fanout/io.ts";
import { isUrgent, type Task } from "../../shared/fanout/tasks.ts";
import { messageOf } from "../../shared/util/errors.ts";

/** The Bicep template creates these queues, and a poison queue for each. */
export const QUEUES = { routine: "tasks", urgent: "urgent-tasks" } as const;

const SENDS_AT_ONCE = 16;
const TIMEOUT_MS = 60_000;

export function storageQueue(serviceUrl: string, credential: TokenCredential): Queue {
  const service = new QueueServiceClient(serviceUrl, credential, { retryOptions: { retryDelayInMs: 500 } });

  async function send(task: Task, visibilityTimeout: number): Promise<void> {
    const name = isUrgent(task) ? QUEUES.urgent : QUEUES.routine;
    // The queue trigger expects base64.
    const text = Buffer.from(JSON.stringify(task)).toString("base64");
    try {
      const abortSignal = AbortSignal.timeout(TIMEOUT_MS);
      await service.getQueueClient(name).sendMessage(text, { visibilityTimeout, abortSignal });
    } catch (error) {
      throw new Error(`could not add a task to the queue ${name}: ${messageOf(error)}`);
    }
  }

  return {
    async send(tasks, delaySeconds) {
      await pLimit(SENDS_AT_ONCE).map(tasks, (task) => send(task, Math.ceil(delaySeconds)));
    },
  };
}
