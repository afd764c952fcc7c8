import { describe, expect, it, onTestFinished, vi } from "vitest";
import { collectSubscription } from "../../../adapters/azure/subscription.ts";
import { preview } from "../../../shared/preview/preview.ts";
import { markChanges } from "../../../shared/report/since.ts";
import { JIT_ACTION } from "../../../shared/snapshot/permissions.ts";
import { startWatch } from "../../alerts/support.ts";
import { startArmServer } from "../../support/arm-server.ts";
import { AZURE_SUBSCRIPTION } from "../../support/azure.ts";
import { aGrant, aJumpHost, JIT_DENY, JUMP_BASELINE, jitPolicies, named } from "../../support/just-in-time.ts";
import { IMPATIENT } from "../../support/live-estate.ts";
import { baselineOf, findingsOf, NOW, scanOf } from "../../support/scan.ts";
import { aVnet } from "../../support/vnet.ts";

const ME = "203.0.113.9";
const graded = ({ findings }) => findings.map(({ check, severity }) => `${check} ${severity}`);
const QUIET = ["internet-exposure low"];
const OTHER = { name: "other", nsg: "jump", address: "10.1.0.5" };

describe("just-in-time access", () => {
  it.each([[[]], [[ME]], [["10.9.0.0/24"]], [[ME, ME, "198.51.100.0/24"]]])(
    "is quiet with the grants %j",
    async (granted) => {
      expect(graded(await scanOf(aJumpHost(granted), JUMP_BASELINE))).toEqual(QUIET);
    },
  );

  it.each([
    ["no request", aGrant(ME), jitPolicies([])],
    ["a request for another source", aGrant("198.51.100.7"), jitPolicies([ME])],
    ["a wider source than was requested", aGrant("203.0.113.0/24"), jitPolicies([ME])],
    ["a revoked request", aGrant(ME), jitPolicies([ME], { status: "Revoked" })],
    ["a request that ended long ago", aGrant(ME), jitPolicies([ME], { endTimeUtc: "2030-02-01T00:00:00Z" })],
    ["another port", aGrant(ME, "*/22 SOURCE 10.1.0.4"), jitPolicies([ME])],
    ["every destination", aGrant(ME, "*/3389 SOURCE"), jitPolicies([ME])],
    ["another machine", aGrant(ME, "*/3389 SOURCE 10.1.0.5"), jitPolicies([ME])],
  ])("takes a rule with its name and %s for drift", async (_, rule, policies) => {
    const snapshot = aJumpHost([], { rules: [rule], nics: [OTHER], more: [policies] });
    const report = await scanOf({ ...snapshot, time: NOW.toISOString() }, JUMP_BASELINE);
    expect(findingsOf(report, "drift-added")).toMatchObject([{ rules: [{ name: rule.name }] }]);
  });

  it("says that the policies were not read, and offers no command meanwhile", async () => {
    const drift = findingsOf(await scanOf(aJumpHost([ME], { more: [] }), JUMP_BASELINE), "drift");
    expect(drift).toHaveLength(2);
    for (const { notes, remedy } of drift) {
      expect(notes.join()).toContain(JIT_ACTION);
      expect(remedy.commands).toBeUndefined();
      expect(remedy.text).not.toMatch(/Remove|ahead of/);
    }
  });

  it("does not ask for the policies about a Deny that guards no host, though another rule needs them", async () => {
    const left = named("MicrosoftDefenderForCloud-JITRule_2_B", "1002 Deny */22 * 10.1.0.9");
    const snapshot = aVnet({
      nsgs: { jump: [aGrant(ME), left, "1003 Allow Tcp/22 *"] },
      nics: [{ name: "jump", nsg: "jump" }],
    });
    const baseline = 'firewalls: [{ match: { name: jump }, ingress: [{ from: "*", protocol: tcp, ports: 22 }] }]';
    const [{ remedy }] = findingsOf(await scanOf(snapshot, baseline), "drift-removed");
    expect(remedy.text).toMatch(/^Wait if Defender for Cloud.* Otherwise remove the rule\.$/);
  });

  it.each([
    ["medium", OTHER],
    ["critical", { ...OTHER, sku: "Standard" }],
  ])("is %s once a host is not behind the Deny", async (severity, nic) => {
    expect(graded(await scanOf(aJumpHost([], { nics: [nic] })))).toEqual([`internet-exposure ${severity}`]);
  });

  it("leaves a rule that its Deny overrules alone", async () => {
    const report = await scanOf(aJumpHost([ME], { rules: ["1002 Allow Udp/3389 10.9.0.0/24 10.1.0.4"] }));
    expect(findingsOf(report, "rule-shadowed")).toEqual([]);
  });

  it.each([
    ["alone", {}, JUMP_BASELINE],
    ["beside a host with no Deny", { nics: [OTHER] }, JUMP_BASELINE],
    ["over a rule that is drift", {}, "firewalls: [{ match: { name: jump }, ingress: [] }]"],
    ["over a Deny that is drift", { rules: ["900 Deny Tcp/3389 *"] }, JUMP_BASELINE],
    ["where balancers were not read", { without: ["loadBalancers"] }, JUMP_BASELINE],
    ["behind an unknown hop", {}, `${JUMP_BASELINE}\nnetworks: [{ match: { name: main }, ingress: filtered }]`],
  ])("sends nothing for a narrow grant or its end: %s", async (_, spec, baseline) => {
    const watch = await startWatch({ baseline });
    let { report: last } = await watch.run(aJumpHost([], spec));
    for (const granted of [[ME], [], ["10.9.0.4"], []]) {
      const { report, messages } = await watch.run(aJumpHost(granted, spec));
      expect(messages).toEqual([]);
      expect(markChanges(report, last).findings.filter(({ change }) => change !== "known")).toEqual([]);
      last = report;
    }
  });

  it("leaves the finding of a subnet's NSG as it is, when the grant is in the interface's", async () => {
    const scanWith = (granted: string[]) => {
      const nsgs = { subnet: ["100 Allow Tcp/3389 *"], jump: [JIT_DENY, ...granted.map((source) => aGrant(source))] };
      return scanOf(aJumpHost(granted, { nsgs, subnetNsg: "subnet" }));
    };
    const [before, during] = [await scanWith([]), await scanWith([ME])];
    expect(markChanges(during, before).findings).toMatchObject([{ severity: "low", change: "known" }]);
  });

  it.each([[["*"]], [["0.0.0.0/0"]], [["8.0.0.0/10", "9.0.0.0/10"]]])("announces a grant to %j", async (granted) => {
    const watch = await startWatch({ baseline: JUMP_BASELINE });
    await watch.run(aJumpHost());
    const { report, messages } = await watch.run(aJumpHost(granted));
    expect(graded(report)).toEqual(["internet-exposure critical"]);
    expect(report.findings[0].remedy.text).toContain("Request just-in-time access");
    expect(messages).toHaveLength(1);
    expect(await watch.announced(aJumpHost())).not.toMatch(/worse|wider/i);
  });

  it("is not woken when Defender is switched on and renumbers a rule, nor by one failed read of its policies", async () => {
    const watch = await startWatch({ baseline: JUMP_BASELINE.replace('"*"', "203.0.113.0/24") });
    const nics = [{ name: "jump", nsg: "jump", sku: "Standard" }];
    await watch.run(aVnet({ nsgs: { jump: ["300 Allow Tcp/3389 203.0.113.0/24"] }, nics }));
    const nsgs = { jump: [JIT_DENY, "1001 Allow Tcp/3389 203.0.113.0/24"] };
    const failed = { ...aVnet({ nsgs, nics }), errors: [{ call: JIT_ACTION, message: "An error occurred." }] };
    const guarded = aVnet({ nsgs, nics, more: [jitPolicies([])] });
    for (const snapshot of [guarded, failed, guarded]) expect(await watch.announced(snapshot)).toBe("");
  });

  it("is kept by a preview of a baseline that describes the NSG", async () => {
    const report = preview({ snapshots: [aJumpHost([ME])], baseline: await baselineOf(JUMP_BASELINE), now: NOW });
    expect(report.findings.map(({ change }) => change)).toEqual(["known"]);
  });
});

describe("the collector", () => {
  async function collect({ replies }, ...faults) {
    const server = await startArmServer({ subscriptions: { [AZURE_SUBSCRIPTION]: replies.map(({ body }) => body) } });
    onTestFinished(() => server.close().then(() => void vi.unstubAllEnvs()));
    for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
    server.fail(...faults);
    const snapshot = await collectSubscription(AZURE_SUBSCRIPTION, { ...server.collectOptions, retry: IMPATIENT });
    return { snapshot, calls: server.calls.filter(({ call }) => call.startsWith("Microsoft.Security/")) };
  }

  it("reads the policies, without who asked", async () => {
    const { snapshot } = await collect(aJumpHost([ME]));
    expect(graded(await scanOf(snapshot, JUMP_BASELINE))).toEqual(QUIET);
    expect(JSON.stringify(snapshot)).not.toContain("operator@");
  });

  it("does not ask for them where no rule has Defender's name", async () => {
    expect((await collect(aVnet({ nsgs: { app: ["100 Allow Tcp/443 *"] } }))).calls).toEqual([]);
  });

  it("takes a role without the permission for no failure", async () => {
    const { snapshot } = await collect(aJumpHost([ME]), { kind: "deny", call: JIT_ACTION });
    expect(snapshot).toMatchObject({ errors: [], missingPermissions: [JIT_ACTION] });
  });
});

it.each([
  ["a machine that is gone", "10.1.0.9", "low"],
  ["a machine with no policy", "10.1.0.5", "medium"],
  ["a range", "10.1.0.128/25", "medium"],
])("a Deny of Defender's name for %s, %s, is %s drift", async (_, destination, severity) => {
  const rules = [named("MicrosoftDefenderForCloud-JITRule_2_B", `999 Deny */3389 * ${destination}`)];
  const live = aJumpHost([], { rules, nics: [{ name: "other", nsg: "jump", address: "10.1.0.5" }] });
  expect(findingsOf(await scanOf(live, JUMP_BASELINE), "drift").map((each) => each.severity)).toEqual([severity]);
});
