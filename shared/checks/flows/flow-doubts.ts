// The part of `reference-unresolved` that is about flows.
import type { Context } from "../../analysis/context.ts";

import { ESTATE, NO_TAGS } from "../../model/resource.ts";
import { causeOf } from "../../paths/flows/declared.ts";
import { docketOf } from "../../paths/flows/docket.ts";
import { uniqueBy } from "../../util/collections.ts";
import type { Lead } from "../check.ts";

export function flowDoubts(context: Context): Lead[] {
  const isScan = context.mode === "scan";
  const doubts = docketOf(context).doubts.filter(({ needsScan }) => isScan || !needsScan);
  return uniqueBy(doubts, ({ flow, party }) => `${causeOf(flow)}\0${party.text}`).map(
    ({ flow, party, reason, candidates }) => {
      const [name, scope] = [causeOf(flow), isScan ? ESTATE : flow.source];
      return {
        about: { id: name, name, kind: "flow", tags: NO_TAGS, place: flow.place, scope, networks: [] },
        direction: "ingress",
        cause: party.text,
        judge: () => ({
          severity: "medium",
          summary: `${party.text} has no ${candidates ? "single " : ""}value: ${reason}`,
          notes: ["Until it has one, that end of the flow is not checked."],
          remedy: candidates
            ? "Say which is meant: use its id, add @ACCOUNT or @SCOPE, or write a glob for all of them."
            : "Correct the reference, or let the scan read what it names.",
          rules: [],
          candidates,
        }),
      };
    },
  );
}
