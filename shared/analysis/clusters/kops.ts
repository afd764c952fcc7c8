// The clusters that kops builds.

import type { Profile, Role, RoleFlow } from "../../baseline/model/profile.ts";
import { parsePorts, type Service, TCP } from "../../packets/service.ts";

function tcp(ports: string): Service {
  return { protocol: TCP, ports: parsePorts(ports) };
}

function requires(name: string, from: string, to: readonly string[], ports: string): RoleFlow {
  return { kind: "require", name, from: [from], to, services: [tcp(ports)] };
}

function etcdIsClosed(ports: string): RoleFlow {
  return { kind: "forbid", name: "etcd", from: ["nodes"], to: ["control-plane"], services: [tcp(ports)] };
}

const REQUIRED = [
  requires("the Kubernetes API", "nodes", ["control-plane"], "443"),
  requires("kops-controller", "nodes", ["control-plane"], "3988"),
  requires("kubelet", "control-plane", ["nodes"], "10250"),
];

/** `securityGroupOverride` replaces a role's group with an untagged one. Then only the hosts' tags show the role. */
function awsRole(group: string, ...roleTags: string[]): Role {
  return {
    groups: [{ name: [`${group}.*`] }],
    interfaces: roleTags.map((role) => ({ tags: { [`k8s.io/role/${role}`]: ["*"] } })),
  };
}

export const KOPS_AWS: Profile = {
  clusterTags: ["KubernetesCluster", "kubernetes.io/cluster/*"],
  roles: {
    "control-plane": awsRole("masters", "control-plane", "master"),
    nodes: awsRole("nodes", "node"),
    bastion: awsRole("bastion", "bastion"),
    "api-balancer": awsRole("api-elb"),
  },
  flows: [
    { ...etcdIsClosed("2380-2381, 4001-4002"), openedBy: { name: "Amazon VPC networking", severity: "low" } },
    ...REQUIRED,
    requires("SSH", "bastion", ["control-plane", "nodes"], "22"),
  ],
  sensitivePorts: [{ name: "the Kubernetes API", ...tcp("443, 8443"), roles: ["control-plane", "api-balancer"] }],
  natRules: [],
};

export const KOPS_AZURE: Profile = {
  clusterTags: ["KubernetesCluster"],
  roles: { "control-plane": { asgs: ["control-plane.*"] }, nodes: { asgs: ["nodes.*"] } },
  // On Azure kops leaves 4002 open. The flows apply only to an NSG that has kops's rules between the roles.
  flows: [etcdIsClosed("2380-2381, 4001"), ...REQUIRED].map((flow) => ({
    ...flow,
    ifRule: ["AllowNodesToControlPlane", "DenyNodesToEtcd*", "DenyAllToControlPlane"],
  })),
  sensitivePorts: [{ name: "the Kubernetes API", ...tcp("443"), roles: ["control-plane"] }],
  natRules: ["AllowNodesToKubernetesAPI", "AllowNodesToKopsController"],
};
