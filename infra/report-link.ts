import { CfnMapping, Stack, Token } from "aws-cdk-lib";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import { AWS_PARTITIONS, partitionOf } from "../shared/model/partitions.ts";

/** A stack that names no region learns its partition only at deployment. */
function consoleHost(scope: Construct): string {
  const { region, partition } = Stack.of(scope);
  if (!Token.isUnresolved(region)) return partitionOf(region).consoleHost;
  const mapping = Object.fromEntries(AWS_PARTITIONS.map(({ name, consoleHost: host }) => [name, { host }]));
  return new CfnMapping(scope, "Consoles", { mapping }).findInMap(partition, "host");
}

/** The report's page in the S3 console, which signs the reader in. */
export function reportLink(scope: Construct, { bucketName }: IBucket): string {
  return `https://${consoleHost(scope)}/s3/object/${bucketName}?region=${Stack.of(scope).region}&prefix=report.html`;
}
