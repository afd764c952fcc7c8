// Flows, `explain` and exposure against a naive walk of one packet. PATH_ESTATES=2000 PATH_SEED=7 tries more estates.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { explain } from "../../../shared/paths/explain/explain.ts";
import { parseService } from "../../../shared/paths/explain/query.ts";
import { readScopes } from "../../../shared/scan.ts";
import { baselineOf, findingsOf, scanOf } from "../../support/scan.ts";
import { flows } from "../flows/support.ts";
import { awsEstates } from "./aws.ts";
import { azureEstates } from "./azure.ts";
import type { Walked } from "./support.ts";

const COUNT = Number(process.env.PATH_ESTATES ?? 120);
const SEED = Number(process.env.PATH_SEED ?? 1);
const NO_BASELINE = await baselineOf();
const REACH_OUTCOMES = { reachable: "allowed", unknown: "unknown" };

const outcomeOf = (findings) =>
  REACH_OUTCOMES[Object.keys(REACH_OUTCOMES).find((reach) => findings.some((each) => each.reach === reach))] ??
  "blocked";

const STATED = /This assumes that no Internet traffic|judged by the firewalls alone/;
const states = (notes = []) => notes.some((note) => STATED.test(note));

/** Each answer of the product beside the walk's. A required flow does not tell `allowed` from `unknown`. */
async function answersOn(snapshots, { questions, exposure }: Walked) {
  const scopes = readScopes(snapshots, NO_BASELINE);
  const ask = (from: string, to: string) => explain(from, to, parseService("22"), scopes, NO_BASELINE);
  const written = questions.flatMap(({ from, to }) => [`require ${from} ${to} 22`, `forbid ${from} ${to} 22`]);
  const report = await scanOf(snapshots, flows(...written));
  const ofFlows = questions.flatMap(({ to, from, outcome: walked, by }) => {
    // A flow's finding is on its destination or, where that is outside the estate, on its source.
    const about = (to.startsWith("group:") ? to : from).slice("group:".length);
    const found = (check: string) => findingsOf(report, check).filter(({ resource }) => resource.name === about);
    const { outcome, notes } = ask(from, to);
    const [dropped] = found("flow-blocked");
    const passing = walked === "blocked" ? "unknown" : walked;
    return [
      { of: "explain", given: outcome, isStated: states(notes) },
      { of: "require", given: dropped ? "blocked" : passing, isStated: states(dropped?.notes) },
      { of: "forbid", given: outcomeOf(found("flow-forbidden")), isSilent: found("flow-forbidden").length === 0 },
    ].map((each) => ({ ...each, to, walked, by, explained: outcome, hasStated: states(notes) }));
  });
  const exposed = findingsOf(report, "internet-exposure").filter(
    ({ resource, traffic }) => resource.name === exposure.target && traffic.some(({ ports }) => ports.includes("22")),
  );
  const { outcome, notes } = ask("internet", `group:${exposure.target}`);
  const ofExposure = [
    { of: "explain", given: outcome, isStated: states(notes) },
    {
      of: "exposure",
      given: outcomeOf(exposed),
      isStated: exposed.some((each) => states(each.notes)),
      isSilent: exposed.length === 0,
    },
  ].map((each) => ({
    ...each,
    to: "inside",
    walked: exposure.outcome,
    by: exposure.by,
    explained: outcome,
    hasStated: states(notes),
  }));
  return [...ofFlows, ...ofExposure];
}

/** Without its balancer nothing shows a way in, and `blocked` may then assume that there is none. */
const BALANCER_KINDS = ["LoadBalancers", "Listeners", "TargetGroups", "TargetHealthDescriptions", "NetworkInterfaces"];

function isPermitted({ given, walked, by, isStated, isSilent, explained, hasStated }, kind: string) {
  if (given === walked || given === "unknown") return true;
  if (given !== "blocked") return false;
  // There is a finding only for what the firewalls are known to admit.
  if (isSilent && (explained === "unknown" || hasStated)) return true;
  return isStated || (by === "Internet" && BALANCER_KINDS.includes(kind));
}

function kindOf({ body }) {
  if (body.virtualNetworkId) return "adminRules";
  return body.value
    ? (body.type?.replace("Microsoft.Network/", "") ?? body.value[0].id.split("/").at(-2))
    : Object.keys(body)[0];
}

const without = (snapshots, kind: string) =>
  snapshots.map((each) => ({ ...each, replies: each.replies.filter((reply) => kindOf(reply) !== kind) }));

describe.each([
  {
    cloud: "AWS",
    estates: awsEstates,
    kinds: [
      ...["tgw", "pcx", "nat+tgw", "igw+nat+tgw", "Internet"].map((by) => `allowed ${by}`),
      ...["ACL", "blackhole", "group", "loop", "reply", "route"].map((by) => `blocked ${by}`),
      "exposure allowed tgw",
      "exposure blocked group",
    ],
  },
  {
    cloud: "Azure",
    estates: azureEstates,
    kinds: [
      ...["peering", "firewall", "egress"].map((by) => `allowed ${by}`),
      ...["route", "firewall", "admin rule", "NSG", "reply"].map((by) => `blocked ${by}`),
      "unknown reply",
      ...["allowed DNAT", "allowed gateway", "blocked no way in"].map((each) => `exposure ${each}`),
    ],
  },
])("on random hubs of $cloud", ({ estates, kinds }) => {
  const sample = fc.sample(estates, { seed: SEED, numRuns: COUNT, unbiased: true });

  it("every kind of answer occurs", () => {
    const seen = sample
      .map(({ walk }) => walk())
      .flatMap(({ questions, exposure }) => [
        ...questions.map(({ outcome, by }) => `${outcome} ${by}`),
        `exposure ${exposure.outcome} ${exposure.by}`,
      ]);

    expect(kinds.filter((kind) => !seen.includes(kind))).toEqual([]);
  });

  it("every answer is the walk's", { timeout: COUNT * 2000 }, async () => {
    const wrong = [];
    for (const { spec, walk } of sample) {
      const walked = walk();
      const differing = (await answersOn(walked.snapshots, walked)).filter((each) => each.given !== each.walked);
      if (differing.length > 0) wrong.push(JSON.stringify({ differing, spec }));
    }
    expect(wrong).toEqual([]);
  });

  it("without one kind of reply, an answer stays or becomes unknown", { timeout: COUNT * 2000 }, async () => {
    const wrong = [];
    for (const [at, { spec, walk }] of sample.entries()) {
      const { snapshots } = walk();
      // Without its groups, an estate has nothing that the questions name.
      const all = [...new Set(snapshots.flatMap(({ replies }) => replies.map(kindOf)))].filter(
        (kind) => !kind.endsWith("SecurityGroups"),
      );
      const kind = all[at % all.length];
      const answers = await answersOn(without(snapshots, kind), walk(kind));
      const differing = answers.filter((each) => !isPermitted(each, kind));
      if (differing.length > 0) wrong.push(JSON.stringify({ kind, differing, spec }));
    }
    expect(wrong).toEqual([]);
  });
});
