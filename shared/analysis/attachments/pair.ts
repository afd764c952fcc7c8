// Pairs each declared attachment with its live firewall and holder. What is not certain is left out.
import { type AttachedFirewall, type Attachment, hasId } from "../../baseline/model/attachment.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import type { Firewall } from "../../model/firewall.ts";
import { resourceGroupOf, scopedId } from "../../model/resource.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { groupAlike, groupBy, groupByEach, present, unique } from "../../util/collections.ts";
import type { CheckContext } from "../context.ts";
import type { FirewallContext } from "../match-estate.ts";
import { isWithin } from "../placement.ts";
import { codeKey, type ReferenceIndex } from "../reference-index.ts";
import { findHolders, type LiveHolder } from "./holders.ts";

/** One firewall of an attachment. */
interface WrittenAttachment {
  readonly attachment: Attachment;
  readonly written: AttachedFirewall;
}

interface DeclaredAttachment extends WrittenAttachment {
  readonly fw: FirewallContext;
}

export interface PairedAttachment extends DeclaredAttachment {
  readonly holder: LiveHolder;
}

function findFirewalls({ attachment, written }: WrittenAttachment, { firewalls }: ReferenceIndex): Firewall[] {
  const [match] = written.matches;
  if (!match) return [];
  // Every VPC of every account has a group named `default`, so that name does not tell which is meant.
  const isTold = match.id ?? match.network ?? (hasId(attachment.holder) || !attachment.holder.declaredAs);
  return firewalls.find(match).filter(({ name }) => name !== "default" || isTold);
}

/** Built once for an estate, since every simulated change checks an excerpt of it again. */
const indexWanted = memoiseWeak(({ attachments }: Baseline) =>
  memoiseWeak((references: ReferenceIndex) => {
    const all = attachments.flatMap((attachment) => attachment.firewalls.map((written) => ({ attachment, written })));
    return groupByEach(all, (each) =>
      each.written.entry ? [codeKey(each.written.entry)] : findFirewalls(each, references).map(scopedId),
    );
  }),
);

/** The attachments that name the firewall, whether or not their holders can be paired. */
export function attachmentsOf(fw: FirewallContext, { baseline, references }: CheckContext): DeclaredAttachment[] {
  if (baseline.attachments.length === 0) return [];
  const index = indexWanted(baseline)(references);
  return unique([scopedId(fw.firewall), ...(fw.declared?.entries ?? []).map(codeKey)])
    .flatMap((key) => index.get(key) ?? [])
    .filter(({ attachment }) => isWithin(attachment, fw.scope.id))
    .map((each) => ({ ...each, fw }));
}

/**
 * An interface of RDS does not name its database, so it is known by a group that the code makes for that database alone.
 * With none, the database may be one that is not deployed yet. If it is known to be, the interfaces with another declared
 * database's groups are ruled out. What is left counts only if it all has the same groups.
 */
function narrowToDatabase(
  found: PairedAttachment[],
  claimed: ReadonlyMap<string, DeclaredAttachment[]>,
): PairedAttachment[] {
  const attachment = found[0]?.attachment;
  const claimsOn = ({ holder }: PairedAttachment): DeclaredAttachment[][] =>
    present(holder.firewalls?.map((id) => claimed.get(id)) ?? []);
  const isOwn = (claim: DeclaredAttachment): boolean => claim.attachment === attachment;
  const isMark = (claims: readonly DeclaredAttachment[]): boolean =>
    claims.every(isOwn) && claims.some(({ written }) => attachment?.holder.exists || written.entry);
  const marked = found.filter((each) => claimsOn(each).some(isMark));
  const free = found.filter((each) => claimsOn(each).every((claims) => claims.some(isOwn)));
  const left = marked.length > 0 || !attachment?.holder.exists ? marked : free;
  return unique(left.map(({ holder }) => String(holder.firewalls))).length === 1 ? left : [];
}

/** Of several NSGs of one name, a holder takes the one in its own resource group. */
function withOneFirewall(same: readonly PairedAttachment[]): readonly PairedAttachment[] {
  if (same.length === 1) return same;
  const near = same.filter(({ fw, holder }) => resourceGroupOf(fw.firewall.id) === resourceGroupOf(holder.id));
  return near.length === 1 ? near : [];
}

/** `claims` are the firewalls of one scope that one written firewall may stand for. */
function pairClaims(
  claims: readonly DeclaredAttachment[],
  ofDatabases: ReadonlyMap<string, DeclaredAttachment[]>,
): PairedAttachment[] {
  const found = claims.flatMap((claim) =>
    findHolders(claim.attachment.holder, claim.fw.scope, claim.fw.firewall).map((holder) => ({ ...claim, holder })),
  );
  const declared = claims[0]?.attachment.holder;
  if (!declared?.declaredAs) return groupAlike(found, ({ holder }) => holder).flatMap(withOneFirewall);
  if (declared.kind === "database") return narrowToDatabase(found, ofDatabases);
  return found.length === 1 ? found : [];
}

/** Two resources of one deployment are never the same holder, so a name that fits both proves neither. */
function withoutContested(all: readonly PairedAttachment[]): PairedAttachment[] {
  const byName = all.filter(({ attachment: { holder } }) => holder.declaredAs && !holder.address && !hasId(holder));
  const groups = groupBy(byName, ({ attachment, holder }) => `${attachment.source} ${holder.scope} ${holder.id}`);
  const isContested = (same: readonly PairedAttachment[]): boolean =>
    // On Azure a name is part of the id, so two declarations of it do mean one holder.
    !resourceGroupOf(same[0]?.holder.id ?? "") &&
    unique(same.map(({ attachment }) => attachment.holder.declaredAs)).length > 1;
  const contested = new Set([...groups.values()].filter(isContested).flat());
  return all.filter((each) => !contested.has(each));
}

export function pairAttachments(context: CheckContext): PairedAttachment[] {
  const byScope = groupBy(
    context.firewallContexts.flatMap((fw) => attachmentsOf(fw, context)),
    ({ fw }) => fw.scope,
  );
  return [...byScope.values()].flatMap((claims) => {
    const ofDatabases = groupBy(
      claims.filter(({ attachment }) => attachment.holder.kind === "database"),
      ({ fw }) => fw.firewall.id,
    );
    const byWritten = groupAlike(claims, ({ attachment }) => attachment).flatMap((own) =>
      groupAlike(own, ({ written }) => written),
    );
    return withoutContested(byWritten.flatMap((own) => pairClaims(own, ofDatabases)));
  });
}
