import { formatAddress, parseAddress } from "../../../packets/address.ts";
import type { Node } from "./node.ts";
import { text, unknown, type Value } from "./values.ts";

const MAX_COUNT = 256;

/** `Fn::Cidr`: the first `count` subnets of `block`, each with `hostBits` host bits. */
export function cidrBlocks([block = "", count = "", hostBits = ""]: readonly string[], node: Node): Value {
  const [, host = "", length = ""] = /^([^/]+)\/(\d{1,3})$/.exec(block.trim()) ?? [];
  const address = parseAddress(host);
  const bits = typeof address === "number" ? 32 : 128;
  const room = bits - Number(length);
  const fits =
    /^\d+ \d+$/.test(`${count} ${hostBits}`) && Number(count) <= Math.min(MAX_COUNT, 2 ** (room - Number(hostBits)));
  if (address === undefined || room < 0 || !fits)
    return unknown(`Fn::Cidr of ${block}`, `${count} blocks with ${hostBits} host bits do not fit in it`);
  const start = (BigInt(address) >> BigInt(room)) << BigInt(room);
  const items = Array.from({ length: Number(count) }, (_, index) => {
    const first = start + (BigInt(index) << BigInt(hostBits));
    return text(`${formatAddress(bits === 32 ? Number(first) : first)}/${bits - Number(hostBits)}`, node);
  });
  return { kind: "list", items };
}
