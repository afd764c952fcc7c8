// The firewalls that an apply would create.
import type { CheckContext } from "../analysis/context.ts";
import { entryResource } from "../analysis/declared.ts";
import { findPossibleScopes } from "../analysis/placement.ts";
import type { Baseline, DesiredFirewall } from "../baseline/model/baseline.ts";
import { asCreated } from "../baseline/model/replacement.ts";
import type { Scope } from "../model/estate.ts";
import { buildPolicies, type Firewall, KIND_TRAITS } from "../model/firewall.ts";
import { escapeGlob, matches } from "../model/match.ts";
import { NSG_DEFAULT_RULES } from "../model/nsg-rules.ts";
import type { NotPreviewed } from "../model/preview-report.ts";
import { serviceListOf } from "../model/service-lists/all.ts";
import { listKindOf } from "../model/service-lists/kinds.ts";
import { append } from "../util/collections.ts";
import { isDeployed, notPreviewed } from "./code.ts";

export interface Staged {
  /** With each new firewall, as yet without rules. */
  readonly scopes: readonly Scope[];
  /** In which each new firewall's entry finds it by id. */
  readonly baseline: Baseline;
  readonly created: ReadonlyMap<DesiredFirewall, Firewall>;
  readonly notPreviewed: readonly NotPreviewed[];
}

/** The firewall in each scope that could hold it. A network that the code names narrows them down. */
function placements(entry: DesiredFirewall, scopes: readonly Scope[]): Firewall[] {
  const network = entry.matches.find((match) => match.network)?.network;
  const policies = buildPolicies(entry.kind === "network-security-group" ? NSG_DEFAULT_RULES : []);
  const all = scopes.map(({ id, topology }) => {
    const blank = { ...entryResource(entry, id), ...policies };
    const own = [...topology.networks.values()].filter(
      (each) => network && matches({ network }, { ...blank, networks: [each] }),
    );
    return { ...blank, networks: own.length === 1 ? own : [] };
  });
  const inNetwork = all.filter(({ networks }) => networks.length > 0);
  return inNetwork.length > 0 ? inNetwork : all;
}

const UNREAD = "it may lie in a scope that was not read";

/** Undefined unless all the scopes that could hold it were read. */
function findReadScopes(entry: DesiredFirewall, context: CheckContext, scopes: readonly Scope[]): string[] | undefined {
  const { read, unread } = findPossibleScopes(entry, scopes, context.baseline.scopes);
  return read.length > 0 && unread.length === 0 ? read : undefined;
}

function place(entry: DesiredFirewall, context: CheckContext, scopes: readonly Scope[]): Firewall | string {
  if (entry.partial) return "its rules are for a firewall that was not found";
  if (entry.isDefault || (entry.kind === "network-acl" && entry.matches.length === 0 && !entry.isNew))
    return "nothing tells which network ACL it is";
  if (entry.unnamed && !entry.isNew) return `it is not known whether it is new: ${entry.unnamed.reason}`;
  const read = findReadScopes(entry, context, scopes);
  if (!read) return UNREAD;
  const [first, ...others] = placements(
    entry,
    scopes.filter(({ id }) => read.includes(id)),
  );
  return first && others.length === 0 ? first : "it is new, and the code does not say in which account and region";
}

/** A new firewall's id is its address in the code, as in `lint`. */
export function stageCreated(context: CheckContext, scopes: readonly Scope[]): Staged {
  const created = new Map<DesiredFirewall, Firewall>();
  const byScope = new Map<string, Firewall[]>();
  const left = context.unreadLists.filter(isDeployed).map((entry) => notPreviewed(entry, "its entries were not read"));
  const isExcluded = ({ kind }: DesiredFirewall): boolean =>
    context.baseline.scopes.excludedKinds?.some((each) => each === kind) ?? false;
  for (const entry of context.unmatched.filter(isDeployed)) {
    // A new service that is open by default, and guarded by identity, changes nothing worth showing.
    const isList = listKindOf(entry.kind) && !(entry.optional && serviceListOf(entry.kind)?.grading === "identity");
    const isAcl = entry.kind === "network-acl";
    if (KIND_TRAITS[entry.kind].role !== "group" && !isList && !isAcl) {
      // A list that matches nothing may be a live one that was not read.
      const isWatchedList = entry.kind === "prefix-list" || (listKindOf(entry.kind) && !isExcluded(entry));
      if (isWatchedList && !findReadScopes(entry, context, scopes)) left.push(notPreviewed(entry, UNREAD));
      continue;
    }
    const placed = place(entry, context, scopes);
    if (typeof placed === "string") left.push(notPreviewed(entry, placed));
    else {
      const isTaken = byScope.get(placed.scope)?.some(({ id }) => id === placed.id);
      const firewall = isTaken ? { ...placed, id: `${entry.source}:${entry.id}` } : placed;
      created.set(entry, firewall);
      append(byScope, firewall.scope, firewall);
    }
  }
  const firewalls = context.baseline.firewalls.map((entry) => {
    const id = created.get(entry)?.id;
    return id ? { ...asCreated(entry), matches: [{ id: [escapeGlob(id)] }] } : entry;
  });
  return {
    scopes: scopes.map((scope) => ({ ...scope, firewalls: [...scope.firewalls, ...(byScope.get(scope.id) ?? [])] })),
    baseline: { ...context.baseline, firewalls },
    created,
    notPreviewed: left,
  };
}
