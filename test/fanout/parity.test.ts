// Whatever the queue does, the fan-out must find what one process finds that holds the whole estate.
import fc from "fast-check";
import { expect, it } from "vitest";
import { StateError } from "../../shared/util/versioned-document.ts";
import { aGateway, aGroup, allow, egress, groups, prefixList } from "../support/aws.ts";
import { aDeployment, DENIED } from "../support/fan-out.ts";
import { memoryStore } from "../support/memory.ts";
import { NOW, scanOf } from "../support/scan.ts";

const ACCOUNTS = ["111111111111", "222222222222", "333333333333", "444444444444"];
const SCOPES = ACCOUNTS.map((account) => `aws:${account}:us-east-1`);
const NAMES = ["web", "db", "etcd"];
const addressOf = (scope: number, generation: number) => `192.0.2.${scope * 32 + generation * 16 + 1}`;

const pick = <T>(...values: T[]) => fc.constantFrom(...values);
const source = fc.oneof(
  pick("0.0.0.0/0", "10.0.0.0/8", "sg-web0", "sg-db1"),
  fc.tuple(fc.nat(3), fc.nat(1)).map(([scope, generation]) => `${addressOf(scope, generation)}/32`),
);
const contents = fc.record({
  groups: fc.uniqueArray(fc.tuple(pick(...NAMES), fc.uniqueArray(source, { maxLength: 2 })), {
    selector: ([name]) => name,
  }),
  gateway: fc.option(fc.tuple(pick("prod", "test"), fc.nat(1))),
  hasList: fc.boolean(),
  isDenied: pick(false, false, false, false, false, true),
});
const estate = fc.tuple(contents, contents, contents, contents);

const peer = pick("nat:prod", "nat:*", "group:web", "group:e*", "list:office", "10.0.0.0/8");
const entry = fc.record({
  match: fc.oneof(
    fc.record({ name: pick(...NAMES, "absent") }),
    fc.record({ name: pick(...NAMES), account: pick(...ACCOUNTS) }),
  ),
  ingress: peer.map((from) => ({ from, protocol: "tcp", ports: 22 })),
});
const baseline = fc.record({
  firewalls: fc.array(entry, { maxLength: 3 }),
  flows: fc.subarray([
    { forbid: true, from: "group:web", to: "group:etcd", protocol: "tcp", ports: 22 },
    { require: true, from: "nat:prod", to: "group:db", protocol: "tcp", ports: 22 },
  ]),
  exceptions: fc.subarray([{ check: "internet-exposure", match: { name: "web" }, reason: "Meant" }]),
});

function snapshotsOf(all) {
  return all.map(({ groups: own, gateway, hasList, isDenied }, n) => {
    if (isDenied) return [SCOPES[n], { scope: SCOPES[n], replies: [], errors: DENIED }];
    const VpcId = `vpc-${n}`;
    const gateways = gateway ? [aGateway(gateway[0], [addressOf(n, gateway[1])], { VpcId })] : [];
    const built = own.map(([name, from]) =>
      aGroup(name, allow("tcp/22", ...from), { VpcId, GroupId: `sg-${name}${n}` }),
    );
    const list = hasList && n === 0 ? prefixList("office", ["10.0.0.0/8"]) : [];
    return [SCOPES[n], [groups(...built), ...egress(gateways), ...list]];
  });
}

const gist = ({ scopes, findings, accepted, exceptions }) => ({
  scopes,
  findings: findings
    .map(
      ({ id, scope, check, severity, resource, cause }) =>
        `${check} ${scope} ${resource.name} ${cause} ${severity} ${id}`,
    )
    .sort(),
  accepted: accepted.map(({ scope, resource }) => `${scope} ${resource.id}`).sort(),
  exceptions,
});

async function compare(estates, sections, disturb = (_world) => {}) {
  const text = Object.entries(sections).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const world = aDeployment({}, text.join("\n"));
  disturb(world);
  const state = memoryStore();
  for (const [hour, each] of estates.entries()) {
    Object.assign(world.estate, Object.fromEntries(snapshotsOf(each)));
    await world.round();
    const whole = await scanOf(
      world.snapshots(),
      { "driftwall.yaml": world.baselineText() },
      { state, now: new Date(+NOW + hour * 3_600_000) },
    );

    expect(world.deadLetters).toEqual([]);
    expect(gist(world.report())).toEqual(JSON.parse(JSON.stringify(gist(whole))));
    expect(world.isIdle()).toBe(true);
  }
}

it("finds the same as one scan of the whole estate", async () => {
  const property = fc.asyncProperty(fc.tuple(estate, estate), baseline, (estates, sections) =>
    compare(estates, sections),
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

it("does so when messages are late, out of order and repeated, and a task crashes", async () => {
  const chaos = fc.tuple(fc.infiniteStream(fc.nat(40)), fc.nat(250));
  const property = fc.asyncProperty(fc.tuple(estate, estate), baseline, chaos, (estates, sections, [dice, crashAt]) =>
    compare(estates, sections, (world) => {
      let step = 0;
      world.lag = () => dice.next().value;
      world.isRepeated = () => dice.next().value > 30;
      world.fault = (key) =>
        step++ === crashAt ? Promise.reject(new StateError("read", "memory", key, "down")) : undefined;
    }),
  );
  await fc.assert(property, { seed: 2, numRuns: 30 });
});
