import { DeliveryError, type JsonDestination } from "../shared/alerts/destination.ts";
import { lazy } from "../shared/util/cache.ts";
import { messageOf } from "../shared/util/errors.ts";
import { awsClient } from "./aws/clients.ts";
import type { RetryPolicy } from "./http.ts";

/** SNS takes a subject of fewer than 100 characters, on one line. */
function subjectOf(title: string): string {
  return title.replace(/[^ -~]/g, "?").slice(0, 99);
}

/** Publishes with the AWS SDK's usual credentials, in the topic's own region. */
export function snsTopic(arn: string, { requestMs }: RetryPolicy): JsonDestination {
  const connect = lazy(async () => {
    const { PublishCommand, SNSClient } = await import("@aws-sdk/client-sns");
    const client = awsClient(SNSClient, arn.split(":")[3] ?? "", undefined, {
      maxAttempts: 5,
      requestHandler: { connectionTimeout: requestMs, socketTimeout: requestMs },
    });
    return { client, PublishCommand };
  });
  return {
    async send(message) {
      const { client, PublishCommand } = await connect();
      const command = new PublishCommand({
        TopicArn: arn,
        Subject: subjectOf(message.title),
        Message: JSON.stringify(message),
        // For the filter policies of subscriptions.
        MessageAttributes: {
          severity: { DataType: "String", StringValue: message.severity },
          status: { DataType: "String", StringValue: message.status },
        },
      });
      await client.send(command).catch((error: unknown) => {
        throw new DeliveryError(`could not publish to SNS: ${messageOf(error)}`);
      });
    },
  };
}
