// All the flows of one run, resolved once for the checks that need them.
import type { Context } from "../../analysis/context.ts";

import { perObject } from "../../util/cache.ts";
import { Census } from "./census.ts";
import { DeclaredFlow, type Doubt } from "./declared.ts";
import type { RulesOf } from "./passage.ts";
import { trialsOf } from "./profiled.ts";
import { References } from "./references.ts";
import { rulesIn } from "./rules.ts";
import type { Trial } from "./trial.ts";

interface Docket {
  readonly trials: readonly Trial[];
  readonly doubts: readonly Doubt[];
  readonly rulesOf: RulesOf;
}

function draw(context: Context): Docket {
  const tools = { context, census: new Census(context), references: new References(context) };
  const declared = context.baseline.flows.map((flow) => new DeclaredFlow(flow, tools));
  return {
    trials: [
      ...declared.flatMap(({ trials }) => trials),
      ...context.clusters.flatMap((cluster) => trialsOf(cluster, tools)),
    ],
    doubts: declared.flatMap(({ doubts }) => doubts),
    rulesOf: rulesIn(context),
  };
}

export const docketOf: (context: Context) => Docket = perObject(draw);
