const PORTS = new Map([
  ["aurora", 3306],
  ["aurora-mysql", 3306],
  ["aurora-postgresql", 5432],
  ["db2", 50000],
  ["docdb", 27017],
  ["mariadb", 3306],
  ["memcached", 11211],
  ["mysql", 3306],
  ["neptune", 8182],
  ["oracle", 1521],
  ["postgres", 5432],
  ["redis", 6379],
  ["redshift", 5439],
  ["sqlserver", 1433],
  ["valkey", 6379],
]);

/** The port on which AWS runs an engine, such as `sqlserver-ex`, when it is given none. */
export function defaultPort(engine = ""): number | undefined {
  const name = engine.toLowerCase();
  return PORTS.get(name) ?? PORTS.get(name.replace(/-.*/, ""));
}
