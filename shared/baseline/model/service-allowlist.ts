import type { RulePeer } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";
import type { Place } from "../../util/errors.ts";

/** The clients that a Kubernetes Service of type LoadBalancer, or an Ingress on an ALB, allows. */
export interface ServiceAllowlist {
  /** Left out for a Service. */
  readonly kind?: "Ingress";
  /** `namespace/name` or an Ingress group's name, as the controllers write it in a balancer's tags. */
  readonly id: string;
  /** The Service's ports, as clients address them. */
  readonly services: readonly Service[];
  /** Undefined if the Service names no source ranges, and so claims to keep no one out. */
  readonly clients: readonly RulePeer[] | undefined;
  /** The clients that an Azure annotation lets through the NSG, and that kube-proxy then drops. */
  readonly droppedByNodes?: readonly RulePeer[];
  /** Whether an annotation asks that the targets see the clients' addresses. */
  readonly preservesClients?: boolean;
  /** Globs on the ids of the scopes that the Service is bound to. Left out, it may be in any. */
  readonly scopes?: readonly string[];
  readonly place: Place;
}

/** Such as `Service shop/web`. */
export function allowlistName({ kind, id }: Pick<ServiceAllowlist, "kind" | "id">): string {
  return `${kind ?? "Service"} ${id}`;
}
