// All the flows of one run, resolved once for the checks that need them.
import type { CheckContext } from "../../analysis/context.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { DeclaredFlow, type UnresolvedReference } from "./declared-flow.ts";
import type { RulesOf } from "./flow-path.ts";
import { FlowReferences } from "./flow-references.ts";
import { indexFlowRules } from "./flow-rules.ts";
import { HostIndex } from "./host-index.ts";
import { resolveProfileFlows } from "./profile-flows.ts";
import type { ResolvedFlow } from "./resolved-flow.ts";

interface ResolvedFlows {
  readonly flows: readonly ResolvedFlow[];
  readonly unresolved: readonly UnresolvedReference[];
  readonly rulesOf: RulesOf;
}

function resolveAll(context: CheckContext): ResolvedFlows {
  const tools = { context, hostIndex: new HostIndex(context), references: new FlowReferences(context) };
  const declared = context.baseline.flows.map((flow) => new DeclaredFlow(flow, tools));
  return {
    flows: [
      ...declared.flatMap(({ flows }) => flows),
      ...context.clusters.flatMap((cluster) => resolveProfileFlows(cluster, tools)),
    ],
    unresolved: declared.flatMap(({ unresolved }) => unresolved),
    rulesOf: indexFlowRules(context),
  };
}

export const resolvedFlows: (context: CheckContext) => ResolvedFlows = memoiseWeak(resolveAll);
