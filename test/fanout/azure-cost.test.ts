import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { anNsg, azureSnapshot, nsgs } from "../support/azure.ts";
import { aDeployment } from "../support/fan-out.ts";
import { many } from "../support/live-estate.ts";

/** What the second round does in an estate where each subscription has one open finding. */
async function count(subscriptions: number) {
  const bodies = [nsgs(anNsg("jump", ["100 Allow Tcp/22 Internet"]))];
  const scopes = many(subscriptions, (index) => `azure:s${index}`);
  const world = aDeployment(Object.fromEntries(scopes.map((scope) => [scope, azureSnapshot(bodies, { scope })])));
  await world.round(900);
  world.accesses.length = 0;
  await world.round(900);
  const writes = world.accesses.filter(({ isWrite }) => isWrite).length;
  return {
    Executions: new Set(world.accesses.map(({ task }) => task)).size,
    "Blob reads": world.accesses.length - writes,
    "Blob writes": writes,
  };
}

it.each([
  [1, 0],
  [100, 1],
])("the manual's counts for %i subscriptions are right to a tenth", async (subscriptions, column) => {
  const counts = await count(subscriptions);
  const rows = readFileSync("docs/deploy-azure.md", "utf8").split("\n");
  for (const [name, counted] of Object.entries(counts)) {
    const cell = rows.find((row) => row.startsWith(`| ${name} `)).split("|")[column + 2];
    const stated = Number(cell.replaceAll(",", ""));
    expect(Math.abs(stated - counted), `${name}: counted ${counted}`).toBeLessThanOrEqual(Math.max(3, counted / 10));
  }
});
