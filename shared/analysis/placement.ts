// Where a baseline entry's firewall could be, for telling "it is not there" from "we did not look there".
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import type { Scope } from "../model/estate.ts";
import type { FirewallKind } from "../model/firewall.ts";
import { couldLieIn } from "../model/match.ts";
import { type Cloud, parseScope, UNKNOWN } from "../model/resource.ts";
import type { ScopeSelection } from "../model/scope-selection.ts";

const CLOUD_OF: Partial<Record<FirewallKind, Cloud>> = {
  "security-group": "aws",
  "network-acl": "aws",
  "prefix-list": "aws",
  "network-security-group": "azure",
};

export function cloudOf({ kind }: DesiredFirewall): Cloud | undefined {
  return CLOUD_OF[kind];
}

export function isWithin({ within = [] }: Pick<DesiredFirewall, "within">, scope: string): boolean {
  return within.every((match) => couldLieIn(match, scope));
}

export function couldHold(scope: string, entry: DesiredFirewall): boolean {
  const { matches } = entry;
  const cloud = cloudOf(entry);
  const fits = matches.length === 0 || matches.some((match) => couldLieIn(match, scope));
  return (!cloud || cloud === parseScope(scope).cloud) && isWithin(entry, scope) && fits;
}

/** The scopes that the baseline asks for and this scan does not have, as when a flag narrowed it. */
export function leftOut({ aws, azure, excludes }: ScopeSelection, scopes: readonly string[]): string[] {
  const orAny = (names: readonly string[] | undefined): readonly string[] =>
    names?.length === 0 ? [UNKNOWN] : (names ?? []);
  const wanted = [
    ...orAny(aws?.regions).map((region) => `aws:${UNKNOWN}:${region}`),
    ...orAny(azure?.subscriptions).map((id) => `azure:${id.toLowerCase()}`),
  ];
  const isHere = (id: string): boolean =>
    scopes.some((scope) => id.split(":").every((part, index) => part === UNKNOWN || part === scope.split(":")[index]));
  return wanted.filter((id) => !excludes(id) && !isHere(id));
}

export function candidateScopes(
  entry: DesiredFirewall,
  scopes: readonly Scope[],
  selection: ScopeSelection,
): { read: string[]; unread: string[] } {
  const candidates = scopes.filter(({ id, status }) => status !== "skipped" && couldHold(id, entry));
  const wasRead = ({ listed, status }: Scope): boolean =>
    entry.kind === "kubernetes-api"
      ? listed.has("clusters")
      : listed.has("firewalls") && (status === "complete" || entry.kind !== "network-acl");
  return {
    read: candidates.filter(wasRead).map(({ id }) => id),
    unread: [
      ...candidates.filter((scope) => !wasRead(scope)).map(({ id }) => id),
      ...leftOut(
        selection,
        scopes.map(({ id }) => id),
      ).filter((id) => couldHold(id, entry)),
    ],
  };
}
