// Copies out the few settings that decide what a machine needs of its firewall, and nothing else.

import { type Document, itemsOf } from "../../../input/document.ts";
import { tryCidr } from "../../../packets/address.ts";
import { Ranges } from "../../../packets/ranges.ts";
import { present } from "../../../util/collections.ts";
import type { ClusterRanges, TalosSettings } from "../../model/talos.ts";
import { field, isDeletion, kindOf, lowerText, oneOf, textOf } from "./values.ts";

const ROLES = new Map<string, TalosSettings["role"]>([
  ["controlplane", "control-plane"],
  ["init", "control-plane"],
  ["worker", "worker"],
  ["join", "worker"],
]);

const TRUE = ["true", "yes", "y", "on"];
const LINK_KINDS = ["linkconfig", "bondconfig", "bridgeconfig", "vlanconfig"];

function parseCidrs(documents: readonly Document[]): Ranges[] {
  return present(documents.map((each) => tryCidr(textOf(each) ?? "")));
}

/** A list of blocks, in which `!` excludes one. A placeholder counts for nothing. */
function readRanges(list: Document): Ranges | undefined {
  const items = itemsOf(list);
  const excluded = present(items.map((each) => tryCidr(/^!(.*)/.exec(textOf(each) ?? "")?.[1] ?? "")));
  return items.length === 0 ? undefined : Ranges.union(parseCidrs(items)).subtract(Ranges.union(excluded));
}

function clusterRanges(network: Document): ClusterRanges {
  return { pods: readRanges(field(network, "podSubnets")), services: readRanges(field(network, "serviceSubnets")) };
}

function readEndpoint(url: Document): Ranges | undefined {
  return tryCidr(/^https?:\/\/\[?([\d.]+(?=[:/]|$)|[\da-f:]+(?=\]))/i.exec(textOf(url) ?? "")?.[1] ?? "");
}

function readHostname(document: Document): string | undefined {
  return /^[a-z\d][a-z\d.-]{0,252}$/i.exec(textOf(document) ?? "")?.[0];
}

function readFlag(document: Document, key: string): boolean | undefined {
  const flag = oneOf(field(document, key), key, [...TRUE, "false", "no", "n", "off"], ["true", "false"]);
  return flag === undefined ? undefined : TRUE.includes(flag);
}

function readMainSettings(document: Document): TalosSettings {
  const [machine, cluster] = [field(document, "machine"), field(document, "cluster")];
  const devices = itemsOf(field(machine, "network", "interfaces"))
    .filter((device) => field(device, "wireguard").value === undefined && !readFlag(device, "dummy"))
    .flatMap((device) => [device, ...itemsOf(field(device, "vlans"))]);
  const cni = oneOf(field(cluster, "network", "cni", "name"), "cluster.network.cni.name", [
    "flannel",
    "custom",
    "none",
  ]);
  const kernelArgs = itemsOf(field(machine, "install", "extraKernelArgs"));
  return {
    role: ROLES.get(oneOf(field(machine, "type"), "machine.type", [...ROLES.keys()]) ?? ""),
    hostname: readHostname(field(machine, "network", "hostname")),
    ranges: clusterRanges(field(cluster, "network")),
    links: parseCidrs(devices.flatMap((device) => [...itemsOf(field(device, "addresses")), field(device, "cidr")])),
    nodeSubnets: readRanges(field(machine, "kubelet", "nodeIP", "validSubnets")),
    etcdSubnets: readRanges(field(cluster, "etcd", "advertisedSubnets")),
    endpoint: readEndpoint(field(cluster, "controlPlane", "endpoint")),
    sideroLink: kernelArgs.some((each) => lowerText(each)?.startsWith("siderolink.api=")) || undefined,
    kubeSpan: readFlag(field(machine, "network", "kubespan"), "enabled"),
    flannel: cni === undefined ? undefined : cni === "flannel",
  };
}

export function readSettings(document: Document): TalosSettings {
  const kind = kindOf(document);
  const isKept = !isDeletion(document);
  if (kind === undefined) return readMainSettings(document);
  if (LINK_KINDS.includes(kind))
    return { links: parseCidrs(itemsOf(field(document, "addresses")).map((each) => field(each, "address"))) };
  switch (kind) {
    case "kubenetworkconfig":
      return { kubeRanges: clusterRanges(document) };
    case "kubenodeconfig":
      return { nodeSubnets: readRanges(field(document, "nodeIP", "validSubnets")) };
    case "kubeclusterconfig":
      return { endpoint: readEndpoint(field(document, "endpoint")) };
    case "kubeflannelcniconfig":
      return { flannel: isKept && (lowerText(field(document, "backendType")) ?? "vxlan") === "vxlan" };
    case "hostnameconfig":
      return { hostname: readHostname(field(document, "hostname")) };
    case "siderolinkconfig":
      return { sideroLink: isKept };
    case "kubespanconfig":
      return { kubeSpan: isKept && readFlag(document, "enabled") };
    default:
      return {};
  }
}
