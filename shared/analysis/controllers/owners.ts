// Which Kubernetes objects own a load balancer or a security group, by the tags that controllers write.
import type { Tags } from "../../model/resource.ts";
import { unique } from "../../util/collections.ts";

/** The tags that hold `namespace/name`. Azure's are on the public IP, and list with commas the Services that share it. */
const OWNER_TAGS = {
  Service: [
    "service.k8s.aws/stack",
    "service.eks.amazonaws.com/stack",
    "kubernetes.io/service-name",
    "k8s-azure-service",
    "service",
  ],
  Ingress: ["ingress.k8s.aws/stack", "ingress.eks.amazonaws.com/stack"],
};

export function findOwners(kind: keyof typeof OWNER_TAGS, all: readonly Tags[]): string[] {
  const values = all.flatMap((tags) => OWNER_TAGS[kind].flatMap((key) => tags.get(key)?.split(",") ?? []));
  // People use a `service` tag too. An Ingress group's name is the one owner with no namespace.
  return unique(values.map((id) => id.trim())).filter((id) => (kind === "Service" ? id.includes("/") : id));
}
