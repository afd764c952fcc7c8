import { type Document, generatedBy, validate } from "../../../input/document.ts";
import { substitute } from "../../../input/text.ts";
import { addressPeer, type Rule, type RulePeer } from "../../../model/rule.ts";
import { INTERNET } from "../../../packets/named-peers.ts";
import { ALL_PORTS, parsePorts, parseProtocol, servicesOn } from "../../../packets/service.ts";
import { present } from "../../../util/collections.ts";
import { at, formatPlace } from "../../../util/errors.ts";
import { listOf } from "../../../util/words.ts";
import type { BaselinePart, DesiredFirewall } from "../../model/baseline.ts";
import type { BaselineSource } from "../../model/format.ts";
import { readAllowedClients } from "./clients.ts";
import { annotation, BETA, manifestSchema, type ServiceManifest } from "./manifest.ts";
import { hasIpv6, isInternal } from "./scheme.ts";

const OWN_GROUPS = "aws-load-balancer-security-groups";
const NO_GROUP = "aws-load-balancer-disable-nlb-sg";

type Listener = Omit<Rule, "remote">;

function readListeners({ spec }: ServiceManifest, document: Document, source: BaselineSource): Listener[] {
  return (spec.ports ?? []).map(({ port, protocol, name }, index) => {
    const place = document.placeOf(["spec", "ports", index]);
    const number = substitute(String(port), source.variables).trim();
    const known = /^-?\d+$/.test(number);
    return {
      direction: "ingress",
      action: "allow",
      services: at(place, () => servicesOn(parseProtocol(protocol ?? "tcp"), known ? parsePorts(number) : ALL_PORTS)),
      name: name ?? undefined,
      place,
      ...(!known && { optional: true, unresolved: { reason: `its port, ${number}, is a placeholder` } }),
    };
  });
}

/** The peers that get through the balancer, as far as the manifest alone can tell. */
function admittedPeers(manifest: ServiceManifest, clients: readonly RulePeer[] | undefined): readonly RulePeer[] {
  const hasOwnGroups = annotation(manifest, BETA + OWN_GROUPS) !== undefined;
  const everyone = hasIpv6(manifest) ? ["0.0.0.0/0", "::/0"] : ["0.0.0.0/0"];
  const admitted =
    (hidesClientsFromFilter(manifest) ? undefined : clients) ?? (hasOwnGroups ? [] : everyone.map(addressPeer));
  if (!isInternal(manifest)) return admitted;
  return admitted.map((peer) => ({ ...peer, endpoints: peer.endpoints.subtract(INTERNET) }));
}

function preservesClients(manifest: ServiceManifest): boolean {
  const attributes = annotation(manifest, `${BETA}aws-load-balancer-target-group-attributes`) ?? "";
  return /(^|,)\s*preserve_client_ip\.enabled\s*=\s*true\s*(,|$)/.test(attributes);
}

/** Without a group of its own, a balancer leaves the ranges to its targets, which must then see the clients. */
function hidesClientsFromFilter(manifest: ServiceManifest): boolean {
  const hasIpTargets =
    annotation(manifest, `${BETA}aws-load-balancer-nlb-target-type`) === "ip" ||
    annotation(manifest, `${BETA}aws-load-balancer-type`) === "nlb-ip";
  const hasTcp = (manifest.spec.ports ?? []).some(({ protocol }) => (protocol ?? "tcp").toLowerCase() === "tcp");
  return annotation(manifest, BETA + NO_GROUP) === "true" && hasIpTargets && hasTcp && !preservesClients(manifest);
}

function whyIgnored(manifest: ServiceManifest): string | undefined {
  if (annotation(manifest, BETA + OWN_GROUPS)) return `${OWN_GROUPS} replaces them`;
  if (!hidesClientsFromFilter(manifest)) return undefined;
  return `${NO_GROUP} is set and its IP targets do not see the addresses of clients`;
}

/** `helm template` heads each document with the template that it came from. */
export function markHelmOutput(document: Document): Document {
  return /^[ \t]*Source: \S+\/templates\//m.test(document.heading ?? "") ? generatedBy("Helm", document) : document;
}

function withVariables(manifest: ServiceManifest, { variables }: BaselineSource): ServiceManifest {
  const annotations = Object.entries(manifest.metadata.annotations).map(
    ([key, value]) => [key, typeof value === "string" ? substitute(value, variables) : value] as const,
  );
  return { ...manifest, metadata: { ...manifest.metadata, annotations: Object.fromEntries(annotations) } };
}

/** A Service of type LoadBalancer gives an allowlist for a scan to check, and a firewall for `lint`. */
export function readService(written: Document, source: BaselineSource): BaselinePart {
  const document = markHelmOutput(written);
  const manifest = withVariables(validate(manifestSchema, document), source);
  const name = substitute(manifest.metadata.name, source.variables);
  const id = `${substitute(manifest.metadata.namespace || "default", source.variables)}/${name}`;
  const place = document.placeOf([]);
  const { clients, droppedByNodes } = readAllowedClients(manifest, document, source);
  const listeners = readListeners(manifest, document, source);
  const remote = admittedPeers(
    manifest,
    clients?.filter((peer) => !droppedByNodes?.includes(peer)),
  );
  const firewall: DesiredFirewall = {
    id,
    name,
    kind: "firewall",
    tags: new Map(Object.entries(manifest.metadata.labels).map(([key, value]) => [key, String(value)])),
    source: source.path,
    place,
    // No live firewall is its counterpart: a controller spreads its rules over several, among those of others.
    matches: [],
    rules: { ingress: listeners.map((listener) => ({ ...listener, remote })) },
  };
  const services = listeners.filter(({ unresolved }) => !unresolved).flatMap((listener) => listener.services);
  const ignored = clients && whyIgnored(manifest);
  return {
    firewalls: [firewall],
    services: [{ id, services, clients, droppedByNodes, preservesClients: preservesClients(manifest), place }],
    notices: present([
      ignored && `the source ranges of ${id} have no effect, as ${ignored}`,
      droppedByNodes &&
        `kube-proxy drops ${listOf(droppedByNodes.map(({ text }) => text))}, outside the loadBalancerSourceRanges of ${id}`,
    ]).map((notice) => `${formatPlace(place)}: ${notice}`),
  };
}
