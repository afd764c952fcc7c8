import { InputError, ValueError } from "../util/errors.ts";
import { Ranges } from "./ranges.ts";

export const ICMP = 1;
export const TCP = 6;
export const UDP = 17;
export const ICMPV6 = 58;

export const ALL_PROTOCOLS: Ranges = Ranges.inclusive(0, 255);
export const ALL_PORTS: Ranges = Ranges.inclusive(0, 65535);

/** A protocol and destination ports. For ICMP, a "port" is type * 256 + code. */
export interface Service {
  readonly protocol: number | "all";
  readonly ports: Ranges;
}

export const EVERY_SERVICE: Service = { protocol: "all", ports: ALL_PORTS };

const PROTOCOL_NAMES = new Map([
  [ICMP, "icmp"],
  [TCP, "tcp"],
  [UDP, "udp"],
  [ICMPV6, "icmpv6"],
]);

const PROTOCOLS_BY_NAME = new Map<string, number | "all">([
  ...[...PROTOCOL_NAMES].map(([number, name]): [string, number] => [name, number]),
  ["gre", 47],
  ["esp", 50],
  ["ah", 51],
  ["sctp", 132],
  ...["all", "any", "*", "-1"].map((name): [string, "all"] => [name, "all"]),
]);

export function parseProtocol(value: string | number): number | "all" {
  const known = PROTOCOLS_BY_NAME.get(String(value));
  if (known) return known;
  const text = String(value).trim().toLowerCase();
  const protocol = /^\d{1,3}$/.test(text) && Number(text) <= 255 ? Number(text) : PROTOCOLS_BY_NAME.get(text);
  if (protocol !== undefined) return protocol;
  throw new ValueError(
    String(value),
    `"${value}" is not a protocol: use tcp, udp, icmp, icmpv6, all or a number up to 255`,
  );
}

export function formatProtocol(protocol: number | "all"): string {
  return (protocol !== "all" && PROTOCOL_NAMES.get(protocol)) || String(protocol);
}

export function hasPorts(protocol: number | "all"): boolean {
  return protocol === TCP || protocol === UDP;
}

export function isIcmp(protocol: number | "all"): boolean {
  return protocol === ICMP || protocol === ICMPV6;
}

function portRange(low: number, high: number): Ranges {
  if (Number.isInteger(low) && Number.isInteger(high) && low >= 0 && low <= high && high <= 65535)
    return Ranges.inclusive(low, high);
  throw new ValueError(
    formatInclusive(low, high),
    `"${formatInclusive(low, high)}" is not a port or an ascending range within 0-65535`,
  );
}

/** `22`, `8000-8010`, `*`, or several of those with commas between. */
export function parsePorts(value: string | number): Ranges {
  if (typeof value === "number" && Number.isSafeInteger(value) && value >= 0) return portRange(value, value);
  const parsePiece = (piece: string): Ranges => {
    if (/^\s*(\*|all|any)\s*$/i.test(piece)) return ALL_PORTS;
    const range = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(piece);
    if (!range) throw new ValueError(String(value), `"${value}" is not a port or a range such as 8000-8010`);
    return portRange(Number(range[1]), Number(range[2] ?? range[1]));
  };
  return Ranges.union(String(value).split(",").map(parsePiece));
}

export function formatPorts(ports: Ranges): string[] {
  return ports.spans().map(({ start, end }) => formatInclusive(Number(start), Number(end) - 1));
}

function formatInclusive(low: number, high: number): string {
  return low === high ? String(low) : `${low}-${high}`;
}

/** -1 stands for every type, or every code. */
function icmpMessages(type: number, code: number): Ranges {
  if (![type, code].every((value) => Number.isInteger(value) && value >= -1 && value <= 255)) {
    throw new InputError(`"${type}/${code}" is not an ICMP type and code`);
  }
  if (type === -1) return ALL_PORTS;
  return code === -1 ? Ranges.span(type * 256, (type + 1) * 256) : Ranges.inclusive(type * 256 + code);
}

/** `8` (a type), `0-7` (types), `3/4` (a type and code) or `3/0-3`. */
export function parseIcmpTypes(value: string | number): Ranges {
  const parts = /^(\d+)(?:-(\d+)|\/(\d+)(?:-(\d+))?)?$/.exec(String(value).trim());
  const numbers = parts?.slice(1).map((part) => (part === undefined ? undefined : Number(part))) ?? [];
  const [type = 0, lastType = type, code = 0, lastCode = parts?.[3] ? code : 255] = numbers;
  if (!parts || type > lastType || code > lastCode || lastType > 255 || lastCode > 255) {
    throw new InputError(`"${value}" is not an ICMP type such as 8, or a type and code such as 3/4`);
  }
  return Ranges.inclusive(type * 256 + code, lastType * 256 + lastCode);
}

export function formatIcmpTypes(messages: Ranges): string[] {
  return messages.spans().flatMap((span) => {
    const texts: string[] = [];
    const end = Number(span.end);
    for (let next = Number(span.start); next < end; ) {
      const type = next >> 8;
      const whole = next % 256 === 0 && end - next >= 256;
      const stop = whole ? end - (end % 256) : Math.min(end, (type + 1) * 256);
      if (whole) texts.push(formatInclusive(type, (stop >> 8) - 1));
      else texts.push(`${type}/${formatInclusive(next % 256, (stop - 1) % 256)}`);
      next = stop;
    }
    return texts;
  });
}

/** AWS's protocol, from and to: ports for TCP and UDP, type and code for ICMP, and ignored for other protocols. */
export function awsService(protocolText: string | number, from: number | undefined, to: number | undefined): Service {
  const protocol = parseProtocol(protocolText);
  if (isIcmp(protocol)) return { protocol, ports: icmpMessages(from ?? -1, to ?? -1) };
  if (!hasPorts(protocol) || from === undefined || from === -1) return { protocol, ports: ALL_PORTS };
  return { protocol, ports: portRange(from, to ?? from) };
}

/** Only TCP and UDP have ports, so "any protocol" with limited ports (destination or source) means those two. */
export function servicesOn(protocol: number | "all", ports: Ranges, sourcePorts: Ranges = ALL_PORTS): Service[] {
  if (hasPorts(protocol)) return [{ protocol, ports }];
  if (protocol !== "all" || ports.intersect(sourcePorts).equals(ALL_PORTS)) return [{ protocol, ports: ALL_PORTS }];
  return [TCP, UDP].map((each) => ({ protocol: each, ports }));
}

/** An honest client sends from a port that its system picks. Whoever tries a forbidden flow picks their own. */
export const EPHEMERAL_PORTS: Ranges = Ranges.inclusive(32768, 65535);
