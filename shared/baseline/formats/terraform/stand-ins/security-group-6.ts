// terraform-aws-modules/security-group, version 6, which takes maps of rules with one source each.

import {
  attributeOf,
  block,
  defaulting,
  groupName,
  parsePorts,
  resource,
  type Series,
  type StandIn,
  singleSourceRules,
  words,
} from "./stand-in.ts";

/** The presets with one rule of their own name. */
const SINGLE_RULE = `
  grafana:3000 http-80:80 http-8080:8080 https-443:443 https-8443:8443 ipsec-500:500/udp ipsec-4500:4500/udp jmx:1099
  kibana:5601 ldap:389 ldaps:636 logstash:5044 memcached:11211 minio:9000 mysql:3306 nfs:2049 ntp:123/udp oracle:1521
  postgresql:5432 promtail:9080 redis:6379 redshift:5439 saltstack:4505-4506 solr:8983-8987 squid:3128 ssh:22 vault:8200`;

/** In a rule's name, `*` stands for the preset's. */
const PRESETS = new Map<string, string>([
  ...words(SINGLE_RULE).map((rule) => [rule.replace(/:.*/, ""), rule] as const),
  ...Object.entries({
    activemq: "*-amqp:5671 *-mqtt:8883 *-stomp:61614 *-openwire:61617 *-websocket:61619",
    alertmanager: "*:9093 *-cluster:9094",
    "carbon-relay": `carbon-line-in-tcp:2003 carbon-line-in-udp:2003/udp carbon-serializer-tcp:2013
      carbon-serializer-udp:2013/udp carbon-admin:2004 carbon-gui:8081`,
    cassandra: "*-clients:9042 *-thrift-clients:9160 *-jmx:7199 *-gossip:7000 *-gossip-tls:7001",
    consul: `*-server:8300 *-grpc:8502 *-grpc-tls:8503 *-webui-http:8500 *-webui-https:8501 *-dns-tcp:8600
      *-dns-udp:8600/udp *-serf-lan-tcp:8301 *-serf-lan-udp:8301/udp *-serf-wan-tcp:8302 *-serf-wan-udp:8302/udp`,
    "docker-swarm": "*-management:2377 *-node-tcp:7946 *-node-udp:7946/udp *-overlay:4789/udp",
    "dynamodb-dax": "dax-unencrypted:8111 dax-encrypted:9111",
    elasticsearch: "*-rest:9200 *-java:9300",
    etcd: "*-client:2379 *-peer:2380",
    "graphite-statsd": `graphite-webui:80 graphite-receiver-plaintext:2003 graphite-receiver-serializer:2004
      graphite-aggregator-plaintext:2023 graphite-aggregator-serializer:2024 graphite-gunicorn:8080 *-tcp:8125
      *-udp:8125/udp *-admin:8126`,
    kafka: `*-broker:9092 *-broker-tls:9094 *-broker-tls-public:9194 *-broker-sasl-scram:9096
      *-broker-sasl-scram-public:9196 *-broker-sasl-iam:9098 *-broker-sasl-iam-public:9198 *-jmx-exporter:11001
      *-node-exporter:11002`,
    loki: "*:3100 *-grpc:9095",
    mongodb: "*:27017 *-shard:27018 *-config-server:27019",
    mssql: "*-server:1433 *-browser:1434/udp *-analytics:2383 *-broker:4022",
    nomad: "*-http:4646 *-rpc:4647 *-serf-tcp:4648 *-serf-udp:4648/udp",
    openvpn: "*-udp:1194/udp *-tcp:943 *-https:443",
    prometheus: "*:9090 *-pushgateway:9091 *-node-exporter:9100",
    puppet: "*:8140 *db:8081",
    rabbitmq: "*-epmd:4369 *-amqp-tls:5671 *-amqp:5672 *-management-tls:15671 *-management:15672 *-internode:25672",
    rdp: "*-tcp:3389 *-udp:3389/udp",
    splunk: "*-web:8000 *-hec:8088 *-splunkd:8089 *-indexer:9997",
    storm: "*-nimbus:6627 *-ui:8080 *-supervisor:6700-6703",
    wazuh: `*-agent-connection-tcp:1514 *-agent-connection-udp:1514/udp *-agent-enrollment:1515
      *-agent-cluster-daemon:1516 *-syslog-collector-tcp:514 *-syslog-collector-udp:514/udp *-restful-api:55000
      *-indexer-restful-api:9200 *-dashboard:443`,
    winrm: "*-http:5985 *-https:5986",
    zabbix: "*-server:10051 *-proxy:10051 *-agent:10050",
    zipkin: "*-admin:9990 *-admin-query:9901 *-admin-web:9991 *-query:9411 *-web:8080",
  }),
]);

const SOURCES = ["cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id"];
const OUTPUTS = ["id", "arn", "name", "vpc_id", "owner_id"];

const ROOT: StandIn = {
  variables: {
    ...defaulting("true", "create use_name_prefix"),
    ...defaulting("null", "vpc_id region"),
    ...defaulting("{}", "tags ingress_rules egress_rules"),
    name: '""',
  },
  // A declared group is compared whole, whether or not its rules are exclusive.
  ignored: (name) =>
    /^(description|revoke_rules_on_delete|timeouts|vpc_associations|enable_exclusive_rules|putin_khuylo)$/.test(name),
  accepts: (name, { kind }) => !(/^(in|e)gress_rules$/.test(name) && kind === "tuple"),
  blocks: () =>
    resource("aws_security_group", "this", {
      count: "var.create ? 1 : 0",
      ...groupName("var.name", "var.use_name_prefix"),
      region: "var.region",
      vpc_id: "var.vpc_id",
      tags: "var.tags",
    }) + singleSourceRules("", "var.create"),
  outputs: Object.fromEntries(OUTPUTS.map((name) => [name, attributeOf("aws_security_group.this", name)])),
};

/** A preset makes a rule for each of its ports and each source, and calls the root module as `security_group`. */
function preset(ports: string): StandIn {
  const rules = Object.entries(parsePorts(ports)).map(([name, { protocol, ...range }]) => [
    name,
    { ip_protocol: protocol, ...range },
  ]);
  const bySource = SOURCES.map(
    (kind) =>
      `[for name, rule in var.preset_ingress_rules : { for key, source in var.ingress_${kind} : "\${name}/\${key}" => merge(rule, { ${kind} = source }) }]`,
  );
  return {
    ...ROOT,
    variables: {
      ...ROOT.variables,
      ...Object.fromEntries(SOURCES.map((kind) => [`ingress_${kind}`, "{}"])),
      preset_ingress_rules: JSON.stringify(Object.fromEntries(rules)),
    },
    blocks: () =>
      block('module "security_group"', {
        ...Object.fromEntries(Object.keys(ROOT.variables).map((name) => [name, `var.${name}`])),
        ingress_rules: `merge(concat(${bySource.join(", ")}, [var.ingress_rules])...)`,
      }),
    children: { security_group: ROOT },
    outputs: Object.fromEntries(OUTPUTS.map((name) => [name, `module.security_group.${name}`])),
  };
}

export const SECURITY_GROUP_6: Series = {
  from: "6",
  before: "7",
  standIn(_, submodule) {
    if (!submodule) return ROOT;
    const name = submodule.replace(/^modules\//, "");
    const ports = PRESETS.get(name);
    return ports === undefined ? undefined : preset(ports.replaceAll("*", name));
  },
};
