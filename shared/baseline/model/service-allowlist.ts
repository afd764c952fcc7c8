import type { Party } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";
import type { Place } from "../../util/errors.ts";

/** Who a Kubernetes Service of type LoadBalancer says may reach it. */
export interface ServicePromise {
  /** `namespace/name`, as the controllers write it in a balancer's tags. */
  readonly id: string;
  /** Its ports, as clients address them. */
  readonly services: readonly Service[];
  /** Undefined where it names no ranges, and so promises nothing about who is kept out. */
  readonly clients: readonly Party[] | undefined;
  /** Whether it asks, by annotation, that its targets see the addresses of its clients. */
  readonly preservesClients?: boolean;
  /** Globs on the ids of the scopes that it is bound to. Left out, it may be in any. */
  readonly scopes?: readonly string[];
  readonly place: Place;
}
