// The part of `reference-unresolved` that is about flows.

import type { CheckContext } from "../../analysis/context.ts";
import { ESTATE, NO_TAGS } from "../../model/resource.ts";
import { resolvedFlows } from "../../paths/flows/all-flows.ts";
import { flowCause } from "../../paths/flows/declared-flow.ts";
import { uniqueBy } from "../../util/collections.ts";
import type { Candidate } from "../check.ts";
import { describeUnresolved } from "../wording.ts";

export function findUnresolvedFlows(context: CheckContext): Candidate[] {
  const isScan = context.mode === "scan";
  const unresolved = resolvedFlows(context).unresolved.filter(({ needsScan }) => isScan || !needsScan);
  return uniqueBy(unresolved, ({ flow, peer }) => `${flowCause(flow)}\0${peer.text}`).map(({ flow, peer, ...why }) => {
    const [name, scope] = [flowCause(flow), isScan ? ESTATE : flow.source];
    return {
      about: { id: name, name, kind: "flow", tags: NO_TAGS, place: flow.place, scope, networks: [] },
      direction: "ingress",
      cause: peer.text,
      describe: () => ({
        ...describeUnresolved(peer.text, why, "Correct the reference, or let the scan read what it names."),
        notes: ["Until it has one, that end of the flow is not checked."],

        rules: [],
      }),
    };
  });
}
