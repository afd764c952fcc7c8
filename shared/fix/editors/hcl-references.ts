// Writes a gateway's addresses in Terraform, as references where the module declares them.
import { posix } from "node:path";
import { type DeclaredAddress, endpointsOf } from "../../model/rule.ts";
import { cidrs, toAddresses } from "../../packets/address.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { unique, uniqueBy } from "../../util/collections.ts";
import type { SourceReplacement } from "../goal.ts";
import { formatLike } from "../source-text.ts";
import type { HclSite } from "./hcl-file.ts";
import { canRefer } from "./hcl-uses.ts";

/** Without a scan, assumes the gateway that the finding names, or the module's only one. */
function guessAddresses(all: readonly DeclaredAddress[], { nat }: SourceReplacement): DeclaredAddress[] {
  const sent = all.filter(({ peer }) => peer.reference?.kind === "nat");
  const named = sent.filter(({ peer }) => peer.text === nat?.text);
  const own = named.length > 0 || unique(sent.map(({ peer }) => peer.text)).length > 1 ? named : sent;
  const addresses = own.filter((each) => !isGateway(each));
  return addresses.length > 0 ? addresses : own;
}

function isGateway({ expression }: DeclaredAddress): boolean {
  return expression.includes("aws_nat_gateway.");
}

/** One declaration for each wanted address. An Elastic IP is preferred: it is known before its gateway is built. */
function matchAddresses(all: readonly DeclaredAddress[], wanted: Ranges, { fw }: SourceReplacement): DeclaredAddress[] {
  const fitting = [...all.filter(isGateway), ...all.filter((each) => !isGateway(each))]
    .map((each) => ({ ...each, peer: fw.ruleContext.resolver.resolve(each.peer) }))
    .filter(({ peer }) => !peer.endpoints.isEmpty() && wanted.covers(peer.endpoints));
  return uniqueBy(fitting, ({ peer }) => peer.endpoints.edges.join());
}

/** Expressions for the new sources, if they can be written at this site. */
export function natReferences(site: HclSite, change: SourceReplacement, withLength: boolean): string[] | undefined {
  const { nat, sources, rule } = change;
  if (!nat) return undefined;
  const folder = posix.dirname(site.file.path);
  const near = rule.declaredAddresses?.filter(({ file }) => posix.dirname(posix.normalize(file)) === folder) ?? [];
  const wanted = sources && cidrs(sources);
  const own = wanted ? matchAddresses(near, wanted, change) : guessAddresses(near, change);
  const expressions = own.map(({ expression }) => expression);
  if (own.length === 0 || !canRefer(site, expressions)) return undefined;
  const rest = wanted ? toAddresses(wanted.subtract(endpointsOf(own.map(({ peer }) => peer)))) : [];
  const format = ({ expression, isBlock }: DeclaredAddress): string =>
    withLength && !isBlock ? `"\${${expression}}/32"` : expression;
  return [...own.map(format), ...quoteSources(rest, withLength)];
}

export function quoteSources(sources: readonly string[], withLength: boolean): string[] {
  return formatLike(withLength ? "/" : "", sources).map((source) => `"${source}"`);
}
