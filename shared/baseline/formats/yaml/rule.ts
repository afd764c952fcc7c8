// The schema of a firewall's rule.

import * as z from "zod";
import { Ranges } from "../../../packets/ranges.ts";
import { parsePorts, parseProtocol } from "../../../packets/service.ts";
import { isRecord } from "../../../util/collections.ts";
import { ifValid } from "../../../util/errors.ts";
import { exportedRuleFields } from "./export-fields.ts";
import { icmpTypes, oneOrMore, ports, protocols, section, text, word } from "./fields.ts";

export const peers = oneOrMore(text).describe(
  "Addresses, CIDR blocks, names from `addresses`, *, self, Azure service tags, and group:, asg:, list:, nat: or ip: references.",
);

export const anyRule = section({
  from: peers.optional(),
  to: peers.optional(),
  protocol: protocols,
  ports: ports.optional(),
  sourcePorts: ports.optional(),
  icmpTypes: icmpTypes.optional(),
  action: word(["allow", "deny"]).default("allow").describe("The first rule that matches a packet decides it."),
  name: text.optional(),
  description: text.optional(),
  ...exportedRuleFields,
});

export type WrittenRule = z.output<typeof anyRule>;

const USUAL_KEYS: ReadonlySet<string> = new Set(["from", "protocol", "ports", "description"]);

const isText = (value: unknown): value is string => typeof value === "string" && value !== "";
const isPort = (value: unknown): value is string | number => isText(value) || Number.isInteger(value);

function asList<T>(value: unknown, isItem: (item: unknown) => item is T): T[] | undefined {
  const list: unknown[] = Array.isArray(value) ? value : [value];
  return list.length > 0 && list.every(isItem) ? list : undefined;
}

/** Reads the form that nearly all rules have several times as fast as `anyRule`, and leaves it the rest and every fault. */
function parseUsualRule(value: unknown): WrittenRule | typeof z.INVALID {
  if (!isRecord(value)) return z.INVALID;
  for (const key in value) if (!USUAL_KEYS.has(key)) return z.INVALID;
  const { protocol, description } = value;
  const [from, portList] = [asList(value.from, isText), asList(value.ports, isPort)];
  if (!from || !portList || !isText(protocol) || !(description === undefined || isText(description))) return z.INVALID;
  const read = (): WrittenRule => {
    const allPorts = Ranges.union(portList.map(parsePorts));
    return { from, protocol: [parseProtocol(protocol)], ports: allPorts, action: "allow", description };
  };
  return ifValid(read) ?? z.INVALID;
}

export const rule = z.withParser(anyRule, parseUsualRule).register(z.globalRegistry, { id: "rule" });
