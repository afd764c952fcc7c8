import { globMatches } from "../model/match.ts";
import type { AwsSelection, ScopeSelection } from "../model/scope-selection.ts";
import { present, unique } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import type { ScopeSettings } from "./model/baseline.ts";

/** The combined selection of several baselines. */
export function mergeScopes(parts: readonly { readonly scopes?: ScopeSettings }[]): ScopeSelection {
  const settings = present(parts.map((part) => part.scopes));
  const aws = present(settings.map((each) => each.aws));
  const subscriptions = present(settings.map(({ azure }) => azure?.subscriptions));
  const exclude = settings
    .flatMap((each) => each.exclude)
    .map((glob) => glob.toLowerCase().replace(/^aws:\d{12}$/, "$&:*"));
  return {
    aws: aws.length > 0 ? mergeAws(aws) : undefined,
    azure: subscriptions.length > 0 ? { subscriptions: mergeLists(subscriptions) } : undefined,
    excludes: (scope) => exclude.some((glob) => globMatches(glob, scope.toLowerCase())),
    excludedKinds: unique(settings.flatMap(({ excludedKinds = [] }) => excludedKinds)),
  };
}

function mergeAws(selections: readonly AwsSelection[]): AwsSelection {
  const accounts = unique(selections.flatMap((each) => each.accounts ?? []));
  const organizations = present(selections.map((each) => each.organization));
  const organization = {
    units: mergeLists(organizations.map(({ units }) => units)),
    excludedUnits: unique(organizations.flatMap(({ excludedUnits }) => excludedUnits)),
  };
  return {
    regions: mergeLists(selections.map(({ regions }) => regions)),
    accounts: accounts.length > 0 ? accounts : undefined,
    organization: organizations.length > 0 ? organization : undefined,
    role: requireSame(selections, "role"),
    externalId: requireSame(selections, "externalId"),
  };
}

/** An empty list means all, so it absorbs the others. */
function mergeLists(lists: readonly (readonly string[])[]): string[] {
  return lists.some((list) => list.length === 0) ? [] : unique(lists.flat());
}

function requireSame(selections: readonly AwsSelection[], key: "role" | "externalId"): string | undefined {
  const values = unique(present(selections.map((each) => each[key])));
  if (values.length > 1) throw new InputError(`the baselines disagree on scopes.aws.${key}: ${values.join(", ")}`);
  return values[0];
}
