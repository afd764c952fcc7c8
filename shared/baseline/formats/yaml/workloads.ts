// The `services` and `hosts` sections: Kubernetes Services and Talos machines, as `baseline export` writes them.
import * as z from "zod";
import type { RulePeer } from "../../../model/rule.ts";
import { toCidrs } from "../../../packets/address.ts";
import { Ranges } from "../../../packets/ranges.ts";
import { formatPorts, formatProtocol } from "../../../packets/service.ts";
import { isRecord } from "../../../util/collections.ts";
import { at, formatPlace } from "../../../util/errors.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import type { ServiceAllowlist } from "../../model/service-allowlist.ts";
import type { TalosFile } from "../../model/talos.ts";
import { endpoints, place } from "./export-fields.ts";
import { anyNumberOf, ports, protocols, section, text, type Written, word } from "./fields.ts";
import { scopeGlobs } from "./include.ts";
import type { SectionContext } from "./read.ts";
import { readServices } from "./services.ts";

const service = section({
  kind: z.literal("Ingress").optional().describe("Left out for a Service."),
  id: text.describe("NAMESPACE/NAME, or the name of an Ingress group."),
  listeners: anyNumberOf(section({ protocol: protocols, ports: ports.optional() })),
  clients: anyNumberOf(text).optional().describe("Left out, it promises nothing about who is kept out."),
  droppedByNodes: anyNumberOf(text).optional().describe("The clients that kube-proxy drops."),
  preservesClients: z.boolean().optional().describe("It asks that its targets see the addresses of clients."),
  scopes: scopeGlobs.optional(),
  at: place,
});

const placeholder = section({ placeholder: text });
const clusterRanges = section({ pods: endpoints.optional(), services: endpoints.optional() });

const settings = section({
  role: word(["control-plane", "worker"]).optional(),
  hostname: text.optional(),
  ranges: clusterRanges.optional(),
  kubeRanges: clusterRanges.optional(),
  links: z.array(endpoints).optional(),
  nodeSubnets: endpoints.optional(),
  etcdSubnets: endpoints.optional(),
  endpoint: endpoints.optional(),
  sideroLink: z.boolean().optional(),
  kubeSpan: z.boolean().optional(),
  flannel: z.boolean().optional(),
});

const hostRule = section({
  name: text,
  deleted: z.boolean().default(false),
  protocol: z.union([z.int().min(0).max(255), placeholder]).optional(),
  ports: z.array(z.union([ports, placeholder])).optional(),
  sources: z.array(text).optional(),
  at: place,
});

const host = section({
  file: text,
  deployment: text.optional().describe("Tells apart the copies of a file that were filled in differently."),
  patch: z.boolean().optional(),
  settings: z.array(settings),
  defaultAction: section({ ingress: z.union([word(["accept", "block"]), placeholder]), at: place }).optional(),
  rules: z.array(hostRule),
});

export const workloadFields = {
  services: anyNumberOf(service).optional().describe("What Kubernetes Services promise."),
  hosts: anyNumberOf(host).optional().describe("What Talos files say of their firewalls."),
};

export function readWorkloads(written: Written<typeof workloadFields>, context: SectionContext): BaselinePart {
  const { readPeers, source } = context;
  return {
    services: written.services?.map(({ listeners, clients, droppedByNodes, at: own, ...rest }, index) => ({
      ...rest,
      services: listeners.flatMap((each) => at(own, () => readServices(each))),
      clients: clients && readPeers(clients, ["services", index, "clients"]),
      droppedByNodes: droppedByNodes && readPeers(droppedByNodes, ["services", index, "droppedByNodes"]),
      place: own,
    })),
    hosts: written.hosts?.map(({ patch, deployment, defaultAction, rules, ...rest }, index) => ({
      ...rest,
      source: deployment ?? source,
      variablesKey: deployment,
      isConfig: !patch,
      defaultAction: defaultAction && { ingress: defaultAction.ingress, place: defaultAction.at },
      rules: rules.map(({ at: own, sources, ...rule }) => ({
        ...rule,
        ...(sources && { sources: readPeers(sources, ["hosts", index, "rules"]) }),
        place: own,
      })),
    })),
  };
}

function withCidrs(value: unknown): unknown {
  if (value instanceof Ranges) return toCidrs(value);
  if (Array.isArray(value)) return value.map(withCidrs);
  return isRecord(value) ? Object.fromEntries(Object.entries(value).map(([key, own]) => [key, withCidrs(own)])) : value;
}

type FormatPeer = (peer: RulePeer) => string;

export function writeService(allowlist: ServiceAllowlist, formatPeer: FormatPeer): object {
  return {
    kind: allowlist.kind,
    id: allowlist.id,
    listeners: allowlist.services.map((each) => ({
      protocol: formatProtocol(each.protocol),
      ports: formatPorts(each.ports),
    })),
    clients: allowlist.clients?.map(formatPeer),
    droppedByNodes: allowlist.droppedByNodes?.map(formatPeer),
    preservesClients: allowlist.preservesClients || undefined,
    scopes: allowlist.scopes,
    at: formatPlace(allowlist.place),
  };
}

export function writeHost(talos: TalosFile, formatPeer: FormatPeer): object {
  const { file, source, variablesKey, isConfig, defaultAction, rules } = talos;
  return {
    file,
    deployment: variablesKey && source,
    patch: !isConfig || undefined,
    settings: withCidrs(talos.settings),
    defaultAction: defaultAction && { ingress: defaultAction.ingress, at: formatPlace(defaultAction.place) },
    rules: rules.map((rule) => ({
      name: rule.name,
      deleted: rule.deleted || undefined,
      protocol: rule.protocol,
      ports: rule.ports?.map((each) => (each instanceof Ranges ? formatPorts(each) : each)),
      sources: rule.sources?.map(formatPeer),
      at: formatPlace(rule.place),
    })),
  };
}
