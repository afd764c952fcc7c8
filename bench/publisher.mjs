// Hands one task to the built Lambda handler, at the given time.
import { mock } from "node:test";

// The handler logs why a task failed, and only stderr is shown.
process.stdout.write = process.stderr.write.bind(process.stderr);
const [, , time, body] = process.argv;
mock.timers.enable({ apis: ["Date"], now: Date.parse(time) });
const { handler } = await import("../dist/functions/aws/tasks.mjs");
const message = {
  messageId: "1",
  receiptHandle: "1",
  body,
  eventSourceARN: "arn:aws:sqs:us-east-1:111111111111:URGENT",
  attributes: { ApproximateReceiveCount: 1 },
};
const { batchItemFailures } = await handler({ Records: [message] });
if (batchItemFailures.length > 0) throw new Error("the task failed");
