import { expect, it } from "vitest";
import { addressKeys } from "../../shared/analysis/lookups.ts";
import { cidr, cidrs } from "../../shared/packets/address.ts";

it("a range that straddles two blocks shares a key with each of its addresses", () => {
  const addresses = ["192.0.2.15", "192.0.2.16"];

  expect(addressKeys(cidrs(addresses))).toEqual(addresses.flatMap((address) => addressKeys(cidr(address))));
});
