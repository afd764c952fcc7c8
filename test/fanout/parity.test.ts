// Whatever the queue does, the fan-out must find what one process finds that holds the whole estate.
import fc from "fast-check";
import { expect, it } from "vitest";
import { StateError } from "../../shared/util/versioned-document.ts";
import { aGateway, aGroup, allow, egress, groups, prefixList } from "../support/aws.ts";
import { aHubAndSpokes, FIREWALL_IP, TO_FIREWALL } from "../support/azure-hub.ts";
import { aDeployment, DENIED } from "../support/fan-out.ts";
import { anAwsEstate, withNlb } from "../support/hub.ts";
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
      ({ id, scope, check, severity, resource, cause, reach }) =>
        `${check} ${scope} ${resource.name} ${cause} ${severity} ${reach} ${id}`,
    )
    .sort(),
  accepted: accepted.map(({ scope, resource }) => `${scope} ${resource.id}`).sort(),
  exceptions,
});

const byScope = (snapshots) => snapshots.map((each) => [each.scope, each]);

/** Each estate is a list of scopes with their replies, and is read in a round of its own. */
async function compare(estates, sections, disturb = (_world) => {}) {
  const text = Object.entries(sections).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const world = aDeployment({}, text.join("\n"));
  disturb(world);
  const state = memoryStore();
  const found = new Set();
  for (const [hour, each] of estates.entries()) {
    Object.assign(world.estate, Object.fromEntries(each));
    await world.round();
    const whole = await scanOf(
      world.snapshots(),
      { "driftwall.yaml": world.baselineText() },
      { state, now: new Date(+NOW + hour * 3_600_000) },
    );

    expect(world.deadLetters).toEqual([]);
    expect(gist(world.report())).toEqual(JSON.parse(JSON.stringify(gist(whole))));
    expect(world.isIdle()).toBe(true);
    for (const { check, resource } of whole.findings) found.add(`${check} ${resource.name}`);
  }
  return { world, found };
}

it("finds the same as one scan of the whole estate", async () => {
  const property = fc.asyncProperty(fc.tuple(estate, estate), baseline, (estates, sections) =>
    compare(estates.map(snapshotsOf), sections).then(() => {}),
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

it("does so when messages are late, out of order and repeated, and a task crashes", async () => {
  const chaos = fc.tuple(fc.infiniteStream(fc.nat(40)), fc.nat(250));
  const property = fc.asyncProperty(fc.tuple(estate, estate), baseline, chaos, (estates, sections, [dice, crashAt]) =>
    compare(estates.map(snapshotsOf), sections, (world) => {
      let step = 0;
      world.lag = () => dice.next().value;
      world.isRepeated = () => dice.next().value > 30;
      world.fault = (key) =>
        step++ === crashAt ? Promise.reject(new StateError("read", "memory", key, "down")) : undefined;
    }).then(() => {}),
  );
  await fc.assert(property, { seed: 2, numRuns: 30 });
});

const toTransit = pick(["10.0.0.0/8 tgw-1"], ["0.0.0.0/0 tgw-1"], ["0.0.0.0/0 tgw-1"], []);
const spoke = fc.record({
  routes: toTransit,
  ingress: pick("10.0.0.0/8", "0.0.0.0/0", "10.9.0.0/16").map((from) => allow("tcp/5432", from)),
  acl: pick(undefined, undefined, { inbound: ["deny all 10.1.0.0/16", "allow all 0.0.0.0/0"] }),
});
const awsHub = fc
  .tuple(spoke, spoke, pick("db", "db", "blackhole"), pick([], ["10.2.1.10"], ["10.1.1.10", "10.2.1.10"]), fc.boolean())
  .map(([app, db, toDb, targets, isPeered]) => {
    const back = ["10.0.0.0/8 tgw-1"];
    const table = ["10.1.0.0/16 app", `10.2.0.0/16 ${toDb}`, "0.0.0.0/0 hub"];
    const peered = (vpc, to) => (isPeered ? { ...vpc, routes: [...vpc.routes, `${to} pcx-1`] } : vpc);
    const [hub, ...spokes] = anAwsEstate({
      vpcs: {
        hub: { block: 0, linkRoutes: ["0.0.0.0/0 nat-hub"], publicRoutes: ["0.0.0.0/0 igw-1", ...back] },
        app: { block: 1, ...peered(app, "10.2.0.0/16") },
        db: { block: 2, ...peered(db, "10.1.0.0/16") },
      },
      gateways: { "tgw-1": { owner: "hub", tables: { hub: table, app: table, db: table } } },
      peerings: isPeered ? { "pcx-1": ["app", "db"] } : {},
    });
    return byScope([withNlb(hub, "hub", 5432, targets), ...spokes]);
  });

const azureSpoke = fc.record({
  routes: pick([TO_FIREWALL], [TO_FIREWALL], []),
  nsg: fc.subarray(["100 Allow Tcp/5432 *", "200 Deny */* *"]),
});
const firewallRules = fc.subarray([
  `100 Dnat TCP/5432 * ${FIREWALL_IP} 10.2.1.4:5432`,
  "200 Allow TCP/5432 group:apps 10.2.0.0/16",
  "300 Allow TCP/443 * *",
]);
const azureHub = fc
  .tuple(azureSpoke, azureSpoke, firewallRules, fc.boolean(), pick("10.1.0.0/16", "10.9.0.0/16"))
  .map(([app, db, rules, inBasePolicy, apps]) => {
    const firewall = inBasePolicy ? { policy: { groups: {} }, base: { groups: { 100: rules } } } : { rules };
    return byScope(aHubAndSpokes({ app, db, ipGroups: { apps: [apps] }, ...firewall }));
  });

const flows = fc.subarray(
  [
    { require: true, from: "group:app", to: "group:db", ports: 5432 },
    { forbid: true, from: "group:a*", to: "group:d*", ports: 5432 },
    { forbid: true, from: "internet", to: "group:*", ports: 5432 },
    { require: true, from: "10.1.0.0/16", to: "10.2.1.0/24", ports: 5432 },
    { forbid: true, from: "group:app", to: "10.2.1.0/24", ports: 5432 },
    { require: true, from: "group:*", to: "203.0.113.9/32", ports: 443 },
  ].map((flow) => ({ ...flow, protocol: "tcp" })),
  { minLength: 3 },
);

it.each([
  ["a transit gateway, a peering and a balancer", awsHub, ["lb-traffic-blocked front"]],
  ["an Azure Firewall", azureHub, []],
])("does so for paths through %s", { timeout: 120_000 }, async (_name, hub, own) => {
  const seen = [];
  const property = fc.asyncProperty(
    fc.tuple(hub, hub),
    flows,
    fc.infiniteStream(fc.nat(40)),
    async (estates, all, dice) => {
      const { found } = await compare(estates, { flows: all }, (world) => {
        world.lag = () => dice.next().value;
      });
      seen.push(...found);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 8, endOnFailure: true });

  expect(seen).toEqual(
    expect.arrayContaining([
      ...own,
      "internet-exposure db",
      "flow-blocked db",
      "flow-forbidden db",
      "flow-blocked app",
    ]),
  );
});
