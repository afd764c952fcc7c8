// What stacks attach their security groups and network ACLs to.

import { escapeGlob } from "../../../model/match.ts";
import { tryCidr } from "../../../packets/address.ts";
import { present } from "../../../util/collections.ts";
import {
  type AttachedFirewall,
  type Attachment,
  canBePaired,
  type Holder,
  type HolderKind,
  holderById,
  unlessFaulty,
} from "../../model/attachment.ts";
import { aclEntryIds } from "./acls.ts";
import { exists } from "./conditions.ts";
import type { StackDeployment } from "./deployment.ts";
import { property } from "./evaluate.ts";
import { groupEntryIds } from "./groups.ts";
import { byStackTags, environmentMatches, knownTags } from "./matches.ts";
import { type Node, placeOf } from "./node.ts";
import { type EntryIds, undeclaredGroup } from "./peers.ts";
import type { StackResource } from "./stack.ts";
import { alternatives, textOf, type Value } from "./values.ts";

interface HolderType {
  readonly kind: HolderKind;
  /** The properties that list its groups. */
  readonly groups: readonly string[];
  /** The property that gives its private address or range. */
  readonly address?: string;
  readonly name?: string;
}

const SUBNET: HolderType = { kind: "subnet", groups: [], address: "CidrBlock" };

const HOLDER_TYPES = new Map<string | undefined, HolderType>([
  [
    "AWS::EC2::Instance",
    { kind: "instance", groups: ["SecurityGroupIds", "SecurityGroups", "GroupSet"], address: "PrivateIpAddress" },
  ],
  ["AWS::EC2::NetworkInterface", { kind: "interface", groups: ["GroupSet"], address: "PrivateIpAddress" }],
  ["AWS::ElasticLoadBalancingV2::LoadBalancer", { kind: "balancer", groups: ["SecurityGroups"], name: "Name" }],
  [
    "AWS::ElasticLoadBalancing::LoadBalancer",
    { kind: "balancer", groups: ["SecurityGroups"], name: "LoadBalancerName" },
  ],
  ["AWS::RDS::DBInstance", { kind: "database", groups: ["VPCSecurityGroups"] }],
  ["AWS::RDS::DBCluster", { kind: "database", groups: ["VpcSecurityGroupIds"] }],
  ["AWS::DocDB::DBCluster", { kind: "database", groups: ["VpcSecurityGroupIds"] }],
  ["AWS::Neptune::DBCluster", { kind: "database", groups: ["VpcSecurityGroupIds"] }],
]);

/** A resource's properties and, for an instance, those of its first interface. */
function settingsOf({ properties }: StackResource): Node[] {
  const first = alternatives(property(properties, "NetworkInterfaces")).flatMap(({ value, dependsOn }) =>
    value.kind === "map" && !dependsOn && textOf(property(value.node, "DeviceIndex")) === "0" ? value.node : [],
  );
  return present([properties, ...first]);
}

function holderOf(resource: StackResource, type: HolderType): Holder {
  const read = (name: string | undefined): string | undefined =>
    name && present(settingsOf(resource).map((node) => textOf(property(node, name))?.trim()))[0];
  const basis = { kind: type.kind, declaredAs: `${resource.node.stack.label}/${resource.id}` };
  // A database's interfaces bear nothing of it.
  if (type.kind === "database") return { ...basis, matches: [{}] };
  const [address, name, tag] = [read(type.address), read(type.name), knownTags(resource).get("Name")];
  if (address && tryCidr(address)) return { ...basis, matches: [], address };
  if (name) return { ...basis, matches: [{ name: [escapeGlob(name)] }] };
  return { ...basis, matches: [...byStackTags(resource), ...(tag ? [{ tags: { Name: [escapeGlob(tag)] } }] : [])] };
}

function declaredFirewall(value: Value, entries: EntryIds): AttachedFirewall | undefined {
  const entry = value.kind === "attribute" ? entries.get(value.resource) : undefined;
  return entry && { entry, matches: [] };
}

type Ends = Pick<Attachment, "holder" | "firewalls" | "incomplete">;

function readGroups(resource: StackResource, type: HolderType, groups: EntryIds): Ends {
  const values = settingsOf(resource).flatMap((node) =>
    type.groups.flatMap((name) => alternatives(property(node, name))),
  );
  const all = values.map(({ value, dependsOn }) => {
    const foreign = undeclaredGroup(value)?.matches.slice(0, 1);
    return dependsOn ? undefined : (declaredFirewall(value, groups) ?? (foreign && { matches: foreign }));
  });
  return {
    holder: holderOf(resource, type),
    firewalls: present(all),
    incomplete: all.includes(undefined) || undefined,
  };
}

function readAssociation({ properties }: StackResource, acls: EntryIds): Ends | undefined {
  const [subnet, acl] = [property(properties, "SubnetId"), property(properties, "NetworkAclId")];
  const [subnetId, aclId] = [textOf(subnet), textOf(acl)];
  const firewall = aclId ? { matches: [{ id: [escapeGlob(aclId)] }] } : declaredFirewall(acl, acls);
  if (!firewall) return undefined;
  if (subnetId) return { holder: holderById("subnet", subnetId), firewalls: [firewall] };
  const isSubnet = subnet.kind === "attribute" && subnet.resource.type === "AWS::EC2::Subnet";
  return isSubnet ? { holder: holderOf(subnet.resource, SUBNET), firewalls: [firewall] } : undefined;
}

export function readStackAttachments(deployment: StackDeployment, source: string): Attachment[] {
  const groups = groupEntryIds(deployment, source);
  const acls = aclEntryIds(deployment, source);
  const read = (resource: StackResource): Attachment[] => {
    const { id, type: kind = "", node } = resource;
    const type = HOLDER_TYPES.get(kind);
    if ((!type && kind !== "AWS::EC2::SubnetNetworkAclAssociation") || exists(node) !== true) return [];
    const ends = type ? readGroups(resource, type, groups) : readAssociation(resource, acls);
    const { file, line } = placeOf(node);
    return ends
      ? [
          {
            resource: { id, kind, file, line },
            source,
            ...ends,
            within: environmentMatches(resource),
            update: "replace",
          },
        ]
      : [];
  };
  return deployment
    .resources()
    .flatMap((resource) => unlessFaulty(() => read(resource)))
    .filter(canBePaired);
}
