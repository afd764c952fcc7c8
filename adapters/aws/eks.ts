import { DescribeClusterCommand, type EKSClient, ListClustersCommand } from "@aws-sdk/client-eks";
import { ABSENT, type ScopeReader } from "../scope-reader.ts";
import { listAll } from "./clients.ts";
import { isGone } from "./errors.ts";

export async function readClusters(reader: ScopeReader, eks: EKSClient): Promise<void> {
  const names = await listAll(reader, { permission: "eks:ListClusters" }, "clusters", (nextToken, options) =>
    eks.send(new ListClustersCommand({ maxResults: 100, nextToken }), options),
  );
  if (!names) return;
  const clusters = await Promise.all(names.map((name) => readCluster(reader, eks, name)));
  if (clusters.includes(undefined)) return;
  reader.save("eks-clusters", { clusters: clusters.filter((cluster) => cluster !== ABSENT) });
}

/** Keeps the cluster's API access settings, and leaves out its certificate and identity settings. */
function readCluster(reader: ScopeReader, eks: EKSClient, name: string): Promise<object | typeof ABSENT | undefined> {
  return reader.get({ permission: "eks:DescribeCluster", item: name, absent: isGone }, async (abortSignal) => {
    const { cluster } = await eks.send(new DescribeClusterCommand({ name }), { abortSignal });
    if (cluster?.name !== name) throw new Error("The reply is not about this cluster.");
    const { arn, status, tags, resourcesVpcConfig } = cluster;
    return { name, arn, status, tags, resourcesVpcConfig };
  });
}
