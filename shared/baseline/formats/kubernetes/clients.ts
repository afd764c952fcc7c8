// Reads the clients that a Service allows.

import type { Document, KeyPath } from "../../../input/document.ts";
import { substitute } from "../../../input/text.ts";
import { prefixPeer } from "../../../model/nsg-rules.ts";
import { addressPeer, type RulePeer } from "../../../model/rule.ts";
import { ADDRESSES } from "../../../packets/address.ts";
import { at, type Place } from "../../../util/errors.ts";
import type { BaselineSource } from "../../model/format.ts";
import { peerById, unresolvedPeer } from "../../model/peers.ts";
import { unresolvedPlaceholder } from "../../model/unknown.ts";
import { BETA, type ServiceManifest } from "./manifest.ts";

type PeerParser = (text: string, place: Place) => RulePeer;

const PLACEHOLDER =
  "it is a placeholder, to be filled in before the manifest is applied (for $NAME, use --var NAME=VALUE)";

function placeholder(text: string, place: Place): RulePeer {
  return unresolvedPeer(text, ADDRESSES, unresolvedPlaceholder(text, PLACEHOLDER, place));
}

/** Text made only of address characters must be a valid address. Anything else is a placeholder. */
function rangePeer(text: string, place: Place): RulePeer {
  return /^[\d./]+$|^[\da-f]*:[\da-f:./]*$/i.test(text) ? addressPeer(text) : placeholder(text, place);
}

function tagPeer(text: string, place: Place): RulePeer {
  return /^[\w.]+$/.test(text) ? prefixPeer(text) : placeholder(text, place);
}

function prefixListPeer(text: string, place: Place): RulePeer {
  return /^pl-\w+$/.test(text) ? { ...peerById("list", text), id: text } : placeholder(text, place);
}

/** Undefined if the Service does not restrict its clients. */
export function readAllowedClients(
  { metadata, spec }: ServiceManifest,
  document: Document,
  source: BaselineSource,
): RulePeer[] | undefined {
  const readItem = (item: unknown, place: Place, parse: PeerParser): RulePeer[] => {
    // A template's `{{ .Values.ranges }}` is a mapping to YAML.
    const text = typeof item === "string" || typeof item === "number" ? String(item) : "{{ … }}";
    const pieces = substitute(text, source.variables)
      .split(",")
      .map((piece) => piece.trim());
    return pieces.filter(Boolean).map((piece) => ({ ...at(place, () => parse(piece, place)), place }));
  };
  const read = (value: unknown, path: KeyPath, parse: PeerParser): RulePeer[] =>
    [value ?? []].flat().flatMap((item, index) => readItem(item ?? "", document.placeOf([...path, index]), parse));
  const readAnnotation = (name: string, parse: PeerParser): RulePeer[] =>
    read(metadata.annotations[BETA + name], ["metadata", "annotations", BETA + name], parse);

  const ranges = read(spec.loadBalancerSourceRanges, ["spec", "loadBalancerSourceRanges"], rangePeer);
  const clients = [
    ...(ranges.length > 0 ? ranges : readAnnotation("load-balancer-source-ranges", rangePeer)),
    ...readAnnotation("aws-load-balancer-security-group-prefix-lists", prefixListPeer),
    ...readAnnotation("azure-allowed-ip-ranges", rangePeer),
    ...readAnnotation("azure-allowed-service-tags", tagPeer),
  ];
  return clients.length > 0 ? clients : undefined;
}
