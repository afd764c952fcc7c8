// Edits a Kubernetes Service.
import { isMap, isScalar, type YAMLMap } from "yaml";
import { BETA } from "../../baseline/formats/kubernetes/manifest.ts";
import type { Preservation, SourceReplacement } from "../goal.ts";
import { formatLike, matchesPeer, replaceInCsv } from "../source-text.ts";
import { asAlternatives, type EditAlternatives, type EditorContext } from "./editor.ts";
import { findPair, nodeRange, type YamlFile } from "./yaml-file.ts";

export const TARGET_GROUP_ATTRIBUTES = `${BETA}aws-load-balancer-target-group-attributes`;
export const PRESERVE_CLIENT_IP = "preserve_client_ip.enabled=true";

const EXISTING = /preserve_client_ip\.enabled\s*=\s*\w+/;

function annotate(file: YamlFile, metadata: YAMLMap): EditAlternatives {
  const annotation = `${file.quote(TARGET_GROUP_ATTRIBUTES)}: ${file.quote(PRESERVE_CLIENT_IP)}`;
  const flow = file.isJson ? `{${annotation}}` : `{ ${annotation} }`;
  const pair = findPair(metadata, "annotations");
  const block = (step: string): string[] => ["annotations:", step + annotation];
  if (!pair) return [[file.addPair(metadata, `${file.quote("annotations")}: ${flow}`, block)]];
  const annotations = pair.value;
  if (!isMap(annotations) || annotations.items.length === 0) return [[file.setValue(pair, flow)]];
  const attributes = findPair(annotations, TARGET_GROUP_ATTRIBUTES)?.value;
  if (!attributes) return [[file.addPair(annotations, annotation, () => [annotation])]];
  if (!isScalar(attributes)) return [];
  const own = nodeRange(attributes);
  const written = file.slice(own);
  if (EXISTING.test(written)) return [[file.splice(own, written.replace(EXISTING, PRESERVE_CLIENT_IP))]];
  const separator = typeof attributes.value === "string" && attributes.value.trim() ? "," : "";
  const end = written.trimEnd().replace(/["']$/, "").length;
  const before = written.slice(0, end).replace(/,$/, "");
  return [[file.splice(own, before + separator + PRESERVE_CLIENT_IP + written.slice(end))]];
}

export function preserveInService({ service: { place } }: Preservation, { yaml }: EditorContext): EditAlternatives {
  const file = yaml(place.file);
  const service = file.mapsAt(place.line).find(({ node }) => findPair(node, "spec"));
  const metadata = findPair(service?.node, "metadata")?.value;
  return isMap(metadata) ? annotate(file, metadata) : [];
}

/** A Service with no ranges is open to all, so its last one is never removed. */
export function replaceInService(change: SourceReplacement, { yaml }: EditorContext): EditAlternatives {
  const { peer, sources, keeps, empties } = change;
  if (!peer.place || !sources || empties) return [];
  const file = yaml(peer.place.file);
  return asAlternatives(
    file.scalarsAt(peer.place.line).map((location) => {
      const { node } = location;
      const items = file.itemsFor(node, formatLike("/", sources), keeps);
      const inList = matchesPeer(node.value, change) && file.replaceItem(location, items);
      const text = replaceInCsv(String(node.value), change);
      return inList || (text === undefined ? undefined : file.splice(nodeRange(node), file.quote(text, node)));
    }),
  );
}
