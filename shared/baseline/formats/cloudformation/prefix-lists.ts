// The prefix lists that stacks declare and no rule of theirs uses. Their entries can still drift.

import { escapeGlob } from "../../../model/match.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { listEntryRule } from "../../model/peers.ts";
import { unresolvedCondition, unresolvedField, unresolvedValue } from "../../model/unknown.ts";
import { unknownCondition } from "./conditions.ts";
import type { StackDeployment } from "./deployment.ts";
import { property } from "./evaluate.ts";
import { byStackTags, environmentMatches, knownTags } from "./matches.ts";
import { placeOf } from "./node.ts";
import { listEntries } from "./peers.ts";
import type { StackResource } from "./stack.ts";
import { asUnknown, textOf } from "./values.ts";

function declaredList(list: StackResource, id: string, source: string): DesiredFirewall {
  const written = property(list.properties, "PrefixListName");
  const [name, condition] = [textOf(written), unknownCondition(list)];
  const nameless = name === undefined ? unresolvedField("name", unresolvedValue(asUnknown(written))) : undefined;
  const glob = name && escapeGlob(name);
  return {
    id,
    source,
    name: name ?? list.id,
    kind: "prefix-list",
    tags: knownTags(list),
    place: placeOf(list.node),
    matches: [...byStackTags(list, glob), ...(glob ? [{ name: [glob] }] : [])],
    single: true,
    within: environmentMatches(list),
    unnamed: condition ? unresolvedCondition(condition) : nameless,
    rules: { ingress: listEntries(list).map(listEntryRule) },
  };
}

/** By id, each evaluated on demand. A list counts as used once a rule that names it has been evaluated. */
export function readUnusedLists(deployment: StackDeployment, source: string): Map<string, () => DesiredFirewall> {
  const unused = deployment.ofType("AWS::EC2::PrefixList").filter((list) => !deployment.usedLists.has(list));
  const toEntry = (list: StackResource): [string, () => DesiredFirewall] => {
    const id = deployment.resourcesById().get(list.id)?.length === 1 ? list.id : `${list.node.stack.label}/${list.id}`;
    return [id, () => declaredList(list, id, source)];
  };
  return new Map(unused.map(toEntry));
}
