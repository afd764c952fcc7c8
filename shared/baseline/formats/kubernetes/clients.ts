// Who a Service says may reach it.

import type { Document, Path } from "../../../input/document.ts";
import { substitute } from "../../../input/variables.ts";
import { exactly } from "../../../model/match.ts";
import { prefixParty } from "../../../model/nsg.ts";
import { addressParty, type Party } from "../../../model/rule.ts";
import { ADDRESSES } from "../../../packets/address.ts";
import { Ranges } from "../../../packets/ranges.ts";
import { at, type Place } from "../../../util/errors.ts";
import type { Source } from "../../model/format.ts";
import { BETA, type Manifest } from "./manifest.ts";

const PLACEHOLDER =
  "it is a placeholder, to be filled in before the manifest is applied (for $NAME, use --var NAME=VALUE)";

function placeholder(text: string): Party {
  return { text, endpoints: Ranges.NONE, possibly: ADDRESSES, unresolved: { reason: PLACEHOLDER } };
}

/** What is made only of the characters of an address is meant as one, and is an error if it is not. */
function rangeParty(text: string): Party {
  return /^[\d./]+$|^[\da-f]*:[\da-f:./]*$/i.test(text) ? addressParty(text) : placeholder(text);
}

function tagParty(text: string): Party {
  return /^[\w.]+$/.test(text) ? prefixParty(text) : placeholder(text);
}

function prefixListParty(text: string): Party {
  if (!/^pl-\w+$/.test(text)) return placeholder(text);
  const reference = { kind: "list", matches: [{ id: [exactly(text)] }], union: false } as const;
  return { text: `list:${text}`, id: text, endpoints: Ranges.NONE, reference };
}

/** Undefined where it names no one. */
export function clientsOf({ metadata, spec }: Manifest, document: Document, source: Source): Party[] | undefined {
  const readItem = (item: unknown, place: Place, parse: (text: string) => Party): Party[] => {
    // A template's `{{ .Values.ranges }}` is a mapping to YAML.
    const text = typeof item === "string" || typeof item === "number" ? String(item) : "{{ … }}";
    const pieces = substitute(text, source.variables)
      .split(",")
      .map((piece) => piece.trim());
    return pieces.filter(Boolean).map((piece) => ({ ...at(place, () => parse(piece)), place }));
  };
  const read = (value: unknown, path: Path, parse: (text: string) => Party): Party[] =>
    [value ?? []].flat().flatMap((item, index) => readItem(item ?? "", document.placeOf([...path, index]), parse));
  const annotated = (name: string, parse: (text: string) => Party): Party[] =>
    read(metadata.annotations[BETA + name], ["metadata", "annotations", BETA + name], parse);

  const ranges = read(spec.loadBalancerSourceRanges, ["spec", "loadBalancerSourceRanges"], rangeParty);
  const clients = [
    ...(ranges.length > 0 ? ranges : annotated("load-balancer-source-ranges", rangeParty)),
    ...annotated("aws-load-balancer-security-group-prefix-lists", prefixListParty),
    ...annotated("azure-allowed-ip-ranges", rangeParty),
    ...annotated("azure-allowed-service-tags", tagParty),
  ];
  return clients.length > 0 ? clients : undefined;
}
