// The Ingresses of one group share an Application Load Balancer, and the ranges of each of its ports.
import type { Document } from "../../../input/document.ts";
import { NO_TAGS } from "../../../model/resource.ts";
import { addressPeer, type Rule, type RulePeer } from "../../../model/rule.ts";
import { INTERNET } from "../../../packets/named-peers.ts";
import { parsePorts, servicesOn, TCP } from "../../../packets/service.ts";
import { groupBy, present, uniqueBy } from "../../../util/collections.ts";
import { formatPlace } from "../../../util/errors.ts";
import type { BaselinePart, DesiredFirewall } from "../../model/baseline.ts";
import type { BaselineSource } from "../../model/format.ts";
import type { ServiceAllowlist } from "../../model/service-allowlist.ts";
import { type IngressSettings, indexClasses, readIngress, textAt } from "./ingress-settings.ts";
import { markHelmOutput } from "./service.ts";

/** The different lists among these. The controller takes one for a port, and refuses a group that has two. */
function distinct(lists: readonly (readonly RulePeer[])[]): (readonly RulePeer[])[] {
  const keyOf = (peers: readonly RulePeer[]): string => String(peers.map(({ text }) => text).sort());
  return uniqueBy(
    lists.filter(({ length }) => length > 0),
    keyOf,
  );
}

/** A member that names no ranges takes those of the others on its port. Ranges that conflict give an entry each. */
function portAllowlists(port: number, members: readonly IngressSettings[]): ServiceAllowlist[] {
  const { stack: id, place } = members[0] as IngressSettings;
  const lists = distinct(members.map(({ prefixLists }) => prefixLists)).flat();
  const ranges = distinct(members.map((each) => each.ranges));
  const services = servicesOn(TCP, parsePorts(String(port)));
  return (ranges.length > 0 ? ranges : [[]]).map((own) => {
    const clients = [...own, ...lists];
    return { kind: "Ingress", id, services, clients: clients.length > 0 ? clients : undefined, place };
  });
}

/** What `lint` judges. An Ingress's own groups are judged where they are declared. */
function toFirewall(
  members: readonly IngressSettings[],
  allowlists: ServiceAllowlist[],
  source: string,
): DesiredFirewall {
  const { stack, place } = members[0] as IngressSettings;
  const everyone = members.some(({ hasIpv6 }) => hasIpv6) ? ["0.0.0.0/0", "::/0"] : ["0.0.0.0/0"];
  const isPublic = members.some((each) => each.isPublic);
  const toRule = ({ services, clients = everyone.map(addressPeer), place: own }: ServiceAllowlist): Rule => {
    const remote = clients.map((peer) => (isPublic ? peer : { ...peer, endpoints: peer.endpoints.subtract(INTERNET) }));
    return { direction: "ingress", action: "allow", services, remote, place: own };
  };
  const rules = { ingress: members.some(({ hasOwnGroups }) => hasOwnGroups) ? [] : allowlists.map(toRule) };
  const name = stack.replace(/.*\//, "");
  return { id: `ingress/${stack}`, name, kind: "firewall", tags: NO_TAGS, source, place, matches: [], rules };
}

function readGroup(members: readonly IngressSettings[], source: string): BaselinePart {
  const { stack, place } = members[0] as IngressSettings;
  const listeners = members.flatMap((member) => (member.ports ?? []).map((port) => ({ port, member })));
  const byPort = [...groupBy(listeners, ({ port }) => port)].map(([port, all]) =>
    portAllowlists(
      port,
      all.map(({ member }) => member),
    ),
  );
  const services = byPort.flat();
  const isIgnored = members.some(({ hasOwnGroups }) => hasOwnGroups) && services.some(({ clients }) => clients);
  const notices = [
    ...(isIgnored ? [`the inbound-cidrs of ${stack} have no effect, as security-groups replaces them`] : []),
    ...(byPort.some(({ length }) => length > 1)
      ? [`the Ingresses of ${stack} give one port different inbound-cidrs, so the controller applies no change`]
      : []),
    ...(members.some(({ ports }) => !ports)
      ? [`skipped an Ingress of ${stack}, whose listen-ports is a placeholder`]
      : []),
  ];
  return {
    firewalls: [toFirewall(members, services, source)],
    services,
    notices: notices.map((notice) => `${formatPlace(place)}: ${notice}`),
  };
}

/** `documents` are Ingresses, IngressClasses and IngressClassParams. */
export function readIngresses(documents: readonly Document[], source: BaselineSource): BaselinePart[] {
  const marked = documents.map(markHelmOutput);
  const classes = indexClasses(marked);
  const ingresses = marked.filter((each) => (textAt(each, "kind") ?? "Ingress") === "Ingress");
  const members = present(ingresses.map((each) => readIngress(each, classes, source)));
  return [...groupBy(members, ({ stack }) => stack).values()].map((group) => readGroup(group, source.path));
}
