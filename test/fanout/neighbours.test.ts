// What a worker loads, and when a scope is checked again.
import { expect, it } from "vitest";
import { aDeployment, DENIED } from "../support/fan-out.ts";
import { aTransitEstate } from "../support/hub.ts";

const FLOWS = `flows:
  - { require: true, from: "group:spoke1", to: "group:spoke2", protocol: tcp, ports: 5432 }
  - { require: true, from: "group:spoke*", to: 203.0.113.9/32, protocol: tcp, ports: 443 }
  - { forbid: true, from: internet, to: "group:spoke*", protocol: tcp, ports: 22 }`;

async function running() {
  const snapshots = aTransitEstate(5);
  const world = aDeployment(Object.fromEntries(snapshots.map((each) => [each.scope, each])), FLOWS);
  await world.round();
  const scopes = snapshots.map(({ scope }) => scope);
  const edit = async (index, from, to) => {
    const before = JSON.stringify(world.estate[scopes[index]]);
    expect(before).toContain(from);
    world.estate[scopes[index]] = JSON.parse(before.replaceAll(from, to));
    world.tasks.length = 0;
    await world.change(scopes[index]);
    await world.wait(600);
  };
  const judged = () =>
    [...new Set(world.tasks.filter(({ kind }) => kind === "judge").map(({ scope }) => scopes.indexOf(scope)))].sort(
      (a, b) => a - b,
    );
  return { world, scopes, edit, judged };
}

it("loads only the scopes along a scope's own paths, even before it knows the hub", async () => {
  const { world, scopes } = await running();
  const loadedBy = (scope) =>
    scopes.flatMap((other, index) =>
      world.accesses.some(
        ({ key, task }) => task?.scope === scope && key === `snapshots/${other.replaceAll(":", "_")}.json`,
      )
        ? index
        : [],
    );

  expect(scopes.map(loadedBy)).toEqual([
    [0, 1],
    [0, 1],
    [0, 1, 2],
    [0, 3],
    [0, 4],
    [0, 5],
  ]);
});

it("checks nothing again when a round reads the same", async () => {
  const { world, judged } = await running();
  world.tasks.length = 0;
  await world.round();

  expect(judged()).toEqual([]);
});

it("checks a scope again when a route changes two hops away, and leaves the other spokes alone", async () => {
  const { world, edit, judged } = await running();
  world.announced();
  await edit(
    1,
    '"DestinationCidrBlock":"0.0.0.0/0","TransitGatewayId"',
    '"DestinationCidrBlock":"10.0.0.0/17","TransitGatewayId"',
  );

  expect(judged().filter((index) => index !== 1)).toEqual([0, 2]);
  expect(world.announced().flat()).toEqual(["new flow-blocked spoke1", "new flow-blocked spoke2"]);
});

it("announces a balancer's new target only once the hub has been loaded for it", async () => {
  const { world, edit } = await running();
  world.announced();
  await edit(0, "10.0.129.10", "10.1.129.10");

  const exposures = world
    .report()
    .findings.filter(({ check, reach }) => check === "internet-exposure" && reach === "reachable");
  expect(exposures.map(({ resource }) => resource.name)).toEqual(["spoke3"]);
  expect(
    world
      .announced()
      .flat()
      .filter((line) => !/internet-exposure spoke[13]$/.test(line)),
  ).toEqual([]);
});

it("resolves nothing in a spoke while its hub cannot be read", async () => {
  const { world, scopes, edit } = await running();
  await edit(0, '"DestinationCidrBlock":"10.1.0.0/17"', '"DestinationCidrBlock":"10.99.0.0/17"');
  expect(world.announced().flat()).toContain("new flow-blocked spoke2");

  world.estate[scopes[0]] = { scope: scopes[0], replies: [], errors: DENIED };
  await world.round();
  await world.round();

  expect(
    world
      .announced()
      .flat()
      .filter((line) => line.startsWith("resolved")),
  ).toEqual([]);
});

it("announces nothing from a spoke until scopes that an earlier release checked have made their offers", async () => {
  const { world, edit, judged } = await running();
  await edit(0, '"DestinationCidrBlock":"10.1.0.0/17"', '"DestinationCidrBlock":"10.99.0.0/17"');
  expect(world.announced().flat()).toContain("new flow-blocked spoke2");
  const isNew = (key) => ["contents", "follows", "searches", "directory", "answers", "named"].includes(key);
  const asReleased = (key, value) => (key === "offers" || key === "wants" ? [] : isNew(key) ? undefined : value);
  for (const [key, text] of world.texts)
    if (/^fleet\/(results|briefs|roster)/.test(key)) world.texts.set(key, JSON.stringify(JSON.parse(text), asReleased));

  await edit(2, "eni-spoke2", "eni-rebuilt");

  expect(judged()).toEqual(expect.arrayContaining([0, 1, 3, 4, 5]));
  expect(world.announced()).toEqual([]);
});
