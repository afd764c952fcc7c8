import { MAY_CHANGE, type Unsimulated } from "../../model/apply.ts";
import type { StackDeployment } from "./deployment.ts";
import { placeOf } from "./node.ts";

const PATH_TYPES =
  /^AWS::(EC2::(Route|Subnet|NetworkInterface|VPC|VPN|NatGateway|EIP|Instance$|\w*InternetGateway|TransitGateway|LaunchTemplate)|ElasticLoadBalancing|AutoScaling::AutoScalingGroup|RDS::DB(Instance|Cluster)$|ECS::Service)/;

/** The resources, other than firewalls and their rules, that bear on who reaches whom. */
export function findUnsimulated(deployment: StackDeployment): Unsimulated[] {
  return deployment.resources().flatMap(({ id, type: kind = "", node }) => {
    if (!PATH_TYPES.test(kind)) return [];
    const { file, line } = placeOf(node);
    return { id, kind, file, line, reason: MAY_CHANGE, written: () => JSON.stringify(node.value) };
  });
}
