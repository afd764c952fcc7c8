// The ports of a Talos machine, and which machines need them.
import type { NamedService } from "../../baseline/model/exposure.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { parsePorts, TCP, UDP } from "../../packets/service.ts";
import type { Feature, Machine } from "./talos-machines.ts";

export interface TalosPort extends NamedService {
  /** Only machines of this role listen on the port. */
  readonly role?: Machine["role"];
  /** Who must reach the port. Left out for node traffic where the files cannot tell whether it is in use. */
  readonly neededBy?: "someone" | "nodes";
  /** The port is needed only with this feature. */
  readonly with?: Feature;
  /** With this feature, its traffic arrives through a tunnel that Talos always admits. */
  readonly unless?: Feature;
  /** An alternative port that meets the same need. */
  readonly or?: Ranges;
}

function port(name: string, protocol: number, ports: string, rest: Partial<TalosPort> = {}): TalosPort {
  return { name, protocol, ports: parsePorts(ports), ...rest };
}

export const TALOS_PORTS: readonly TalosPort[] = [
  port("apid", TCP, "50000", { neededBy: "someone", unless: "sideroLink" }),
  port("trustd", TCP, "50001", { role: "control-plane", neededBy: "nodes", unless: "kubeSpan" }),
  port("the Kubernetes API", TCP, "6443", { role: "control-plane", neededBy: "nodes", unless: "kubeSpan" }),
  port("etcd", TCP, "2379-2380", { role: "control-plane", neededBy: "nodes", unless: "kubeSpan" }),
  port("kubelet", TCP, "10250", { neededBy: "nodes", unless: "kubeSpan" }),
  port("VXLAN", UDP, "4789", { neededBy: "nodes", with: "flannel", unless: "kubeSpan", or: parsePorts("8472") }),
  port("KubeSpan", UDP, "51820", { neededBy: "someone", with: "kubeSpan" }),
  port("Cilium's VXLAN", UDP, "8472", { unless: "kubeSpan" }),
  port("Geneve", UDP, "6081", { unless: "kubeSpan" }),
  port("Cilium's health check", TCP, "4240", { unless: "kubeSpan" }),
];

/** The services that listen on a machine of this role, named for a summary of its exposure. */
export function talosServices({ role }: Machine): NamedService[] {
  const own = TALOS_PORTS.filter((each) => each.protocol === TCP && each.neededBy && !(each.role && role === "worker"));
  // The name may start a sentence, where "apid" would get a capital.
  return own.map((each) => (each.name === "apid" ? { ...each, name: "Talos apid" } : each));
}
