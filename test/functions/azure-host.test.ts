import { expect, it } from "vitest";
import host from "../../functions/azure/host.json" with { type: "json" };

// The host takes a batch when the messages in hand fall to the threshold.
it("takes more tasks beside a slow one, and at most the four that an instance has memory for", () => {
  const { batchSize, newBatchThreshold } = host.extensions.queues;
  expect(newBatchThreshold).toBeGreaterThanOrEqual(1);
  expect(batchSize + newBatchThreshold).toBeLessThanOrEqual(4);
});
