import type { RulePeer } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";
import type { Place } from "../../util/errors.ts";

/** The clients that a Kubernetes Service of type LoadBalancer allows. */
export interface ServiceAllowlist {
  /** `namespace/name`, as the controllers write it in a balancer's tags. */
  readonly id: string;
  /** The Service's ports, as clients address them. */
  readonly services: readonly Service[];
  /** Undefined if the Service names no source ranges, and so claims to keep no one out. */
  readonly clients: readonly RulePeer[] | undefined;
  /** Whether an annotation asks that the targets see the clients' addresses. */
  readonly preservesClients?: boolean;
  /** Globs on the ids of the scopes that the Service is bound to. Left out, it may be in any. */
  readonly scopes?: readonly string[];
  readonly place: Place;
}
