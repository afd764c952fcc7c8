// What the naive walks of both clouds share.
import fc from "fast-check";

export type Outcome = "allowed" | "blocked" | "unknown";

/** A random estate, with what a walk of one packet to TCP 22 says of it. */
export interface Walked {
  snapshots: object[];
  questions: { from: string; to: string; outcome: Outcome; by: string }[];
  /** From the Internet to the group or NSG `target`. */
  exposure: { target: string; outcome: Outcome; by: string };
}

const toNumber = (address: string) => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);

export function holds(block: string, address: string) {
  const [start, length] = block === "*" ? ["0.0.0.0", 0] : block.split("/");
  const size = 2 ** (32 - Number(length));
  return Math.floor(toNumber(start) / size) === Math.floor(toNumber(address) / size);
}

export const oneOf = (...values) => fc.constantFrom(...values);
export const words = (...parts) => fc.tuple(...parts).map((all) => all.join(" "));

/** Estates in which everything is random nearly always block, and would agree too easily. */
export const mostly = (usual, other, weight = 3) => fc.oneof({ arbitrary: fc.constant(usual), weight }, other);
