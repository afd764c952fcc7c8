// Edits a Kubernetes Service.
import { isMap, isScalar, type YAMLMap } from "yaml";
import { BETA } from "../../baseline/formats/kubernetes/manifest.ts";
import type { Preservation, Swap } from "../wish.ts";
import { type Bench, isParty, spelledLike, swappedInText, type Ways, waysOf } from "./editor.ts";
import { pairIn, stretchOf, type YamlFile } from "./yaml-file.ts";

export const TARGET_GROUP_ATTRIBUTES = `${BETA}aws-load-balancer-target-group-attributes`;
export const PRESERVE = "preserve_client_ip.enabled=true";

const STATED = /preserve_client_ip\.enabled\s*=\s*\w+/;

function annotate(file: YamlFile, metadata: YAMLMap): Ways {
  const annotation = `${file.quote(TARGET_GROUP_ATTRIBUTES)}: ${file.quote(PRESERVE)}`;
  const flow = file.isJson ? `{${annotation}}` : `{ ${annotation} }`;
  const pair = pairIn(metadata, "annotations");
  if (!pair)
    return [
      [file.addPair(metadata, `${file.quote("annotations")}: ${flow}`, (step) => ["annotations:", step + annotation])],
    ];
  const annotations = pair.value;
  if (!isMap(annotations) || annotations.items.length === 0) {
    const { start, end } = file.valueOf(pair);
    return [
      [file.splice({ start, end: isScalar(annotations) && annotations.source === "" ? start : end }, ` ${flow}`)],
    ];
  }
  const attributes = pairIn(annotations, TARGET_GROUP_ATTRIBUTES)?.value;
  if (!attributes) return [[file.addPair(annotations, annotation, () => [annotation])]];
  if (!isScalar(attributes)) return [];
  const own = stretchOf(attributes);
  const written = file.slice(own);
  if (STATED.test(written)) return [[file.splice(own, written.replace(STATED, PRESERVE))]];
  const separator = typeof attributes.value === "string" && attributes.value.trim() ? "," : "";
  return [[file.splice(own, written.replace(/,?(["']?\s*)$/, `${separator}${PRESERVE}$1`))]];
}

export function preserveInService({ service: { place } }: Preservation, { yaml }: Bench): Ways {
  const file = yaml(place.file);
  const metadata = pairIn(file.mapsAt(place.line).find(({ node }) => pairIn(node, "spec"))?.node, "metadata")?.value;
  return isMap(metadata) ? annotate(file, metadata) : [];
}

/** A Service with no ranges is open to all, so its last one is never removed. */
export function swapInService(swap: Swap, { yaml }: Bench): Ways {
  const { party, sources, keeps, empties } = swap;
  if (!party.place || !sources || empties) return [];
  const file = yaml(party.place.file);
  return waysOf(
    file.scalarsAt(party.place.line).map((spot) => {
      const [own, written] = [stretchOf(spot.node), String(spot.node.value)];
      const added = spelledLike("/", sources).map((source) => file.quote(source, spot.node));
      const inList = isParty(written, swap) && file.replaceItem(spot, [...(keeps ? [file.slice(own)] : []), ...added]);
      const text = swappedInText(written, swap);
      return inList || (text === undefined ? undefined : file.splice(own, file.quote(text, spot.node)));
    }),
  );
}
