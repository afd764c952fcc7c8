// Arithmetic on CIDR blocks, with which Terraform and CloudFormation divide networks.
import { formatAddress, parseAddress } from "./address.ts";

export interface Subnet {
  readonly start: bigint;
  readonly prefix: number;
  readonly bits: 32 | 128;
}

/** A CIDR block, with its host bits cleared. */
export function parseSubnet(text: string): Subnet | undefined {
  const [, host = "", length = ""] = /^([^/]+)\/(\d{1,3})$/.exec(text) ?? [];
  const address = parseAddress(host);
  const bits = typeof address === "number" ? 32 : 128;
  const prefix = Number(length);
  if (address === undefined || prefix > bits) return undefined;
  const hostBits = BigInt(bits - prefix);
  return { start: (BigInt(address) >> hostBits) << hostBits, prefix, bits };
}

export function formatStart({ start, bits }: Subnet): string {
  return formatAddress(bits === 32 ? Number(start) : start);
}

export function formatSubnet(subnet: Subnet): string {
  return `${formatStart(subnet)}/${subnet.prefix}`;
}

function sizeOf({ bits, prefix }: Subnet): bigint {
  return 1n << BigInt(bits - prefix);
}

export function netmaskOf(subnet: Subnet): string {
  return formatStart({ ...subnet, start: (1n << BigInt(subnet.bits)) - sizeOf(subnet) });
}

export function contains(outer: Subnet, inner: Subnet): boolean {
  return inner.start >= outer.start && inner.start + sizeOf(inner) <= outer.start + sizeOf(outer);
}

/** The block at an index among the parent's blocks of one prefix length, if it has that many. */
export function subnetAt(parent: Subnet, prefix: number, index: number | bigint): Subnet | undefined {
  if (prefix < parent.prefix) return undefined;
  const subnet = { ...parent, prefix, start: parent.start + sizeOf({ ...parent, prefix }) * BigInt(index) };
  return contains(parent, subnet) ? subnet : undefined;
}

/** The parent's first block of a prefix length that lies after `previous`, if there is room. */
export function nextSubnet(parent: Subnet, prefix: number, previous: Subnet | undefined): Subnet | undefined {
  const used = previous ? previous.start + sizeOf(previous) - parent.start : 0n;
  const size = sizeOf({ ...parent, prefix });
  return subnetAt(parent, prefix, (used + size - 1n) / size);
}

/** A negative index counts back from the end. */
export function hostAt(parent: Subnet, index: number): Subnet | undefined {
  return subnetAt(parent, parent.bits, index < 0 ? sizeOf(parent) + BigInt(index) : index);
}
