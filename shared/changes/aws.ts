// Rule changes as `aws ec2` commands. Additions come before removals, so that wanted traffic never stops.

import { parseScope, UNKNOWN } from "../model/cloud.ts";
import type { Firewall } from "../model/firewall.ts";
import { addressPeer, type Direction, type Rule, type RulePeer, trafficOf } from "../model/rule.ts";
import { ADDRESSES, toCidrs } from "../packets/address.ts";
import { membersOf } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { ALL_PORTS, formatProtocol, hasPorts, isIcmp, type Service } from "../packets/service.ts";
import { append, groupBy, present, uniqueBy } from "../util/collections.ts";
import { applyChanges, groupIdsOf, prefixListIdOf, type RuleChange } from "./rule-change.ts";
import { commandLine } from "./shell.ts";

/** One rule as AWS counts them: one range of ports and one far end. */
interface Permission {
  readonly rule: Rule;
  readonly service: { IpProtocol: string; FromPort?: number; ToPort?: number };
  readonly field: string;
  readonly value: Readonly<Record<string, string>>;
}

function regionOf({ scope }: Firewall): string[] {
  const { region = UNKNOWN } = parseScope(scope);
  return region === UNKNOWN ? [] : ["--region", region];
}

/** For ICMP the two numbers are a type and a code, so a range of them takes a rule for each. */
function spansOf({ protocol, ports }: Service): [ports: Ranges, from?: number, to?: number][] {
  if (!hasPorts(protocol) && ports.equals(ALL_PORTS)) return [isIcmp(protocol) ? [ports, -1, -1] : [ports]];
  return ports.spans().flatMap((span) => {
    const [start, end] = [Number(span.start), Number(span.end)];
    if (hasPorts(protocol)) return [[Ranges.span(start, end), start, end - 1]];
    const messages: [Ranges, number, number][] = [];
    for (let next = start, size = 1; next < end; next += size) {
      size = next % 256 === 0 && end - next >= 256 ? 256 : 1;
      messages.push([Ranges.span(next, next + size), next >> 8, size === 1 ? next % 256 : -1]);
    }
    return messages;
  });
}

function farEndsOf(peer: RulePeer): (Pick<Permission, "field" | "value"> & { peer: RulePeer })[] {
  const PrefixListId = prefixListIdOf(peer);
  if (PrefixListId) return [{ peer, field: "PrefixListIds", value: { PrefixListId } }];
  if (peer.entries) return peer.entries.flatMap(farEndsOf);
  return [
    ...groupIdsOf(peer).map((GroupId) => ({
      peer: { text: GroupId, endpoints: membersOf(GroupId) },
      field: "UserIdGroupPairs",
      value: { GroupId },
    })),
    ...toCidrs(peer.endpoints.intersect(ADDRESSES)).map((block) => {
      const [field, key] = block.includes(":") ? ["Ipv6Ranges", "CidrIpv6"] : ["IpRanges", "CidrIp"];
      return { peer: addressPeer(block), field, value: { [key]: block } };
    }),
  ];
}

function keyOf({ service, value }: Permission): string {
  return JSON.stringify([service, value]);
}

function permissionsOf(rules: readonly Rule[]): Permission[] {
  const all = rules.flatMap((rule) =>
    rule.services.flatMap(({ protocol, ports: allPorts }) =>
      spansOf({ protocol, ports: allPorts }).flatMap(([ports, FromPort, ToPort]) =>
        rule.remote.flatMap(farEndsOf).map(({ peer, field, value }) => ({
          rule: { ...rule, services: [{ protocol, ports }], remote: [peer] },
          service: { IpProtocol: protocol === "all" ? "-1" : formatProtocol(protocol), FromPort, ToPort },
          field,
          value,
        })),
      ),
    ),
  );
  return uniqueBy(all, keyOf);
}

/** One that AWS would refuse, as a baseline may hold, is left out. */
function descriptionOf({ description }: Rule): string | undefined {
  return description && /^[\w .:/()#,@[\]+=&;{}!$*-]{1,255}$/.test(description) ? description : undefined;
}

function groupCommand(
  verb: "authorize" | "revoke",
  permissions: readonly Permission[],
  group: Firewall,
  direction: Direction,
): string[] {
  if (permissions.length === 0) return [];
  const entry = ({ value, rule }: Permission): object => ({
    ...value,
    Description: verb === "authorize" ? descriptionOf(rule) : undefined,
  });
  const json = [...groupBy(permissions, ({ service }) => JSON.stringify(service)).values()].map((same) => ({
    ...same[0]?.service,
    ...Object.fromEntries([...groupBy(same, ({ field }) => field)].map(([field, own]) => [field, own.map(entry)])),
  }));
  const call = ["aws", "ec2", `${verb}-security-group-${direction}`, ...regionOf(group)];
  return [commandLine([...call, "--group-id", group.id, "--ip-permissions", JSON.stringify(json)])];
}

function listCommand(id: string, before: readonly RulePeer[], after: readonly RulePeer[], owner: Firewall): string[] {
  const entries = (flag: string, these: readonly RulePeer[], others: readonly RulePeer[]): string[] => {
    const blocks = these.filter((peer) => !others.includes(peer)).flatMap(({ endpoints }) => toCidrs(endpoints));
    return blocks.length > 0 ? [flag, ...blocks.map((block) => `Cidr=${block}`)] : [];
  };
  // An address that is in the list already would be refused.
  const wanted = after.filter(
    (peer) => before.includes(peer) || !before.some(({ endpoints }) => endpoints.equals(peer.endpoints)),
  );
  const changes = [...entries("--add-entries", wanted, before), ...entries("--remove-entries", before, after)];
  if (changes.length === 0) return [];
  const call = (name: string, ...rest: string[]): string =>
    commandLine(["aws", "ec2", name, ...regionOf(owner), ...rest]);
  const query = ["--query", "PrefixLists[0].Version", "--output", "text"];
  const version = call("describe-managed-prefix-lists", "--prefix-list-ids", id, ...query);
  const modify = call("modify-managed-prefix-list", "--prefix-list-id", id, ...changes);
  return [`${modify} --current-version "$(${version})"`];
}

function listCommands(changes: readonly RuleChange[], firewall: Firewall): string[] {
  return uniqueBy(changes, ({ before }) => before?.remote[0]?.id).flatMap(({ before, after }) => {
    const [was, is] = [before?.remote[0], after?.remote[0]];
    const id = was && prefixListIdOf(was);
    return id && is?.id === id ? listCommand(id, was.entries ?? [], is.entries ?? [], firewall) : [];
  });
}

const rulesOn = (side: keyof RuleChange, changes: readonly RuleChange[]): Rule[] =>
  present(changes.map((change) => change[side]));

/** AWS refuses a whole call if a part of it is done already, so what several findings share gets a call of its own. */
function splitShared(all: readonly (readonly Permission[])[]): Permission[][][] {
  const sharers = new Map<string, number[]>();
  for (const [index, own] of all.entries()) for (const each of own) append(sharers, keyOf(each), index);
  return all.map((own) => [...groupBy(own, (each) => sharers.get(keyOf(each))?.join()).values()]);
}

/** The commands for each of a firewall's findings. */
export function awsCommands(all: (readonly RuleChange[])[], firewall: Firewall, direction: Direction): string[][] {
  if (firewall.kind === "prefix-list") {
    const peersOf = (rules: readonly Rule[]): RulePeer[] => rules.flatMap(({ remote }) => remote);
    return all.map((own) =>
      listCommand(firewall.id, peersOf(rulesOn("before", own)), peersOf(rulesOn("after", own)), firewall),
    );
  }
  const removals = rulesOn("before", all.flat()).map((before) => ({ before }));
  const untouched = applyChanges(firewall[direction], removals);
  const only = (side: keyof RuleChange, other: keyof RuleChange, own: readonly RuleChange[]): Permission[] => {
    const others = new Set(permissionsOf(rulesOn(other, own)).map(keyOf));
    return permissionsOf(rulesOn(side, own)).filter((each) => !others.has(keyOf(each)));
  };
  const existing = new Set(permissionsOf(rulesOn("before", all.flat())).map(keyOf));
  const isNew = (each: Permission): boolean =>
    !existing.has(keyOf(each)) && !untouched.admitted.covers(trafficOf(each.rule));
  const added = splitShared(all.map((own) => only("after", "before", own).filter(isNew)));
  const gone = splitShared(all.map((own) => only("before", "after", own)));
  return all.map((own, index) => [
    ...listCommands(own, firewall),
    ...(added[index] ?? []).flatMap((some) => groupCommand("authorize", some, firewall, direction)),
    ...(gone[index] ?? []).flatMap((some) => groupCommand("revoke", some, firewall, direction)),
  ]);
}
