// The `match` of an offered exception: it selects the finding's resource under `scan` and `lint`, and no other.
import type { CheckContext } from "../analysis/context.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { type Candidate, resourceOf } from "../checks/check.ts";
import { parseScope, UNKNOWN } from "../model/cloud.ts";
import { escapeGlob, type Match } from "../model/match.ts";
import type { Named, Resource } from "../model/resource.ts";
import { groupBy, unique, uniqueBy } from "../util/collections.ts";

export type OfferedMatch = Pick<Match, "name" | "id" | "account" | "region">;

const fold = (name: string): string => name.toLowerCase();

/** False where the cloud makes up the name, as under `name_prefix`, or the entry selects by a glob or by tags. */
function statesItsName({ name, matches }: DesiredFirewall): boolean {
  return matches.some((match) => match.name?.includes(escapeGlob(name)));
}

function placeFields({ scope }: Resource): OfferedMatch {
  const { cloud, account, region } = parseScope(scope);
  const known = (part: string | undefined): string[] | undefined =>
    cloud && part && part !== UNKNOWN ? [part] : undefined;
  return { account: known(account), region: known(region) };
}

export function createMatchOfferer(context: CheckContext): (candidate: Candidate) => OfferedMatch {
  const { baseline, firewallContexts, mode } = context;
  const keyOf = ({ source, id }: DesiredFirewall): string => `${source} ${id}`;
  const entriesByKey = groupBy(baseline.firewalls, keyOf);
  const declared = uniqueBy(baseline.firewalls, keyOf);
  const declaredByName = groupBy(declared, ({ name }) => fold(name));
  const declaredById = groupBy(declared, ({ id }) => id);
  const checkedByName = groupBy(firewallContexts, ({ firewall }) => fold(firewall.name));

  function identify({ about }: Candidate, resource: Resource): OfferedMatch {
    const linted = entriesByKey.get(`${resource.scope} ${resource.id}`);
    const entries = ("firewall" in about && (mode === "lint" ? linted : about.declared?.entries)) || [];
    const all: readonly Named[] = [resource, ...entries];
    const name = uniqueBy(all.toReversed(), (each) => fold(each.name)).map((each) => escapeGlob(each.name));
    const own = new Set(entries.map(keyOf));
    const hasNamesake = all.some(
      (each) =>
        checkedByName.get(fold(each.name))?.some(({ firewall }) => "firewall" in about && firewall !== resource) ||
        (entries.length > 0 && declaredByName.get(fold(each.name))?.some((entry) => !own.has(keyOf(entry)))),
    );
    const isLiveNameKnown = mode === "scan" || entries.length === 0 || entries.some(statesItsName);
    const isShared = (checkedByName.get(fold(resource.name))?.length ?? 0) > 1;
    if (!hasNamesake && !isShared && isLiveNameKnown) return { name };
    // Two roots can give one address to different firewalls.
    const sharesId = entries.some(({ id }) => declaredById.get(id)?.some((entry) => !own.has(keyOf(entry))));
    return { id: unique(all.map(({ id }) => escapeGlob(id))), name: sharesId ? name : undefined };
  }

  return (candidate) => {
    const resource = resourceOf(candidate);
    return { ...identify(candidate, resource), ...placeFields(resource) };
  };
}
