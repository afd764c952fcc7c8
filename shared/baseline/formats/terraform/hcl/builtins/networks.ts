import * as subnets from "../../../../../packets/subnets.ts";
import { asInteger, asString } from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { bool, EvaluationError, list, string, type Value } from "../../../../values/value.ts";

function parseBlock(text: string): subnets.Subnet {
  // Terraform reads leading zeros in an IPv4 address as decimal.
  const block = subnets.parseSubnet(text.includes(":") ? text : text.replace(/(?<=^|\.)0+(?=\d)/g, ""));
  if (!block) throw new EvaluationError("expected a CIDR block");
  return block;
}

function longerPrefix(parent: subnets.Subnet, newBits: Value): number {
  const prefix = parent.prefix + asInteger(newBits);
  if (prefix < parent.prefix || prefix > parent.bits) throw new EvaluationError("the prefix cannot grow by that much");
  return prefix;
}

function toValue(subnet: subnets.Subnet | undefined): Value {
  if (!subnet) throw new EvaluationError("the subnet does not fit");
  return string(subnets.formatSubnet(subnet));
}

export const NETWORKS: FunctionTable = {
  cidrcontains(block, other) {
    const outer = parseBlock(asString(block));
    const text = asString(other);
    const inner = parseBlock(text.includes("/") ? text : `${text}/${outer.bits}`);
    if (inner.bits !== outer.bits) throw new EvaluationError("the address families differ");
    return bool(subnets.contains(outer, inner));
  },
  cidrhost(block, position) {
    const host = subnets.hostAt(parseBlock(asString(block)), asInteger(position));
    if (!host) throw new EvaluationError("the host does not fit");
    return string(subnets.formatStart(host));
  },
  cidrnetmask(block) {
    const subnet = parseBlock(asString(block));
    if (subnet.bits !== 32) throw new EvaluationError("only IPv4 has netmasks");
    return string(subnets.netmaskOf(subnet));
  },
  cidrsubnet(block, newBits, position) {
    const parent = parseBlock(asString(block));
    return toValue(subnets.subnetAt(parent, longerPrefix(parent, newBits), asInteger(position)));
  },
  cidrsubnets(block, ...sizes) {
    const parent = parseBlock(asString(block));
    let previous: subnets.Subnet | undefined;
    const items = sizes.map((newBits) => {
      previous = subnets.nextSubnet(parent, longerPrefix(parent, newBits), previous);
      return toValue(previous);
    });
    return list(items, "list");
  },
};
