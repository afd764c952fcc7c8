import { memoise, memoiseBy, memoiseWeak } from "../util/cache.ts";
import { append, present, unique } from "../util/collections.ts";
import { cloudOf, parseScope, UNKNOWN } from "./cloud.ts";
import { type Resource, resourceGroupOf } from "./resource.ts";

/** Any one of the globs may match. `*` and `?` are wildcards, and a backslash escapes the next character. */
type Globs = readonly string[];

/** Selects resources. Every field that is given must match. */
export interface Match {
  readonly name?: Globs;
  readonly id?: Globs;
  readonly kind?: Globs;
  readonly tags?: Readonly<Record<string, Globs>>;
  readonly scope?: Globs;
  /** An AWS account or an Azure subscription. */
  readonly account?: Globs;
  readonly region?: Globs;
  /** The id or name of a VPC or virtual network. */
  readonly network?: Globs;
  readonly resourceGroup?: Globs;
}

export function escapeGlob(text: string): string {
  return text.replace(/[*?\\]/g, "\\$&");
}

export function isGlob(pattern: string): boolean {
  return /[*?]/.test(pattern) && /[*?]/.test(pattern.replace(/\\./g, ""));
}

function unescapeGlob(pattern: string): string {
  return pattern.includes("\\") ? pattern.replace(/\\(.)/g, "$1") : pattern;
}

// Backtracks to the last star only, where a regular expression could take exponential time.
export function globMatches(pattern: string, text: string): boolean {
  if (pattern === text && !pattern.includes("\\")) return true;
  let retry: { at: number; from: number } | undefined;
  let at = 0;
  let from = 0;
  while (from < text.length) {
    const escaped = pattern[at] === "\\" && at + 1 < pattern.length;
    if (pattern[at] === "*") {
      at += 1;
      retry = { at, from };
    } else if (pattern[at] === "?" || pattern[escaped ? at + 1 : at] === text[from]) {
      at += escaped ? 2 : 1;
      from += 1;
    } else if (retry) {
      retry.from += 1;
      ({ at, from } = retry);
    } else return false;
  }
  while (pattern[at] === "*") at += 1;
  return at === pattern.length;
}

export function accepts(
  globs: Globs | undefined,
  values: readonly (string | undefined)[],
  caseMatters = false,
): boolean {
  if (!globs) return true;
  for (const value of values) {
    if (value === undefined) continue;
    const text = caseMatters ? value : value.toLowerCase();
    for (const glob of globs) if (globMatches(caseMatters ? glob : glob.toLowerCase(), text)) return true;
  }
  return false;
}

function tagOf(resource: Resource, key: string, caseMatters: boolean): string | undefined {
  if (caseMatters) return resource.tags.get(key);
  return [...resource.tags].find(([own]) => own.toLowerCase() === key.toLowerCase())?.[1];
}

/** Whether the match could select something in the scope. An unknown part of the scope's id matches anything. */
export function mayMatchScope(match: Match, scope: string): boolean {
  const { cloud, account, region } = parseScope(scope);
  const allows = (globs: Globs | undefined, value: string | undefined): boolean =>
    !value || value === UNKNOWN || accepts(globs, [value]);
  const partsMatch = (glob: string): boolean => {
    const [ownCloud = "", ownAccount = "*", ownRegion = "*"] = glob.split(":");
    return allows([ownCloud], cloud) && allows([ownAccount], account) && allows([ownRegion], region);
  };
  const isPartial = account === UNKNOWN || region === UNKNOWN;
  const inScope = !cloud || accepts(match.scope, [scope]) || (isPartial && Boolean(match.scope?.some(partsMatch)));
  return inScope && allows(match.account, account) && allows(match.region, region);
}

function matchesScope(match: Match, resource: Resource): boolean {
  if (!match.scope && !match.account && !match.region) return true;
  const { cloud, account, region = resource.region } = parseScope(resource.scope);
  // A linted file is in no account, so it passes any scope, account or region filter.
  if (!cloud) return true;
  return accepts(match.scope, [resource.scope]) && accepts(match.account, [account]) && accepts(match.region, [region]);
}

function hasTags({ tags }: Match, resource: Resource, caseMatters: boolean): boolean {
  for (const key in tags) {
    const value = tagOf(resource, key, caseMatters);
    if (value === undefined || !accepts(tags[key], [value], true)) return false;
  }
  return true;
}

const caseMattersIn = memoise((scope: string) => cloudOf(scope)?.caseSensitive ?? false);

function networkNames({ networks }: Resource): string[] {
  return networks.flatMap(({ id, name }) => [id, name]);
}

export function matches(match: Match, resource: Resource): boolean {
  const caseMatters = caseMattersIn(resource.scope);
  return (
    hasTags(match, resource, caseMatters) &&
    accepts(match.name, [resource.name], caseMatters) &&
    accepts(match.id, [resource.id]) &&
    accepts(match.kind, [resource.kind]) &&
    (!match.resourceGroup || accepts(match.resourceGroup, [resourceGroupOf(resource.id)])) &&
    (!match.network || accepts(match.network, networkNames(resource), caseMatters)) &&
    matchesScope(match, resource)
  );
}

export function describeMatch(match: Match): string {
  const { tags = {}, ...fields } = match;
  const ofTags = Object.entries(tags).map(([key, globs]) => [`tag ${key}`, globs] as const);
  const all = [...Object.entries(fields), ...ofTags];
  return all.flatMap(([field, globs]) => (globs ? `${field} ${globs.map(unescapeGlob).join(" or ")}` : [])).join(", ");
}

type IndexedField = "id" | "name" | "tags";

/** Finds resources without trying each, wherever a match gives an id, a name or a tag value, or the start of one. */
export class ResourceIndex<T extends Resource> {
  readonly all: readonly T[];

  /** One index for each field and prefix length, built on first use. */
  readonly #indexOf = memoise((field: IndexedField) =>
    memoise((length: number) => {
      const index = new Map<string, T[]>();
      for (const item of this.all) {
        for (const key of field === "tags" ? item.tags.values() : [item[field]])
          append(index, key.toLowerCase().slice(0, length), item);
      }
      return index;
    }),
  );

  constructor(all: readonly T[]) {
    this.all = all;
  }

  /** As `find`, for a match that many firewalls ask about. Equal matches get the very same list. */
  readonly findShared = memoiseWeak(
    memoiseBy(
      (match: Match): readonly T[] => this.find(match),
      (match) => JSON.stringify(match),
    ),
  );

  find(match: Match): T[] {
    const byTags = Object.values(match.tags ?? {}).map((globs) => this.#lookUp("tags", globs));
    const shortlists = present([this.#lookUp("id", match.id), this.#lookUp("name", match.name), ...byTags]);
    const candidates = shortlists.sort((a, b) => a.length - b.length)[0] ?? this.all;
    return (candidates.length > 1 ? unique(candidates) : candidates).filter((item) => matches(match, item));
  }

  #lookUp(field: IndexedField, globs: Globs | undefined): readonly T[] | undefined {
    const lists = globs?.map((glob) => {
      const start = unescapeGlob(/^(?:\\.|[^*?])*/s.exec(glob)?.[0] ?? "").toLowerCase();
      return this.#indexOf(field)(isGlob(glob) ? start.length : Infinity).get(start) ?? [];
    });
    return lists?.length === 1 ? lists[0] : lists?.flat();
  }
}

/** The globs that match this text alone. */
export function exactly(text: string | undefined): string[] | undefined {
  return text === undefined ? undefined : [escapeGlob(text)];
}
