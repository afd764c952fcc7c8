import { formatSubnet, parseSubnet, subnetAt } from "../../../packets/subnets.ts";
import type { Node } from "./node.ts";
import { text, unknown, type Value } from "./values.ts";

const MAX_COUNT = 256;

/** `Fn::Cidr`: the first `count` subnets of `block`, each with `hostBits` host bits. */
export function cidrBlocks([block = "", count = "", hostBits = ""]: readonly string[], node: Node): Value {
  const parent = parseSubnet(block.trim());
  if (parent && /^\d+ \d+$/.test(`${count} ${hostBits}`) && Number(count) <= MAX_COUNT) {
    const prefix = parent.bits - Number(hostBits);
    const subnets = Array.from({ length: Number(count) }, (_, index) => subnetAt(parent, prefix, index));
    if (subnets.every((subnet) => subnet !== undefined))
      return { kind: "list", items: subnets.map((subnet) => text(formatSubnet(subnet), node)) };
  }
  return unknown(`Fn::Cidr of ${block}`, `${count} blocks with ${hostBits} host bits do not fit in it`, node);
}
