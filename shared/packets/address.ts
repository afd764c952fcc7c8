import { ValueError } from "../util/errors.ts";
import { type Point, type RangeSpan, Ranges } from "./ranges.ts";

const IPV4_COUNT = 2 ** 32;
const IPV6_COUNT = 1n << 128n;

// Each stretch of the endpoint axis ends where the next begins, so that touching ranges always merge.
const IPV6_START = 0n;
const PEERS_START = "";

export const IPV4: Ranges = Ranges.span(0, IPV6_START);
export const IPV6: Ranges = Ranges.span(IPV6_START, PEERS_START);
export const ADDRESSES: Ranges = Ranges.span(0, PEERS_START);

// Leading zeros are refused: some tools read them as octal.
const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const DOTTED = `${OCTET}(?:\\.${OCTET}){3}`;
const IPV4_ADDRESS = new RegExp(`^${DOTTED}$`);
const IPV4_BLOCK = new RegExp(`^${DOTTED}/\\d{1,3}$`);
const ZERO = "0".charCodeAt(0);

/** The number that digits and dots spell. Allocates no strings, as it runs for every address of every rule. */
function dottedValue(text: string, start: number, end: number): number {
  let value = 0;
  let octet = 0;
  for (let index = start; index < end; index += 1) {
    const digit = text.charCodeAt(index) - ZERO;
    if (digit < 0) value = (value + octet) * 256;
    octet = digit < 0 ? 0 : octet * 10 + digit;
  }
  return value + octet;
}

function parseIpv4(text: string): number | undefined {
  return IPV4_ADDRESS.test(text) ? dottedValue(text, 0, text.length) : undefined;
}

function parseIpv6(text: string): bigint | undefined {
  const hex = text.replace(/(?<=:)[\d.]+\.\d+$/, (dotted) => {
    const tail = parseIpv4(dotted);
    return tail === undefined ? dotted : `${(tail >>> 16).toString(16)}:${(tail & 0xffff).toString(16)}`;
  });
  const [head = [], tail, extra] = hex.split("::").map((half) => (half === "" ? [] : half.split(":")));
  const missing = 8 - head.length - (tail?.length ?? 0);
  if (extra || (tail ? missing < 1 : missing !== 0)) return undefined;
  const groups = [...head, ...Array<string>(missing).fill("0"), ...(tail ?? [])];
  if (!groups.every((group) => /^[\da-f]{1,4}$/i.test(group))) return undefined;
  return BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`);
}

export function parseAddress(text: string): number | bigint | undefined {
  if (text.length > 45) return undefined;
  return text.includes(":") ? parseIpv6(text) : parseIpv4(text);
}

const IPV4_BLOCK_SIZES = Array.from({ length: 33 }, (_, length) => 2 ** (32 - length));

function ipv4Block(address: number, length: number): Ranges | undefined {
  const size = IPV4_BLOCK_SIZES[length];
  if (size === undefined) return undefined;
  const start = Math.floor(address / size) * size;
  return Ranges.span(start, start + size === IPV4_COUNT ? IPV6_START : start + size);
}

function ipv6Block(address: bigint, length: number): Ranges | undefined {
  if (length > 128) return undefined;
  const size = 1n << BigInt(128 - length);
  const start = address - (address % size);
  return Ranges.span(start, start + size === IPV6_COUNT ? PEERS_START : start + size);
}

/** A CIDR block or a bare address. Host bits are cleared, as the clouds clear them. */
export function tryCidr(text: string): Ranges | undefined {
  const slash = text.indexOf("/");
  if (IPV4_BLOCK.test(text)) return ipv4Block(dottedValue(text, 0, slash), dottedValue(text, slash + 1, text.length));
  const address = parseAddress(slash < 0 ? text : text.slice(0, slash));
  if (typeof address === "number") return slash < 0 ? ipv4Block(address, 32) : undefined;
  const length = slash < 0 ? "128" : text.slice(slash + 1);
  return address !== undefined && /^\d{1,3}$/.test(length) ? ipv6Block(address, Number(length)) : undefined;
}

/** The number of addresses in a valid IPv4 block, without building its set. */
export function ipv4BlockSize(text: string): number | undefined {
  return IPV4_BLOCK.test(text) ? IPV4_BLOCK_SIZES[dottedValue(text, text.indexOf("/") + 1, text.length)] : undefined;
}

export function cidr(text: string): Ranges {
  const ranges = tryCidr(text) ?? tryCidr(text.trim());
  if (!ranges) throw new ValueError(text, `"${text}" is not an IP address or CIDR block`);
  return ranges;
}

export function cidrs(texts: readonly string[]): Ranges {
  return Ranges.union(texts.map(cidr));
}

export function formatAddress(address: number | bigint): string {
  if (typeof address === "number") {
    return `${address >>> 24}.${(address >>> 16) & 255}.${(address >>> 8) & 255}.${address & 255}`;
  }
  const groups = Array.from({ length: 8 }, (_, index) => (address >> BigInt(112 - 16 * index)) & 0xffffn);
  const full = groups.map((group) => group.toString(16)).join(":");
  const zeros = [...full.matchAll(/\b0(?::0)+\b/g)].sort((a, b) => b[0].length - a[0].length)[0];
  if (!zeros) return full;
  const [head, tail] = [full.slice(0, zeros.index), full.slice(zeros.index + zeros[0].length)];
  return `${head || ":"}${tail || ":"}`;
}

function ipv4Cidrs({ start, end }: RangeSpan): string[] {
  const blocks: string[] = [];
  const limit = typeof end === "number" ? end : IPV4_COUNT;
  for (let next = start as number; next < limit; ) {
    const alignment = next === 0 ? 32 : 31 - Math.clz32(next & -next);
    const bits = Math.min(alignment, limit - next === IPV4_COUNT ? 32 : 31 - Math.clz32(limit - next));
    blocks.push(`${formatAddress(next)}/${32 - bits}`);
    next += 2 ** bits;
  }
  return blocks;
}

function ipv6Cidrs({ start, end }: RangeSpan): string[] {
  const blocks: string[] = [];
  const limit = typeof end === "bigint" ? end : IPV6_COUNT;
  const highestBit = (value: bigint): number => value.toString(2).length - 1;
  for (let next = start as bigint; next < limit; ) {
    const bits = Math.min(next === 0n ? 128 : highestBit(next & -next), highestBit(limit - next));
    blocks.push(`${formatAddress(next)}/${128 - bits}`);
    next += 1n << BigInt(bits);
  }
  return blocks;
}

/** The fewest CIDR blocks that make up the addresses of a set. */
export function toCidrs(endpoints: Ranges): string[] {
  return [
    ...endpoints.intersect(IPV4).spans().flatMap(ipv4Cidrs),
    ...endpoints.intersect(IPV6).spans().flatMap(ipv6Cidrs),
  ];
}

/** A block with no `/32` or `/128`, if it is a single host. */
export function withoutHostLength(block: string): string {
  return block.replace(block.includes(":") ? /\/128$/ : /\/32$/, "");
}

/** As `toCidrs`, with single hosts as bare addresses. */
export function toAddresses(endpoints: Ranges): string[] {
  return toCidrs(endpoints).map(withoutHostLength);
}

function ipv4Before(point: Point): number {
  return typeof point === "number" ? point : IPV4_COUNT;
}

function ipv6Before(point: Point): bigint {
  if (typeof point === "number") return 0n;
  return typeof point === "bigint" ? point : IPV6_COUNT;
}

export function countIpv4(endpoints: Ranges): number {
  const { edges } = endpoints;
  let count = 0;
  for (let index = 0; index < edges.length; index += 2) {
    count += ipv4Before(edges[index + 1] as Point) - ipv4Before(edges[index] as Point);
  }
  return count;
}

/** Rounded to a float, which is ample for comparing with a prefix length. */
export function countIpv6(endpoints: Ranges): number {
  if (!endpoints.overlaps(IPV6)) return 0;
  const { edges } = endpoints;
  return Number(edges.reduce<bigint>((sum, edge, index) => sum + ipv6Before(edge) * (index % 2 ? 1n : -1n), 0n));
}

/** Addresses that can be a source on the Internet. Documentation ranges count, so that examples behave like real ones. */
export const PUBLIC: Ranges = IPV4.subtract(
  cidrs([
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "224.0.0.0/3",
  ]),
).union(cidr("2000::/3"));

export const PUBLIC_IPV4: Ranges = PUBLIC.intersect(IPV4);

/** The blocks from which private networks are numbered: those of RFC 1918 and RFC 6598. */
export const PRIVATE_RANGES: Ranges = cidrs(["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"]);

/** One spelling for each address or block, fit to be a key. */
export function canonicalCidr(text: string): string {
  return toAddresses(cidr(text)).join();
}
