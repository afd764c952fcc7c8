// Parts of a baseline that lie outside what is scanned, as when an account id is mistyped. Nothing compares them.
import type { Baseline, DesiredFirewall, Gap } from "../baseline/model/baseline.ts";
import { couldLieIn } from "../model/match.ts";
import { memoise, memoiseBy } from "../util/cache.ts";
import { uniqueBy } from "../util/collections.ts";
import { cloudOf, couldHold, leftOut } from "./placement.ts";

/** Where an entry lies, as a scope id with `*` for what it leaves open. */
function locationOf(entry: DesiredFirewall): string {
  const all = [...(entry.within ?? []), ...entry.matches];
  const stated = (field: "scope" | "account" | "region"): string[] => all.flatMap((match) => match[field] ?? []);
  const [cloud = cloudOf(entry) ?? "*", ownAccount = "*", ownRegion = "*"] = stated("scope")[0]?.split(":") ?? [];
  const [account = ownAccount] = stated("account");
  const [region = ownRegion] = stated("region");
  return cloud === "azure" ? `azure:${account}` : `${cloud}:${account}:${region}`;
}

/** Equal for entries that lie in the same places, so that the scopes are tried once for them all. */
function placementKey({ kind, within, matches }: DesiredFirewall): string {
  return JSON.stringify([kind, within, matches.map(({ scope, account, region }) => [scope, account, region])]);
}

/** One for each baseline and each place that it names and these scopes leave out, unless the baseline excludes it. */
export function unwatched({ firewalls, scopes: selection }: Baseline, scopes: readonly string[]): Gap[] {
  const isRead = memoise((glob: string) => scopes.some((scope) => couldLieIn({ scope: [glob] }, scope)));
  const outside = (entry: DesiredFirewall): string[] => {
    // A deployment is expected in each of its scopes, so one that is mistyped cannot hide behind the others.
    const unread = (entry.within ?? []).flatMap(({ scope = [] }) => scope).filter((glob) => !isRead(glob));
    return unread.length > 0 || scopes.some((scope) => couldHold(scope, entry)) ? unread : [locationOf(entry)];
  };
  const placesLeftOut = memoiseBy(outside, placementKey);
  const gaps = firewalls.flatMap((entry) =>
    placesLeftOut(entry)
      .filter((where) => !selection.excludes(where))
      .map((where) => gapOf(entry, where)),
  );
  return uniqueBy(gaps, ({ source, id }) => `${source} ${id}`);
}

function gapOf({ source, place }: DesiredFirewall, where: string): Gap {
  return {
    id: where,
    reason: `${source} declares firewalls in ${where}, which is not scanned`,
    remedy: "Correct where it is deployed, have the scan read that scope, or list the scope under scopes.exclude.",
    source,
    place,
  };
}

/** For a scan of the whole estate: what it leaves out no other scan will compare, so that is a finding. */
export function withUnwatched(baseline: Baseline, scopes: readonly string[]): Baseline {
  if (scopes.length === 0) return baseline;
  // What the baseline asks for and this scan lacks, such as the other cloud, is another detector's.
  const gaps = unwatched(baseline, [...scopes, ...leftOut(baseline.scopes, scopes)]);
  return { ...baseline, gaps: [...baseline.gaps, ...gaps] };
}
