import fc from "fast-check";
import { expect, it } from "vitest";
import { ExposureThreshold } from "../../shared/analysis/exposure-threshold.ts";
import { DEFAULT_EXPOSURE } from "../../shared/baseline/model/exposure.ts";
import { Policy } from "../../shared/model/policy.ts";
import { addressPeer } from "../../shared/model/rule.ts";
import { parseAddress } from "../../shared/packets/address.ts";
import { Ranges } from "../../shared/packets/ranges.ts";

// Eight /11s, of which any four make the /9 that counts as broad.
const CELLS = [0, 32, 64, 96, 128, 160, 192, 224].map((octet) => parseAddress(`8.${octet}.0.0`));
const PORTS = [1, 2, 3];
const HOSTS = ["10.0.0.1", "10.0.0.2"];

const aSource = fc
  .tuple(fc.nat(7), fc.constantFrom(8, 9, 10, 10, 11, 11, 11))
  .map(([cell, length]) => addressPeer(`8.${cell * 32}.0.0/${length}`));

const aRule = fc.record({
  direction: fc.constant("ingress"),
  action: fc.constantFrom("allow", "allow", "allow", "deny"),
  remote: fc.array(aSource, { minLength: 1, maxLength: 2 }),
  local: fc.constantFrom(undefined, undefined, ...HOSTS.map((host) => [addressPeer(host)])),
  services: fc
    .subarray(PORTS, { minLength: 1 })
    .map((ports) => [{ protocol: 6, ports: Ranges.union(ports.map((port) => Ranges.inclusive(port))) }]),
});

function admits(rules, { source, destination, port }) {
  const has = (peers, point) => !peers || peers.some(({ endpoints }) => endpoints.has(point));
  const first = rules.find(
    ({ remote, local, services }) => has(remote, source) && has(local, destination) && services[0].ports.has(port),
  );
  return first?.action === "allow";
}

it("exposes a host's port just where its admitted sources add up, and names enough of them", () => {
  const property = fc.property(fc.array(aRule, { maxLength: 7 }), (rules) => {
    const exposed = new ExposureThreshold(DEFAULT_EXPOSURE).exposedBy(new Policy(rules));
    for (const destination of HOSTS.map(parseAddress)) {
      for (const port of PORTS) {
        const packets = CELLS.map((source) => ({ protocol: 6, source, sourcePort: 1, destination, port }));
        const admitted = packets.filter((packet) => admits(rules, packet));
        const named = packets.filter((packet) => exposed.has(packet));

        expect(admitted).toEqual(expect.arrayContaining(named));
        expect(Math.min(named.length, 4)).toBe(admitted.length >= 4 ? 4 : 0);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
