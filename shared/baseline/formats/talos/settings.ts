// Copies out the few settings that decide what a machine needs of its firewall, and nothing else.

import type { Document } from "../../../input/document.ts";
import { tryCidr } from "../../../packets/address.ts";
import { Ranges } from "../../../packets/ranges.ts";
import { present } from "../../../util/collections.ts";
import type { ClusterRanges, Settings } from "../../model/talos.ts";
import { field, isDeletion, itemsOf, kindOf, textOf, wordOf } from "./values.ts";

const ROLES = new Map<string | undefined, Settings["role"]>([
  ["controlplane", "control-plane"],
  ["init", "control-plane"],
  ["worker", "worker"],
  ["join", "worker"],
]);

const LINK_KINDS = ["linkconfig", "bondconfig", "bridgeconfig", "vlanconfig"];

function blocksIn(documents: readonly Document[]): Ranges[] {
  return present(documents.map((each) => tryCidr(textOf(each) ?? "")));
}

/** A list of blocks, in which `!` excludes one. A placeholder counts for nothing. */
function rangesOf(list: Document): Ranges | undefined {
  const items = itemsOf(list);
  const excluded = present(items.map((each) => tryCidr(/^!(.*)/.exec(textOf(each) ?? "")?.[1] ?? "")));
  return items.length === 0 ? undefined : Ranges.union(blocksIn(items)).subtract(Ranges.union(excluded));
}

function clusterRanges(network: Document): ClusterRanges {
  return { pods: rangesOf(field(network, "podSubnets")), services: rangesOf(field(network, "serviceSubnets")) };
}

function endpointOf(url: Document): Ranges | undefined {
  return tryCidr(/^https?:\/\/\[?([\d.]+(?=[:/]|$)|[\da-f:]+(?=\]))/i.exec(textOf(url) ?? "")?.[1] ?? "");
}

function hostnameOf(document: Document): string | undefined {
  return /^[a-z\d][a-z\d.-]{0,252}$/i.exec(textOf(document) ?? "")?.[0];
}

function flag(document: Document): boolean | undefined {
  return document.value === undefined ? undefined : ["true", "yes", "on"].includes(wordOf(document) ?? "");
}

function mainSettings(document: Document): Settings {
  const [machine, cluster] = [field(document, "machine"), field(document, "cluster")];
  const devices = itemsOf(field(machine, "network", "interfaces"))
    .filter((device) => field(device, "wireguard").value === undefined && !flag(field(device, "dummy")))
    .flatMap((device) => [device, ...itemsOf(field(device, "vlans"))]);
  const cni = wordOf(field(cluster, "network", "cni", "name"));
  const kernelArgs = itemsOf(field(machine, "install", "extraKernelArgs"));
  return {
    role: ROLES.get(wordOf(field(machine, "type"))),
    hostname: hostnameOf(field(machine, "network", "hostname")),
    ranges: clusterRanges(field(cluster, "network")),
    links: blocksIn(devices.flatMap((device) => [...itemsOf(field(device, "addresses")), field(device, "cidr")])),
    nodeSubnets: rangesOf(field(machine, "kubelet", "nodeIP", "validSubnets")),
    etcdSubnets: rangesOf(field(cluster, "etcd", "advertisedSubnets")),
    endpoint: endpointOf(field(cluster, "controlPlane", "endpoint")),
    sideroLink: kernelArgs.some((each) => wordOf(each)?.startsWith("siderolink.api=")) || undefined,
    kubeSpan: flag(field(machine, "network", "kubespan", "enabled")),
    flannel: cni === undefined ? undefined : cni === "flannel",
  };
}

export function readSettings(document: Document): Settings {
  const kind = kindOf(document);
  const stays = !isDeletion(document);
  if (kind === undefined) return mainSettings(document);
  if (LINK_KINDS.includes(kind))
    return { links: blocksIn(itemsOf(field(document, "addresses")).map((each) => field(each, "address"))) };
  switch (kind) {
    case "kubenetworkconfig":
      return { kubeRanges: clusterRanges(document) };
    case "kubenodeconfig":
      return { nodeSubnets: rangesOf(field(document, "nodeIP", "validSubnets")) };
    case "kubeclusterconfig":
      return { endpoint: endpointOf(field(document, "endpoint")) };
    case "kubeflannelcniconfig":
      return { flannel: stays && (wordOf(field(document, "backendType")) ?? "vxlan") === "vxlan" };
    case "hostnameconfig":
      return { hostname: hostnameOf(field(document, "hostname")) };
    case "siderolinkconfig":
      return { sideroLink: stays };
    case "kubespanconfig":
      return { kubeSpan: stays && flag(field(document, "enabled")) };
    default:
      return {};
  }
}
