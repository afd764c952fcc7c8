import { EC2Client } from "@aws-sdk/client-ec2";
import { EKSClient } from "@aws-sdk/client-eks";
import { ElasticLoadBalancingClient } from "@aws-sdk/client-elastic-load-balancing";
import { ElasticLoadBalancingV2Client } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { Snapshot } from "../../shared/snapshot/snapshot.ts";
import type { CollectOptions } from "../collect.ts";
import { ScopeReader } from "../scope-reader.ts";
import { ELB_PACE, readBalancers, readClassicBalancers } from "./balancers.ts";
import { awsClient } from "./clients.ts";
import { readEc2 } from "./ec2.ts";
import { readClusters } from "./eks.ts";
import { deniedRegionHint, diagnoseAws, isDenial } from "./errors.ts";
import { probeRegion } from "./probe.ts";

/** Reads one region with credentials for `account`. */
export async function collectRegion(
  account: string,
  region: string,
  options: CollectOptions = {},
  partition = "aws",
): Promise<Snapshot> {
  const reader = new ScopeReader(
    (error, permission) => diagnoseAws(error, permission, region),
    options.retry,
    ELB_PACE,
  );
  const ec2 = awsClient(EC2Client, region, options.awsCredentials);
  const elbv2 = awsClient(ElasticLoadBalancingV2Client, region, options.awsCredentials);
  const elb = awsClient(ElasticLoadBalancingClient, region, options.awsCredentials);
  const eks = awsClient(EKSClient, region, options.awsCredentials);
  if (options.probe) {
    await probeRegion(reader, { ec2, elbv2, eks }, `arn:${partition}:elasticloadbalancing:${region}:${account}`);
  } else {
    await Promise.all([
      readEc2(reader, ec2, account),
      readBalancers(reader, elbv2),
      readClassicBalancers(reader, elb),
      readClusters(reader, eks),
    ]);
  }
  for (const client of [ec2, elbv2, elb, eks]) client.destroy();

  const snapshot = reader.snapshot(`aws:${account}:${region}`, options.probe);
  const allDenied = !reader.anySucceeded && snapshot.errors.every(({ code }) => isDenial(code));
  if (!allDenied) return snapshot;
  return { ...snapshot, errors: snapshot.errors.map((error) => ({ ...error, hint: deniedRegionHint(region) })) };
}
