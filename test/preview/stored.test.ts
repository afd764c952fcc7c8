import { expect, it } from "vitest";
import { snapshotDoc } from "../../shared/fanout/records.ts";
import { readStoredEstate } from "../../shared/fanout/stored-estate.ts";
import { preview } from "../../shared/preview/preview.ts";
import { AWS_SCOPE, aGroup, allow, groups } from "../support/aws.ts";
import { aDeployment } from "../support/fan-out.ts";
import { memoryStore } from "../support/memory.ts";
import { baselineOf, NOW } from "../support/scan.ts";

const KEY = snapshotDoc(AWS_SCOPE).key;

it.each([
  { about: "a stored snapshot", status: "complete", changes: 1 },
  { about: "a missing snapshot", harm: (texts) => texts.delete(KEY) },
  { about: "a damaged snapshot", harm: (texts) => texts.set(KEY, "{") },
  { about: "an expired snapshot", days: 8 },
  { about: "an empty store", harm: (texts) => texts.clear() },
])("previews $about with reads alone", async ({ harm, days = 0, status = "failed", changes = 0 }) => {
  const world = aDeployment({ [AWS_SCOPE]: [groups(aGroup("db", allow("tcp/22", "10.0.0.0/8")))] });
  await world.round();
  harm?.(world.texts);
  const store = { ...memoryStore(), write: () => Promise.reject(new Error("read-only")) };
  for (const [key, text] of world.texts) store.texts.set(key, text);
  const now = new Date(NOW.getTime() + days * 86_400_000);
  const baseline = await baselineOf("firewalls:\n  - { match: { name: db }, ingress: [] }");
  const report = preview({ ...(await readStoredEstate(store, now)), baseline, now });
  expect(report.scopes.map((scope) => scope.status)).toEqual([status]);
  expect(report.changes).toHaveLength(changes);
});
