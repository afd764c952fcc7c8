import { isIP } from "node:net";
import fc from "fast-check";
import { expect, it } from "vitest";
import { cidr, cidrs, countIpv4, formatAddress, parseAddress, toCidrs, tryCidr } from "../../shared/packets/address.ts";
import { INTERNET, serviceTag } from "../../shared/packets/named-peers.ts";

it.each([
  ["10.0.1.0/16", "10.0.0.0/16"],
  ["192.168.1.0/0", "0.0.0.0/0"],
  ["192.0.2.1", "192.0.2.1/32"],
  ["255.255.255.255/32", "255.255.255.255/32"],
  ["2001:0DB8:0001::/48", "2001:db8:1::/48"],
  ["0:0:0:0:0:0:0:0/0", "::/0"],
  ["::ffff:192.0.2.1", "::ffff:c000:201/128"],
  ["1:0:0:2:0:0:0:3", "1:0:0:2::3/128"],
  ["10:0:0:100:1:1:0:0", "10::100:1:1:0:0/128"],
])("reads %s as %s", (text, canonical) => {
  expect(toCidrs(cidr(text))).toEqual([canonical]);
});

it.each([
  "",
  "10.0.0.0/33",
  "10.0.0/8",
  "256.0.0.0",
  "010.0.0.1",
  "10.0.0.0/",
  "10.0.0.0/-1",
  "::/129",
  "1::2::3",
  ":::",
  "1:2:3:4:5:6:7",
  "1:2:3:4:5:6:7:8::",
  "::g",
])("refuses %j", (text) => {
  expect(tryCidr(text)).toBeUndefined();
});

it("writes addresses as they are read, and as Node takes them", () => {
  fc.assert(
    fc.property(fc.oneof(fc.ipV4(), fc.ipV6()), (text) => {
      const address = parseAddress(text);
      expect(parseAddress(formatAddress(address))).toBe(address);
      expect(isIP(formatAddress(address))).toBe(isIP(text));
    }),
    { seed: 1, numRuns: 500 },
  );
});

it("writes any set as blocks that make it up again", () => {
  const aBlock = fc
    .oneof(fc.tuple(fc.ipV4(), fc.nat(32)), fc.tuple(fc.ipV6(), fc.nat(128)))
    .map((parts) => parts.join("/"));
  fc.assert(
    fc.property(fc.array(aBlock), fc.array(aBlock, { maxLength: 3 }), (kept, cut) => {
      const set = cidrs(kept).subtract(cidrs(cut));
      expect(cidrs(toCidrs(set)).edges).toEqual(set.edges);
    }),
    { seed: 1 },
  );
});

it("keeps the families apart where they touch", () => {
  const both = cidrs(["128.0.0.0/1", "::/1"]);

  expect(toCidrs(both)).toEqual(["128.0.0.0/1", "::/1"]);
  expect(countIpv4(both)).toBe(2 ** 31);
});

it("nests service tags as Azure does", () => {
  expect(INTERNET.covers(serviceTag("AzureCloud"))).toBe(true);
  expect(INTERNET.overlaps(serviceTag("VirtualNetwork"))).toBe(false);
  expect(serviceTag("Storage").covers(serviceTag("storage.WestUS"))).toBe(true);
  expect(serviceTag("Sql").overlaps(serviceTag("SqlManagement"))).toBe(false);
});
