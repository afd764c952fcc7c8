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
  const [hub, sender, spoke] = snapshots.map(({ scope }) => scope);
  // The other spokes are read, and so are on offer. Checking them again would only take long.
  world.lag = ({ kind, scope }) => (kind === "judge" && ![hub, sender, spoke].includes(scope) ? 3600 : 0);
  await world.round(240);
  const { members } = JSON.parse(world.texts.get("fleet/roster.json")).data;
  const isSettled = (scope: string) =>
    members[scope].basis !== "" && members[scope].basis === members[scope].outline.basis;
  if (![hub, spoke].every(isSettled)) throw new Error(`the neighbours did not settle: ${world.deadLetters.join()}`);
  return { documents: Object.fromEntries(world.texts), hub, spoke };
}
