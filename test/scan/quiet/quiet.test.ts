// A false alarm is as much a fault as a miss.
import { expect, it } from "vitest";
import { updateLedger } from "../../../shared/analysis/addresses/update.ts";
import { atLeast } from "../../../shared/model/severity.ts";
import { initialBaseline } from "../../../shared/report/baseline-init.ts";
import { readScopes, scanContext } from "../../../shared/scan.ts";
import { startWatch, titleOf, wordsOf } from "../../alerts/support.ts";
import { allow } from "../../support/aws.ts";
import { baselineOf, NOW, scanOf } from "../../support/scan.ts";
import { accountsAt, KINDS, snapshotsOf, withThrottling } from "./estate.ts";
import { subscriptionsAt } from "./subscriptions.ts";

const WEEK = 7 * 24;
const HOLDS = 'version: 1\nnotify: { hold: [{ match: { name: "packer_*" }, for: 2h }] }';

const estateAt = (hour: number) => [...snapshotsOf(accountsAt(hour)), ...subscriptionsAt(hour)];

/** What `baseline init` printed on Monday morning. */
async function pinned(snapshots = estateAt(0)) {
  const none = await baselineOf();
  const scopes = readScopes(snapshots, none);
  return initialBaseline(scanContext(scopes, none, updateLedger({}, scopes, NOW.toISOString()), NOW));
}

function alarmsIn({ findings }) {
  return findings
    .filter(({ severity }) => atLeast(severity, "medium"))
    .map(({ check, scope, resource, summary }) => `${check} ${scope} ${resource.name}: ${summary}`);
}

it.each(["no baseline", "its own baseline"])(
  "a healthy estate with %s has nothing at medium or above",
  async (kind) => {
    const baseline = kind === "no baseline" ? {} : { "pinned.yaml": await pinned() };
    const report = await scanOf(estateAt(0), baseline);

    expect(report.scopes.filter(({ status }) => status === "complete")).toHaveLength(66);
    expect(alarmsIn(report)).toEqual([]);
    // It is quiet because its public web sites were understood, and not because they were overlooked.
    const sites = report.findings.filter(({ reach }) => reach === "reachable").map(({ resource }) => resource.name);
    expect(sites.length).toBeGreaterThan(30);
    expect(sites).toEqual(
      expect.arrayContaining([/^web\d/, /^aks-agentpool/].map((name) => expect.stringMatching(name))),
    );
  },
);

it("a week of ordinary churn sends nothing, and the first real mistake sends one message", async () => {
  const watch = await startWatch({ baseline: { "pinned.yaml": await pinned(), "holds.yaml": HOLDS } });
  for (let hour = 0; hour < WEEK; hour += 4) {
    const snapshots = estateAt(hour);
    const estate = snapshots.map(({ scope }) => scope);
    const { messages, failures } = await watch.run(
      hour === 0 ? snapshots : withThrottling(snapshots, ((hour / 4) * 11) % 60, KINDS[hour % KINDS.length]),
      {
        estate,
      },
    );
    expect({ hour, failures, messages: messages.map(wordsOf) }).toEqual({ hour, failures: [], messages: [] });
    watch.wait("235m");
  }

  const accounts = accountsAt(WEEK);
  accounts[3].groups.find(({ GroupName }) => GroupName === "admin").IpPermissions.push(...allow("tcp/22", "0.0.0.0/0"));
  const { messages } = await watch.run([...snapshotsOf(accounts), ...subscriptionsAt(WEEK)]);

  expect(messages.map(titleOf)).toEqual([expect.stringMatching(/^New: SSH/)]);
  expect(wordsOf(messages[0])).toMatch(/critical.*Reachable from the Internet now/s);
}, 300_000);

const SAMPLES = { egress: 0, "shared VPC's owner": 1, "shared VPC's participant": 3, web: 10, EKS: 31, kops: 45 };

/** What is sent while each kind of one scope's reads fails once. */
async function noiseOf(whole, victim: number, kinds) {
  const watch = await startWatch({ baseline: { "pinned.yaml": await pinned(whole) } });
  const noise = [];
  for (const kind of kinds) {
    for (const snapshots of [whole, withThrottling(whole, victim, kind)]) {
      noise.push(...(await watch.run(snapshots)).messages.map((message) => `${kind}: ${titleOf(message)}`));
    }
  }
  return noise;
}

it.each(Object.keys(SAMPLES))("no single failed read of the %s account sends anything", async (name) => {
  const accounts = accountsAt(0).filter(({ number }) => Object.values(SAMPLES).includes(number));

  expect(await noiseOf(snapshotsOf(accounts), Object.keys(SAMPLES).indexOf(name), KINDS)).toEqual([]);
});

it.each([0, 1, 2, 3, 4, 5])("no single failed read of subscription %i sends anything", async (victim) => {
  const whole = [...subscriptionsAt(0), ...snapshotsOf(accountsAt(0).slice(0, 1))];
  const kinds = [undefined, ...whole[victim].replies.map(({ body }) => body.type)];

  expect(await noiseOf(whole, victim, kinds)).toEqual([]);
});
