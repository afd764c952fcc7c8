// The ports of a Talos machine, and which machines need them.
import type { NamedService } from "../../baseline/model/exposure.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { parsePorts, TCP, UDP } from "../../packets/service.ts";
import type { Feature, Machine } from "./talos-machines.ts";

export interface NodePort extends NamedService {
  /** Only machines of this role listen on it. */
  readonly role?: Machine["role"];
  /** Who must be able to reach it. Left out, it is node traffic, but the files cannot tell whether it is in use. */
  readonly neededBy?: "someone" | "nodes";
  /** It is needed only with this feature. */
  readonly with?: Feature;
  /** With this feature, its traffic arrives through a tunnel that Talos always admits. */
  readonly unless?: Feature;
  /** Another port that does as well. */
  readonly or?: Ranges;
}

function port(name: string, protocol: number, ports: string, rest: Partial<NodePort> = {}): NodePort {
  return { name, protocol, ports: parsePorts(ports), ...rest };
}

export const TALOS_PORTS: readonly NodePort[] = [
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

/** What listens on a machine of this role, as a summary of its exposure names it. */
export function talosServices({ role }: Machine): NamedService[] {
  const own = TALOS_PORTS.filter((each) => each.protocol === TCP && each.neededBy && !(each.role && role === "worker"));
  // It starts a sentence, where a program's name would get a capital.
  return own.map((each) => (each.name === "apid" ? { ...each, name: "Talos apid" } : each));
}
