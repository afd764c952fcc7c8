// Applies a baseline's code to the estate: creates firewalls, updates their rules, attaches and deletes them.
import type { CheckContext } from "../analysis/context.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { Scope } from "../model/estate.ts";
import type { NotPreviewed } from "../model/preview-report.ts";
import { isServedList } from "./allowlists.ts";
import { findMoves, isStillAttached, type Moves, reattach } from "./attach.ts";
import { notPreviewed } from "./code.ts";
import { stageCreated } from "./created.ts";
import { type AppliedRules, applyRules } from "./firewalls.ts";

export type ContextBuilder = (scopes: readonly Scope[], baseline: Baseline) => CheckContext;

export interface Applied extends Pick<AppliedRules, "manual" | "notPreviewed"> {
  /** The estate as it would be. */
  readonly context: CheckContext;
}

function findDeleted(
  { disowned }: AppliedRules,
  { unreadSources }: Baseline,
  moves: Moves,
): { deleted: Set<string>; unsure: NotPreviewed[] } {
  const deleted = new Set<string>();
  const unsure: NotPreviewed[] = [];
  for (const [fw, former] of disowned) {
    if (isServedList(fw.firewall)) {
      // Code that stops limiting a service looks the same as code that drops it.
      if (!former.optional || fw.threshold.exposedBy(fw.firewall.ingress).isEmpty())
        unsure.push(notPreviewed(former, "its list leaves the code, which may open it to all, or delete it"));
    } else if (unreadSources.some(({ harmless }) => !harmless)) {
      unsure.push(notPreviewed(former, "it is deleted, unless code that was not read declares it"));
    } else {
      deleted.add(fw.firewall.id);
      if (isStillAttached(fw, moves))
        unsure.push(
          notPreviewed(former, "it is deleted while in use; its hosts are taken to get no other in its place"),
        );
    }
  }
  return { deleted, unsure };
}

function listUnread({ baseline, ambiguous }: CheckContext): NotPreviewed[] {
  const unread = baseline.unreadSources.filter(({ harmless, skipped }) => !harmless && !skipped);
  return [
    ...unread.map(({ id, reason, place }) => ({ id, kind: "source", reason, file: place.file, line: place.line })),
    ...ambiguous.map(({ entry }) => notPreviewed(entry, "several firewalls fit it")),
  ];
}

/** `today` is the context of `scopes` as they were read. `base` is the code that the change starts from. */
export function applyBaseline(
  today: CheckContext,
  scopes: readonly Scope[],
  build: ContextBuilder,
  base?: Baseline,
): Applied {
  const staged = stageCreated(today, scopes);
  const context = staged.created.size > 0 ? build(staged.scopes, staged.baseline) : today;
  const { moves, unplaced } = findMoves(context);
  const applied = applyRules(context, staged.scopes, { base });
  const { deleted, unsure } = findDeleted(applied, context.baseline, moves);
  const stays = ({ id }: { readonly id: string }): boolean => !deleted.has(id);
  const after = applied.scopes.map((scope) =>
    reattach(
      { ...scope, firewalls: scope.firewalls.filter(stays), prefixLists: scope.prefixLists.filter(stays) },
      moves,
      deleted,
    ),
  );
  return {
    context: build(after, context.baseline),
    manual: applied.manual,
    notPreviewed: [...listUnread(today), ...staged.notPreviewed, ...applied.notPreviewed, ...unsure, ...unplaced],
  };
}
