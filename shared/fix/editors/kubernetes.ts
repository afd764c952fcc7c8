// Edits a Kubernetes Service.
import { isMap, isScalar, type YAMLMap } from "yaml";
import { BETA } from "../../baseline/formats/kubernetes/manifest.ts";
import type { Preservation, SourceReplacement } from "../goal.ts";
import {
  asAlternatives,
  type EditAlternatives,
  type EditorContext,
  formatLike,
  matchesPeer,
  replaceInCsv,
} from "./editor.ts";
import { findPair, nodeRange, type YamlFile } from "./yaml-file.ts";

export const TARGET_GROUP_ATTRIBUTES = `${BETA}aws-load-balancer-target-group-attributes`;
export const PRESERVE_CLIENT_IP = "preserve_client_ip.enabled=true";

const EXISTING = /preserve_client_ip\.enabled\s*=\s*\w+/;

function annotate(file: YamlFile, metadata: YAMLMap): EditAlternatives {
  const annotation = `${file.quote(TARGET_GROUP_ATTRIBUTES)}: ${file.quote(PRESERVE_CLIENT_IP)}`;
  const flow = file.isJson ? `{${annotation}}` : `{ ${annotation} }`;
  const pair = findPair(metadata, "annotations");
  if (!pair)
    return [
      [file.addPair(metadata, `${file.quote("annotations")}: ${flow}`, (step) => ["annotations:", step + annotation])],
    ];
  const annotations = pair.value;
  if (!isMap(annotations) || annotations.items.length === 0) {
    const { start, end } = file.valueRange(pair);
    return [
      [file.splice({ start, end: isScalar(annotations) && annotations.source === "" ? start : end }, ` ${flow}`)],
    ];
  }
  const attributes = findPair(annotations, TARGET_GROUP_ATTRIBUTES)?.value;
  if (!attributes) return [[file.addPair(annotations, annotation, () => [annotation])]];
  if (!isScalar(attributes)) return [];
  const own = nodeRange(attributes);
  const written = file.slice(own);
  if (EXISTING.test(written)) return [[file.splice(own, written.replace(EXISTING, PRESERVE_CLIENT_IP))]];
  const separator = typeof attributes.value === "string" && attributes.value.trim() ? "," : "";
  return [[file.splice(own, written.replace(/,?(["']?\s*)$/, `${separator}${PRESERVE_CLIENT_IP}$1`))]];
}

export function preserveInService({ service: { place } }: Preservation, { yaml }: EditorContext): EditAlternatives {
  const file = yaml(place.file);
  const metadata = findPair(
    file.mapsAt(place.line).find(({ node }) => findPair(node, "spec"))?.node,
    "metadata",
  )?.value;
  return isMap(metadata) ? annotate(file, metadata) : [];
}

/** A Service with no ranges is open to all, so its last one is never removed. */
export function replaceInService(change: SourceReplacement, { yaml }: EditorContext): EditAlternatives {
  const { peer, sources, keeps, empties } = change;
  if (!peer.place || !sources || empties) return [];
  const file = yaml(peer.place.file);
  return asAlternatives(
    file.scalarsAt(peer.place.line).map((location) => {
      const [own, written] = [nodeRange(location.node), String(location.node.value)];
      const added = formatLike("/", sources).map((source) => file.quote(source, location.node));
      const inList =
        matchesPeer(written, change) && file.replaceItem(location, [...(keeps ? [file.slice(own)] : []), ...added]);
      const text = replaceInCsv(written, change);
      return inList || (text === undefined ? undefined : file.splice(own, file.quote(text, location.node)));
    }),
  );
}
