// A database's port, where its resource does not set one.
import { defaultPort } from "../../model/database-ports.ts";
import type { Settings } from "../../resources/deployment.ts";
import { number, type Value } from "../../values/value.ts";

/** Each type's engine, where it has no `engine`. */
const DATABASES = new Map([
  ["aws_db_instance", undefined],
  ["aws_rds_cluster", undefined],
  ["aws_docdb_cluster", "docdb"],
  ["aws_neptune_cluster", "neptune"],
  ["aws_redshift_cluster", "redshift"],
  ["aws_elasticache_cluster", undefined],
  ["aws_elasticache_replication_group", "redis"],
  ["aws_memorydb_cluster", "redis"],
]);

/** With any of these, a database takes its port from another. */
const INHERITS = [
  "snapshot_identifier",
  "replicate_source_db",
  "replication_source_identifier",
  "restore_to_point_in_time",
  "global_replication_group_id",
];

export function databasePort(type: string, settings: Settings): Value | undefined {
  if (!DATABASES.has(type) || ["port", ...INHERITS].some((name) => settings.has(name))) return undefined;
  const engine = settings.get("engine");
  const name = engine.kind === "string" ? engine.value : undefined;
  const port = defaultPort(engine.kind === "null" ? DATABASES.get(type) : name);
  return port === undefined ? undefined : number(port);
}
