// Many accounts on one transit gateway: as saved files, and as the state of a deployment that has scanned them.
import { buildManifest } from "../shared/snapshot/manifest.ts";
import { aDeployment } from "../test/support/fan-out.ts";
import { aTransitEstate } from "../test/support/hub.ts";
import type { Files } from "./estates.ts";

const FLOWS = `flows:
  - { require: true, from: "group:spoke1", to: "group:spoke*", protocol: tcp, ports: 5432 }
  - { require: true, from: "group:spoke*", to: 203.0.113.9/32, protocol: tcp, ports: 443 }
  - { forbid: true, from: internet, to: "group:spoke*", protocol: tcp, ports: 22 }
`;

export function manySpokes(count: number): Files {
  const files = aTransitEstate(count).flatMap((snapshot, index) =>
    [buildManifest(snapshot), ...snapshot.replies].map(({ file, body }) => [`estate/${index}/${file}`, body]),
  );
  return { ...Object.fromEntries(files), "driftwall.yaml": `version: 1\n${FLOWS}` };
}

/** The stored documents after a first round, and the scopes of the hub and of a spoke whose paths cross it. */
export async function deployedSpokes(count: number): Promise<{ documents: Files; hub: string; spoke: string }> {
  const snapshots = aTransitEstate(count);
  const world = aDeployment(Object.fromEntries(snapshots.map((each) => [each.scope, each])), FLOWS);
  await world.round();
  if (!world.isIdle() || world.deadLetters.length > 0) throw new Error(`the round did not end: ${world.deadLetters}`);
  return { documents: Object.fromEntries(world.texts), hub: snapshots[0].scope, spoke: snapshots[2].scope };
}
