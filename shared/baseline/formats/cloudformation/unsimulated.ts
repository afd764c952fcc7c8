import { MAY_CHANGE, type Unsimulated } from "../../model/apply.ts";
import type { StackDeployment } from "./deployment.ts";
import { placeOf } from "./node.ts";
import { holdsAllowlist } from "./unread.ts";

const PATH_TYPES =
  /^AWS::(EC2::(Route|Subnet|NetworkInterface|VPC|VPN|NatGateway|EIP|Instance$|\w*InternetGateway|TransitGateway|LaunchTemplate)|ElasticLoadBalancing|AutoScaling::AutoScalingGroup|RDS::DB(Instance|Cluster)$|ECS::Service)/;

/** The resources, other than the firewalls and rules that are read, that bear on who reaches whom. */
export function findUnsimulated(deployment: StackDeployment): Unsimulated[] {
  return deployment.resources().flatMap((resource) => {
    const { id, type: kind = "", node } = resource;
    if (!PATH_TYPES.test(kind) && !holdsAllowlist(resource)) return [];
    const { file, line } = placeOf(node);
    return { id, kind, file, line, reason: MAY_CHANGE, written: () => JSON.stringify(node.value) };
  });
}
