import { formatAddress, parseAddress } from "../../../../../packets/address.ts";
import { asInteger, asString } from "../convert.ts";
import { bool, EvaluationError, list, string, type Value } from "../values.ts";
import type { FunctionTable } from "./table.ts";

interface Network {
  readonly start: bigint;
  readonly prefix: number;
  readonly bits: number;
}

function sizeOf({ bits, prefix }: Network): bigint {
  return 1n << BigInt(bits - prefix);
}

function parseNetwork(text: string): Network {
  const [, host = "", length = ""] = /^([^/]+)\/(\d{1,3})$/.exec(text) ?? [];
  // Terraform reads leading zeros as decimal.
  const address = parseAddress(host.includes(":") ? host : host.replace(/\b0+(?=\d)/g, ""));
  const [bits, prefix] = [typeof address === "number" ? 32 : 128, Number(length)];
  if (address === undefined || prefix > bits) throw new EvaluationError("expected a CIDR block");
  const hostBits = BigInt(bits - prefix);
  return { start: (BigInt(address) >> hostBits) << hostBits, prefix, bits };
}

function format(address: bigint, bits: number): string {
  return formatAddress(bits === 32 ? Number(address) : address);
}

/** A subnet whose prefix is `newBits` longer. `locate` picks its start address, given its size. */
function allocateSubnet(parent: Network, newBits: Value, locate: (size: bigint) => bigint): Network {
  const prefix = parent.prefix + asInteger(newBits);
  if (prefix < parent.prefix || prefix > parent.bits) throw new EvaluationError("the prefix cannot grow by that much");
  const start = locate(sizeOf({ ...parent, prefix }));
  if (start < parent.start || start >= parent.start + sizeOf(parent))
    throw new EvaluationError("the subnet does not fit");
  return { ...parent, start, prefix };
}

function toValue({ start, prefix, bits }: Network): Value {
  return string(`${format(start, bits)}/${prefix}`);
}

export const NETWORKS: FunctionTable = {
  cidrcontains(block, other) {
    const outer = parseNetwork(asString(block));
    const text = asString(other);
    const inner = parseNetwork(text.includes("/") ? text : `${text}/${outer.bits}`);
    if (inner.bits !== outer.bits) throw new EvaluationError("the address families differ");
    return bool(inner.start >= outer.start && inner.start + sizeOf(inner) <= outer.start + sizeOf(outer));
  },
  cidrhost(block, host) {
    const network = parseNetwork(asString(block));
    const [size, position] = [sizeOf(network), BigInt(asInteger(host))];
    if (position >= size || position < -size) throw new EvaluationError("the host does not fit");
    return string(format(network.start + ((position + size) % size), network.bits));
  },
  cidrnetmask(block) {
    const network = parseNetwork(asString(block));
    if (network.bits !== 32) throw new EvaluationError("only IPv4 has netmasks");
    return string(format((1n << 32n) - sizeOf(network), 32));
  },
  cidrsubnet(block, newBits, position) {
    const parent = parseNetwork(asString(block));
    return toValue(allocateSubnet(parent, newBits, (size) => parent.start + size * BigInt(asInteger(position))));
  },
  cidrsubnets(block, ...sizes) {
    const parent = parseNetwork(asString(block));
    let free = parent.start;
    const subnets = sizes.map((newBits) => {
      const subnet = allocateSubnet(parent, newBits, (size) => ((free + size - 1n) / size) * size);
      free = subnet.start + sizeOf(subnet);
      return toValue(subnet);
    });
    return list(subnets, "list");
  },
};
