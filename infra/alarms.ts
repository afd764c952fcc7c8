// Silence must mean safe, so each way in which the deployment can fall silent has an alarm.
import { Duration, Stack } from "aws-cdk-lib";
import {
  Alarm,
  ComparisonOperator,
  type IMetric,
  MathExpression,
  Metric,
  TreatMissingData,
} from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { type ITopic, Topic } from "aws-cdk-lib/aws-sns";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";

interface AlarmProps {
  readonly deployment: string;
  readonly interval: Duration;
  readonly scanner: IFunction;
  readonly deadLetters: IQueue;
}

export function createAlarms(scope: Construct, { deployment, interval, scanner, deadLetters }: AlarmProps): ITopic {
  const topic = new Topic(scope, "Alarms", { enforceSSL: true });
  // The policy that demands TLS replaces the default one, by which CloudWatch could publish.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
      actions: ["sns:Publish"],
      resources: [topic.topicArn],
      conditions: { StringEquals: { "aws:SourceAccount": Stack.of(scope).account } },
    }),
  );
  const ownMetric = (metricName: string, period: Duration): Metric =>
    new Metric({
      namespace: "driftwall",
      metricName,
      dimensionsMap: { Deployment: deployment },
      statistic: "Sum",
      period,
    });
  const alarm = (id: string, metric: IMetric, alarmDescription: string, isHeartbeat = false): void => {
    new Alarm(scope, id, {
      metric,
      alarmDescription,
      threshold: 1,
      evaluationPeriods: isHeartbeat ? 2 : 1,
      comparisonOperator: isHeartbeat
        ? ComparisonOperator.LESS_THAN_THRESHOLD
        : ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
      treatMissingData: isHeartbeat ? TreatMissingData.BREACHING : TreatMissingData.NOT_BREACHING,
    }).addAlarmAction(new SnsAction(topic));
  };

  // The period is one round, so that an error in every round keeps the alarm raised and does not raise it anew.
  const errors = new MathExpression({
    expression: "FILL(logged, 0) + FILL(crashes, 0)",
    usingMetrics: { logged: ownMetric("Errors", interval), crashes: scanner.metricErrors() },
    label: "Errors",
    period: interval,
  });
  alarm("ErrorsAlarm", errors, "A step failed, or an alert could not be delivered. Its log has the cause.");
  alarm(
    "DeadLettersAlarm",
    deadLetters.metricApproximateNumberOfMessagesVisible({ period: Duration.minutes(5) }),
    "Tasks or change events failed again and again, and lie in its dead-letter queue.",
  );
  // Where data is missing, CloudWatch evaluates older data, and would raise the alarm some intervals late.
  const rounds = new MathExpression({
    expression: "FILL(rounds, 0)",
    usingMetrics: { rounds: ownMetric("RoundsCompleted", interval) },
    label: "Scans",
    period: interval,
  });
  alarm(
    "NoScanAlarm",
    rounds,
    "No scan has finished in two intervals, so silence does not mean safe. A new deployment may say this once.",
    true,
  );
  return topic;
}
