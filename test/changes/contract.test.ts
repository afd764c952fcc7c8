// Carries out the printed commands on random estates, and checks the whole estate again.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { findingKey, findWorsened, indexFindings } from "../../shared/changes/compare.ts";
import { Simulator } from "../../shared/changes/simulate.ts";
import { resourceOf } from "../../shared/checks/check.ts";
import { runChecks } from "../../shared/checks/run.ts";
import { CHECK_TRAITS } from "../../shared/model/check-traits.ts";
import { addressPeer } from "../../shared/model/rule.ts";
import { atLeast, rankOf } from "../../shared/model/severity.ts";
import { cidr } from "../../shared/packets/address.ts";
import { VIRTUAL_NETWORK } from "../../shared/packets/named-peers.ts";
import { PacketSet } from "../../shared/packets/packet-set.ts";
import { externalEndpoint } from "../../shared/paths/endpoint.ts";
import { mapOf } from "../../shared/paths/network-map.ts";
import { viewBetween } from "../../shared/paths/policy-view.ts";
import { findingId } from "../../shared/report/build.ts";
import { checkAndReport, readScopes, scanContext } from "../../shared/scan.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { baselineOf, NOW } from "../support/scan.ts";
import { afterRunning } from "./clouds.ts";
import { build, estates } from "./estates.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 25);
const NETWORK = cidr("10.1.0.0/16");

function check(scopes, baseline) {
  const context = scanContext(scopes, baseline, {}, NOW);
  const { results } = runChecks(context);
  return { context, results, byId: new Map(results.map((each) => [findingId(each), each])) };
}

/** What a firewall lets in to its hosts from their own network. */
function fromInside({ context }, name) {
  const { firewall, scope } = context.firewallContexts.find((each) => each.firewall.name === name);
  const [end] = mapOf(scope, context.estate).endsBehind(firewall.id);
  const { admitted } = viewBetween(firewall.ingress, end, externalEndpoint(NETWORK)).policy;
  return admitted.where({ source: NETWORK, destination: end.addresses });
}

function expectHarmless(before, after, findings) {
  const editsBaseline = findings.some(({ remedy }) => remedy.text.includes("edit it too"));
  for (const [id, now] of after.byId) {
    if (!atLeast(now.severity, "medium") || (editsBaseline && now.check.id === "drift-removed")) continue;
    const old = before.byId.get(id);
    expect(old?.traffic.covers(now.traffic), `new or wider: ${now.details.summary}`).toBe(true);
    expect(rankOf(now.severity)).toBeLessThanOrEqual(rankOf(old.severity));
  }
  for (const { id, summary } of findings)
    expect(after.byId.get(id)?.traffic.covers(before.byId.get(id).traffic), `remains: ${summary}`).not.toBe(true);
  const { name } = findings[0].resource;
  const drift = before.results.filter(
    (each) => each.check.id === "drift-added" && resourceOf(each.candidate).name === name,
  );
  const lost = fromInside(before, name).subtract(fromInside(after, name));
  const undeclared = PacketSet.union(drift.map(({ traffic }) => traffic));
  const byTag = undeclared.where({ source: VIRTUAL_NETWORK }).ignoring("source");
  expect(undeclared.union(byTag).covers(lost), "cuts off a sender inside").toBe(true);
}

describe.each(["aws", "azure"] as const)("on random estates of %s", (cloud) => {
  it("the printed commands do no harm, alone or in any order, and most findings have some", async () => {
    const reasons = [];
    const property = fc.asyncProperty(estates, async (estate) => {
      const { snapshot, baseline: text } = build(cloud, estate);
      const baseline = await baselineOf(text);
      const scanned = (each) => check(readScopes([each], baseline), baseline);
      const before = scanned(snapshot);
      const mendable = checkAndReport(before.context).findings.filter((each) => CHECK_TRAITS[each.check].commands);
      for (const { remedy } of mendable) expect(Boolean(remedy.commands)).toBe(!remedy.noCommands);
      for (const { remedy, severity } of mendable)
        if (atLeast(severity, "medium")) reasons.push(remedy.noCommands?.reason);
      const advised = mendable.filter(({ remedy }) => remedy.commands);
      for (const each of advised) expectHarmless(before, scanned(afterRunning(each.remedy.commands, snapshot)), [each]);
      for (const same of groupBy(advised, ({ resource }) => resource.id).values()) {
        for (const order of same.length > 1 ? [same, same.toReversed()] : []) {
          const commands = order.flatMap(({ remedy }) => remedy.commands);
          expectHarmless(before, scanned(afterRunning(commands, snapshot, { again: true })), same);
        }
      }
    });
    await fc.assert(property, { seed: 16, numRuns: RUNS });

    expect(reasons.filter((reason) => !reason).length / reasons.length).toBeGreaterThan(0.7);
  }, 120_000);

  it("a simulation finds what checking everything again does", async () => {
    const edits = fc.record({
      firewall: fc.nat(),
      rule: fc.nat(),
      to: fc.constantFrom(undefined, "0.0.0.0/0", "10.1.0.8/30"),
    });
    const summary = (worsened) => worsened.map(({ change, result }) => `${change} ${findingKey(result)}`).sort();
    let elsewhere = 0;
    const property = fc.asyncProperty(estates, edits, fc.boolean(), async (estate, edit, outbound) => {
      const { snapshot, baseline: text } = build(cloud, estate);
      const baseline = await baselineOf(text);
      const { context, results } = check(readScopes([snapshot], baseline), baseline);
      const groups = context.firewallContexts.filter(({ firewall }) => firewall.kind !== "network-acl");
      const fw = groups[edit.firewall % groups.length];
      const direction = outbound && cloud === "aws" ? "egress" : "ingress";
      const rules = fw.firewall[direction].rules.filter(({ builtin }) => !builtin);
      const before = rules[edit.rule % rules.length];
      const after = edit.to && { ...before, remote: [addressPeer(edit.to)] };

      const outcome = new Simulator(context, results).simulate([{ fw, direction, rules: [{ before, after }] }]);

      const changed = outcome.revisions[0].after.firewall;
      const firewalls = fw.scope.firewalls.map((each) => (each === fw.firewall ? changed : each));
      const whole = check([{ ...fw.scope, firewalls }], baseline).results;
      const isOwn = ({ candidate }) => resourceOf(candidate).id === changed.id;
      const own = (all) =>
        all
          .filter((each) => isOwn(each) && !each.check.id.startsWith("flow-") && each.severity !== "info")
          .map((each) => [findingKey(each), each.severity, each.details.summary]);
      expect(summary(outcome.worsened)).toEqual(summary(findWorsened(indexFindings(results), whole)));
      expect(own([...outcome.findings.values()])).toEqual(own(whole));
      elsewhere += outcome.worsened.filter(({ result }) => !isOwn(result)).length;
    });
    await fc.assert(property, { seed: 16, numRuns: RUNS * 3 });

    expect(elsewhere).toBeGreaterThan(0);
  }, 120_000);
});
