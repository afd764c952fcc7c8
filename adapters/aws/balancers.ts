import {
  type ElasticLoadBalancingClient as ClassicClient,
  DescribeLoadBalancersCommand as DescribeClassicBalancersCommand,
  DescribeTagsCommand as DescribeClassicTagsCommand,
} from "@aws-sdk/client-elastic-load-balancing";
import {
  type ElasticLoadBalancingV2Client as Client,
  DescribeListenersCommand,
  DescribeLoadBalancersCommand,
  DescribeRulesCommand,
  DescribeTagsCommand,
  DescribeTargetGroupAttributesCommand,
  DescribeTargetGroupsCommand,
  DescribeTargetHealthCommand,
  type LoadBalancer,
} from "@aws-sdk/client-elastic-load-balancing-v2";
import { ABSENT, type Call, itemFile, type ScopeReader } from "../scope-reader.ts";
import { listAll, saveAll } from "./clients.ts";
import { isGone } from "./errors.ts";

const PageSize = 400;
const IDS_PER_TAG_CALL = 20;
const DESCRIBE = "elasticloadbalancing:Describe";

export async function readBalancers(reader: ScopeReader, elb: Client): Promise<void> {
  const [balancers, groups] = await Promise.all([
    saveAll(reader, "load-balancers", `${DESCRIBE}LoadBalancers`, "LoadBalancers", (Marker, options) =>
      elb.send(new DescribeLoadBalancersCommand({ PageSize, Marker }), options),
    ),
    saveAll(reader, "target-groups", `${DESCRIBE}TargetGroups`, "TargetGroups", (Marker, options) =>
      elb.send(new DescribeTargetGroupsCommand({ PageSize, Marker }), options),
    ),
  ]);
  const balancerArns = balancers.flatMap(({ LoadBalancerArn }) => LoadBalancerArn ?? []);
  const groupArns = groups.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []);
  await Promise.all([
    ...balancers.map((balancer) => readListeners(reader, elb, balancer)),
    ...groupArns.flatMap((arn) => [readAttributes(reader, elb, arn), readHealth(reader, elb, arn)]),
    saveTags(reader, "tag-descriptions", [...batches(balancerArns), ...batches(groupArns)], (call, ResourceArns) =>
      listAll(reader, call, "TagDescriptions", (_, options) =>
        elb.send(new DescribeTagsCommand({ ResourceArns }), options),
      ),
    ),
  ]);
}

export async function readClassicBalancers(reader: ScopeReader, elb: ClassicClient): Promise<void> {
  const balancers = await saveAll(
    reader,
    "classic-load-balancers",
    `${DESCRIBE}LoadBalancers`,
    "LoadBalancerDescriptions",
    (Marker, options) => elb.send(new DescribeClassicBalancersCommand({ PageSize, Marker }), options),
  );
  const names = balancers.flatMap(({ LoadBalancerName }) => LoadBalancerName ?? []);
  await saveTags(reader, "classic-tag-descriptions", batches(names), (call, LoadBalancerNames) =>
    listAll(reader, call, "TagDescriptions", (_, options) =>
      elb.send(new DescribeClassicTagsCommand({ LoadBalancerNames }), options),
    ),
  );
}

async function readListeners(reader: ScopeReader, elb: Client, { LoadBalancerArn, Type }: LoadBalancer): Promise<void> {
  if (!LoadBalancerArn) return;
  const Listeners = await listAll(reader, describeCall(LoadBalancerArn, "Listeners"), "Listeners", (Marker, options) =>
    elb.send(new DescribeListenersCommand({ LoadBalancerArn, PageSize, Marker }), options),
  );
  if (!Listeners) return;
  reader.save(replyFile("listeners", LoadBalancerArn), { LoadBalancerArn, Listeners });
  if (Type !== "application") return;
  await Promise.all(Listeners.flatMap(({ ListenerArn }) => (ListenerArn ? readRules(reader, elb, ListenerArn) : [])));
}

async function readRules(reader: ScopeReader, elb: Client, ListenerArn: string): Promise<void> {
  const Rules = await listAll(reader, describeCall(ListenerArn, "Rules"), "Rules", (Marker, options) =>
    elb.send(new DescribeRulesCommand({ ListenerArn, PageSize, Marker }), options),
  );
  if (Rules) reader.save(replyFile("listener-rules", ListenerArn), { ListenerArn, Rules });
}

async function readAttributes(reader: ScopeReader, elb: Client, TargetGroupArn: string): Promise<void> {
  const Attributes = await listAll(
    reader,
    describeCall(TargetGroupArn, "TargetGroupAttributes"),
    "Attributes",
    (_, options) => elb.send(new DescribeTargetGroupAttributesCommand({ TargetGroupArn }), options),
  );
  if (Attributes) reader.save(replyFile("target-group-attributes", TargetGroupArn), { TargetGroupArn, Attributes });
}

async function readHealth(reader: ScopeReader, elb: Client, TargetGroupArn: string): Promise<void> {
  const call = describeCall(TargetGroupArn, "TargetHealth");
  const TargetHealthDescriptions = await listAll(reader, call, "TargetHealthDescriptions", (_, options) =>
    elb.send(new DescribeTargetHealthCommand({ TargetGroupArn }), options),
  );
  if (!TargetHealthDescriptions) return;
  reader.save(replyFile("target-health", TargetGroupArn), { TargetGroupArn, TargetHealthDescriptions });
}

async function saveTags(
  reader: ScopeReader,
  file: string,
  idBatches: string[][],
  describe: (call: Call, ids: string[]) => Promise<object[] | typeof ABSENT | undefined>,
): Promise<void> {
  async function readEach(parts: string[][]): Promise<object[] | undefined> {
    const results = await Promise.all(parts.map(readBatch));
    return results.every((result) => result !== undefined) ? results.flat() : undefined;
  }
  async function readBatch(ids: string[]): Promise<object[] | undefined> {
    const tags = await describe({ permission: `${DESCRIBE}Tags`, absent: isGone }, ids);
    if (tags !== ABSENT) return tags;
    // One resource that was just deleted fails its whole batch.
    return ids.length === 1 ? [] : readEach(ids.map((id) => [id]));
  }
  if (idBatches.length === 0) return;
  const TagDescriptions = await readEach(idBatches);
  if (TagDescriptions) reader.save(file, { TagDescriptions });
}

function batches(ids: string[]): string[][] {
  return Array.from({ length: Math.ceil(ids.length / IDS_PER_TAG_CALL) }, (_, index) =>
    ids.slice(index * IDS_PER_TAG_CALL, (index + 1) * IDS_PER_TAG_CALL),
  );
}

function describeCall(arn: string, action: string): Call {
  return { permission: DESCRIBE + action, item: nameFromArn(arn), absent: isGone };
}

function replyFile(kind: string, arn: string): string {
  return itemFile(kind, nameFromArn(arn), arn);
}

/** ARNs end in `targetgroup/NAME/ID`, `loadbalancer/TYPE/NAME/ID` or `listener/TYPE/NAME/ID/ID`. */
function nameFromArn(arn: string): string {
  return arn.split("/")[arn.includes(":targetgroup/") ? 1 : 2] ?? arn;
}
