import { isSeq } from "yaml";
import type { SourceReplacement } from "../goal.ts";
import { formatLike, matchesPeer } from "../source-text.ts";
import { replacePart } from "../text-edits.ts";
import { asAlternatives, type EditAlternatives, type EditorContext } from "./editor.ts";
import { nodeRange, parentOf } from "./yaml-file.ts";

/** Each source is an entry of its own, so a second one is a copy of the entry. */
export function replaceInTalos(change: SourceReplacement, { yaml }: EditorContext): EditAlternatives {
  const { place } = change.peer;
  if (!place || !change.sources) return [];
  const file = yaml(place.file);
  const location = file.scalarsAt(place.line).find(({ node }) => matchesPeer(node.value, change));
  if (!location) return [];
  const entry = isSeq(location.around.at(-1)) ? location : parentOf(location);
  const values = file.itemsFor(location.node, formatLike("/", change.sources));
  if (values.length === 1) return [[file.splice(nodeRange(location.node), values[0] as string)]];
  const items = values.map((value) => replacePart(file.text, nodeRange(entry.node), nodeRange(location.node), value));
  return asAlternatives([file.replaceItem(entry, items)]);
}
