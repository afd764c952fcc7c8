import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { SqsQueue } from "../../../adapters/aws/queue.ts";
import { readAwsSecret } from "../../../adapters/aws/secrets.ts";
import { snsTopic } from "../../../adapters/sns.ts";

async function answerWith(body: string) {
  const server = createServer((_, response) => response.setHeader("x-amzn-requestid", "1").end(body));
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv("AWS_ENDPOINT_URL", `http://127.0.0.1:${server.address().port}`).stubEnv("AWS_REGION", "us-east-1");
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
}

const queue = () => new SqsQueue({ urgent: "urgent", rounds: "rounds" });
const topic = () => snsTopic("arn:aws:sns:us-east-1:111111111111:alerts", { requestMs: 5000 });

describe.each(["", "{}", "<html>Sign in</html>", '{"message":"ok"}'])("a 200 with the body %j", (body) => {
  it.each([
    ["GetSecretValue", () => readAwsSecret("slack")],
    ["SendMessageBatch", () => queue().send([{ kind: "gather" }], 0)],
    ["Publish", () => topic().send({ title: "Open", severity: "high", status: "new" })],
  ])("is no reply to %s", async (operation, call) => {
    await answerWith(body);
    await expect(call()).rejects.toThrow(`not AWS's reply to ${operation}`);
  });
});

it("takes a secret's name for no secret", async () => {
  await answerWith('{"Name":"slack"}');
  await expect(readAwsSecret("slack")).rejects.toThrow("holds no secret");
});

it("takes an empty reply, but no web page, for a changed visibility", async () => {
  await answerWith("");
  await expect(queue().retryIn("urgent", "handle", 1)).resolves.toBeUndefined();
  await answerWith("<html>Sign in</html>");
  await expect(queue().retryIn("urgent", "handle", 1)).rejects.toThrow("not AWS's reply");
});
