// A database's port, which the CDK writes into rules as an attribute.
import { defaultPort } from "../../model/database-ports.ts";
import { property } from "./evaluate.ts";
import type { StackResource } from "./stack.ts";
import { NONE, text, textOf, type Value } from "./values.ts";

/** Each type's engine, where it has no `Engine`. */
const DATABASES = new Map<string | undefined, string | undefined>([
  ["AWS::RDS::DBInstance", undefined],
  ["AWS::RDS::DBCluster", undefined],
  ["AWS::DocDB::DBCluster", "docdb"],
  ["AWS::Neptune::DBCluster", "neptune"],
  ["AWS::Redshift::Cluster", "redshift"],
  ["AWS::ElastiCache::CacheCluster", undefined],
  ["AWS::ElastiCache::ReplicationGroup", "redis"],
  ["AWS::MemoryDB::Cluster", "redis"],
]);

/** With any of these, a database takes its port from another. */
const INHERITS = [
  "DBClusterIdentifier",
  "DBSnapshotIdentifier",
  "SnapshotIdentifier",
  "SourceDBInstanceIdentifier",
  "SourceDBClusterIdentifier",
];

/** `none` where the attribute is no port, or the template does not decide it. */
export function endpointPort({ type, properties }: StackResource, attribute: string): Value {
  if (!DATABASES.has(type) || !/^(\w*Endpoint\.)?Port$/i.test(attribute)) return NONE;
  const isInstance = type === "AWS::RDS::DBInstance";
  const cluster = isInstance ? property(properties, "DBClusterIdentifier") : NONE;
  if (cluster.kind === "attribute" && cluster.resource.type !== type) return endpointPort(cluster.resource, attribute);
  const written = property(properties, type === "AWS::Neptune::DBCluster" ? "DBPort" : "Port");
  if (written.kind !== "none") return written;
  // On a cluster, `DBClusterIdentifier` is its own name.
  if (INHERITS.slice(isInstance ? 0 : 1).some((name) => property(properties, name).kind !== "none")) return NONE;
  const engine = textOf(property(properties, "Engine")) ?? DATABASES.get(type);
  // CloudFormation has given such a cluster 3306 as well as 5432.
  const port = engine === "aurora-postgresql" ? undefined : defaultPort(engine);
  return port === undefined ? NONE : text(String(port));
}
