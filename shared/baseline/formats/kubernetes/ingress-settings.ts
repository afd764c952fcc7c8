// What one Ingress asks of the AWS Load Balancer Controller, by its annotations and its class's parameters.
import * as z from "zod";
import { type Document, type KeyPath, scalarText } from "../../../input/document.ts";
import { substitute } from "../../../input/text.ts";
import type { RulePeer } from "../../../model/rule.ts";
import { isRecord } from "../../../util/collections.ts";
import { InputError, type Place } from "../../../util/errors.ts";
import type { BaselineSource } from "../../model/format.ts";
import { type PeerParser, prefixListPeer, rangePeer, readPeerList } from "./clients.ts";
import { isPlaceholder } from "./known-values.ts";

const ALB = "alb.ingress.kubernetes.io/";
const CONTROLLERS = ["ingress.k8s.aws/alb", "eks.amazonaws.com/alb"];

export interface IngressSettings {
  /** The group's name, or else `namespace/name`: what the controller writes in the balancer's tags. */
  readonly stack: string;
  readonly place: Place;
  /** Undefined where `listen-ports` is a placeholder. */
  readonly ports: readonly number[] | undefined;
  readonly ranges: readonly RulePeer[];
  readonly prefixLists: readonly RulePeer[];
  readonly isPublic: boolean;
  readonly hasIpv6: boolean;
  readonly hasOwnGroups: boolean;
}

/** By name. */
export interface IngressClasses {
  readonly classes: ReadonlyMap<string | undefined, Document>;
  readonly parameters: ReadonlyMap<string | undefined, Document>;
  readonly byDefault: Document | undefined;
}

function valueAt(document: Document | undefined, path: KeyPath): unknown {
  return path.reduce<unknown>((outer, key) => (isRecord(outer) ? outer[String(key)] : undefined), document?.value);
}

export function textAt(document: Document | undefined, ...path: KeyPath): string | undefined {
  return scalarText.safeParse(valueAt(document, path)).data?.trim() || undefined;
}

export function indexClasses(documents: readonly Document[]): IngressClasses {
  const ofKind = (kind: string): Map<string | undefined, Document> =>
    new Map(documents.filter((it) => textAt(it, "kind") === kind).map((it) => [textAt(it, "metadata", "name"), it]));
  const isDefault = (each: Document): boolean =>
    textAt(each, "metadata", "annotations", "ingressclass.kubernetes.io/is-default-class") === "true";
  const classes = ofKind("IngressClass");
  return { classes, parameters: ofKind("IngressClassParams"), byDefault: [...classes.values()].find(isDefault) };
}

/** The Ingress's class, if that is among the files. Without it, the class's name and the annotations have to tell. */
function findClass(ingress: Document, { classes, byDefault }: IngressClasses): { isAlb: boolean; own?: Document } {
  const legacy = textAt(ingress, "metadata", "annotations", "kubernetes.io/ingress.class");
  const name = textAt(ingress, "spec", "ingressClassName");
  const own = name === undefined ? (legacy ? undefined : byDefault) : classes.get(name);
  if (own) return { isAlb: CONTROLLERS.includes(textAt(own, "spec", "controller") ?? ""), own };
  const annotations = valueAt(ingress, ["metadata", "annotations"]);
  const isAnnotated = isRecord(annotations) && Object.keys(annotations).some((key) => key.startsWith(ALB));
  const stated = legacy ?? name ?? "";
  return { isAlb: stated === "alb" || (isAnnotated && !/nginx|traefik|kong|haproxy|istio|contour|gce/.test(stated)) };
}

const port = z.int().min(1).max(65535);
const listenPorts = z.array(z.strictObject({ HTTP: port.optional(), HTTPS: port.optional() })).min(1);

function parseListenPorts(text: string, place: Place): number[] {
  try {
    return listenPorts.parse(JSON.parse(text)).flatMap((each) => Object.values(each));
  } catch {
    throw new InputError('listen-ports must be JSON such as [{"HTTP": 80}, {"HTTPS": 443}]', place);
  }
}

/** Undefined for an Ingress that another controller serves. A class's parameters win over the annotations. */
export function readIngress(
  ingress: Document,
  known: IngressClasses,
  source: BaselineSource,
): IngressSettings | undefined {
  const { isAlb, own } = findClass(ingress, known);
  const name = textAt(ingress, "metadata", "name");
  if (!isAlb || name === undefined) return undefined;
  const parameters = own && known.parameters.get(textAt(own, "spec", "parameters", "name"));
  const pathOf = (key: string): KeyPath => ["metadata", "annotations", ALB + key];
  const fill = (text: string | undefined): string | undefined => text && substitute(text, source.variables);
  const setting = (key: string, ...field: string[]): string | undefined =>
    fill((field.length > 0 ? textAt(parameters, "spec", ...field) : undefined) ?? textAt(ingress, ...pathOf(key)));
  const peers = (key: string, fields: readonly string[], parse: PeerParser): RulePeer[] => {
    const read = (from: Document, path: KeyPath): RulePeer[] =>
      readPeerList(valueAt(from, path), path, parse, from, source);
    const fixed = parameters ? fields.flatMap((field) => read(parameters, ["spec", field])) : [];
    return fixed.length > 0 ? fixed : read(ingress, pathOf(key));
  };
  const readPorts = (): number[] | undefined => {
    const [value, text] = [valueAt(ingress, pathOf("listen-ports")), setting("listen-ports")];
    if (isPlaceholder(text ?? value)) return undefined;
    if (text ?? Array.isArray(value))
      return parseListenPorts(text ?? JSON.stringify(value), ingress.placeOf(pathOf("listen-ports")));
    const certificates = [
      valueAt(parameters, ["spec", "certificateArn"]),
      valueAt(parameters, ["spec", "certificateARNs"]),
    ];
    return [...certificates, valueAt(ingress, pathOf("certificate-arn"))].flat().some(Boolean) ? [443] : [80];
  };
  const scheme = setting("scheme", "scheme") ?? "internal";
  if (scheme !== "internal" && scheme !== "internet-facing" && !isPlaceholder(scheme))
    throw new InputError("the scheme of an Ingress is internal or internet-facing", ingress.placeOf(pathOf("scheme")));
  return {
    stack:
      setting("group.name", "group", "name") ??
      `${fill(textAt(ingress, "metadata", "namespace")) ?? "default"}/${fill(name)}`,
    place: ingress.placeOf([]),
    ports: readPorts(),
    ranges: peers("inbound-cidrs", ["inboundCIDRs"], rangePeer),
    prefixLists: peers("security-group-prefix-lists", ["prefixListsIDs", "PrefixListsIDs"], prefixListPeer),
    isPublic: scheme !== "internal",
    hasIpv6: setting("ip-address-type", "ipAddressType")?.startsWith("dualstack") ?? false,
    hasOwnGroups: valueAt(ingress, pathOf("security-groups")) !== undefined,
  };
}
