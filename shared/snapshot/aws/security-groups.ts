import * as z from "zod";
import type { PrefixList } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import { escapeGlob } from "../../model/match.ts";
import { Policy } from "../../model/policy.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { addressPeer, type Direction, listPeer, type Rule, type RulePeer } from "../../model/rule.ts";
import { ADDRESSES, ipv4BlockSize } from "../../packets/address.ts";
import { membersOf } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { awsService, type Service } from "../../packets/service.ts";
import { memoise } from "../../util/cache.ts";
import { byId, groupBy } from "../../util/collections.ts";
import { NO_SOURCE, type Permission, permissionList, service } from "./permissions.ts";
import { type AwsListings, foreignScope, type NetworkOf, tagList, text } from "./replies.ts";

const identitySchema = z.object({ GroupId: z.string(), GroupName: text, VpcId: text });

const groupSchema = identitySchema
  .extend({
    OwnerId: text,
    Tags: tagList,
    IpPermissions: permissionList,
    IpPermissionsEgress: permissionList,
  })
  .refine((group) => group.IpPermissions ?? group.IpPermissionsEgress, "a security group needs IpPermissions");

const flatRuleSchema = z
  .object({
    ...service,
    GroupId: z.string(),
    GroupOwnerId: text,
    IsEgress: z.boolean(),
    Description: text,
    CidrIpv4: text,
    CidrIpv6: text,
    PrefixListId: text,
    ReferencedGroupInfo: z.object({ GroupId: z.string() }).nullish(),
  })
  .refine((rule) => rule.CidrIpv4 || rule.CidrIpv6 || rule.PrefixListId || rule.ReferencedGroupInfo, NO_SOURCE);

type Group = z.output<typeof groupSchema>;
type FlatRule = z.output<typeof flatRuleSchema>;

interface ScopeContext {
  readonly scope: string;
  readonly prefixLists: readonly PrefixList[];
  readonly networkOf: NetworkOf;
}

/** Gives the far end of a rule that names a prefix list or a group. Each is made once, as many rules name the same few. */
interface NamedPeers {
  list(id: string): readonly RulePeer[];
  group(id: string, seenFrom: Group): readonly RulePeer[];
}

function createNamedPeers(
  groups: readonly z.output<typeof identitySchema>[],
  prefixLists: readonly PrefixList[],
): NamedPeers {
  const lists = byId(prefixLists);
  const groupsById = new Map(groups.map((group) => [group.GroupId, group]));
  const members = (id: string, name: string): RulePeer[] => [
    { text: `group:${escapeGlob(name)}`, id, endpoints: membersOf(id) },
  ];
  const byName = memoise((id: string) => members(id, groupsById.get(id)?.GroupName || id));
  const byIdAlone = memoise((id: string) => members(id, id));
  return {
    list: memoise((id: string): RulePeer[] => {
      const { name = id, entries } = lists.get(id) ?? {};
      const written = `list:${escapeGlob(name)}`;
      if (entries) return [{ ...listPeer(written, entries), id }];
      const unresolved = { reason: `the entries of prefix list ${id} were not read` };
      return [{ text: written, id, endpoints: Ranges.NONE, possibly: ADDRESSES, unresolved }];
    }),
    // Names are unique only within a VPC.
    group: (id, seenFrom) => (groupsById.get(id)?.VpcId === seenFrom.VpcId ? byName(id) : byIdAlone(id)),
  };
}

function serviceOf({ IpProtocol, FromPort, ToPort }: Permission): Service {
  return awsService(IpProtocol, FromPort ?? undefined, ToPort ?? undefined);
}

/** The addresses of permissions that name only groups and valid IPv4 blocks. Building their rules cannot fail later. */
function countAddresses(permissions: readonly Permission[]): number | undefined {
  let addresses = 0;
  for (const permission of permissions) {
    if (permission.Ipv6Ranges?.length || permission.PrefixListIds?.length) return undefined;
    // Refuses a wrong protocol or port now, while the error can still be given its place.
    serviceOf(permission);
    for (const { CidrIp } of permission.IpRanges ?? []) {
      const size = ipv4BlockSize(CidrIp);
      if (size === undefined) return undefined;
      addresses += size;
    }
  }
  return addresses;
}

/** One rule for each source, since a permission only bundles those that happen to share ports. */
function buildRules(permissions: readonly Permission[], direction: Direction, group: Group, named: NamedPeers): Rule[] {
  const rules: Rule[] = [];
  const add = (services: readonly Service[], remote: readonly RulePeer[], description?: string | null): void => {
    rules.push({ direction, action: "allow", services, remote, description: description || undefined });
  };
  for (const permission of permissions) {
    const { IpRanges, Ipv6Ranges, PrefixListIds, UserIdGroupPairs } = permission;
    const services = [serviceOf(permission)];
    for (const range of IpRanges ?? []) add(services, [addressPeer(range.CidrIp)], range.Description);
    for (const range of Ipv6Ranges ?? []) add(services, [addressPeer(range.CidrIpv6)], range.Description);
    for (const list of PrefixListIds ?? []) add(services, named.list(list.PrefixListId), list.Description);
    for (const pair of UserIdGroupPairs ?? []) add(services, named.group(pair.GroupId, group), pair.Description);
  }
  return rules;
}

function buildPolicy(
  permissions: readonly Permission[],
  direction: Direction,
  group: Group,
  named: NamedPeers,
): Policy {
  const addresses = countAddresses(permissions);
  const build = (): Rule[] => buildRules(permissions, direction, group, named);
  return addresses === undefined ? new Policy(build()) : Policy.deferred(addresses, build);
}

function asPermission(flat: FlatRule): Permission {
  const { IpProtocol, FromPort, ToPort, CidrIpv4, CidrIpv6, PrefixListId, ReferencedGroupInfo, Description } = flat;
  return {
    IpProtocol,
    FromPort,
    ToPort,
    IpRanges: CidrIpv4 ? [{ CidrIp: CidrIpv4, Description }] : [],
    Ipv6Ranges: CidrIpv6 ? [{ CidrIpv6, Description }] : [],
    PrefixListIds: PrefixListId ? [{ PrefixListId, Description }] : [],
    UserIdGroupPairs: ReferencedGroupInfo ? [{ ...ReferencedGroupInfo, Description }] : [],
  };
}

/** `describe-security-group-rules` knows the same rules, but no group names. */
function readFlatRuleGroups(listings: AwsListings): Group[] {
  const byGroup = groupBy(listings.read("securityGroupRules", flatRuleSchema), (rule) => rule.GroupId);
  return [...byGroup].map(([GroupId, rules]) => ({
    GroupId,
    OwnerId: rules[0]?.GroupOwnerId,
    Tags: NO_TAGS,
    IpPermissions: rules.filter((rule) => !rule.IsEgress).map(asPermission),
    IpPermissionsEgress: rules.filter((rule) => rule.IsEgress).map(asPermission),
  }));
}

export function readSecurityGroups(listings: AwsListings, context: ScopeContext): Firewall[] {
  const named = createNamedPeers(listings.read("securityGroups", identitySchema), context.prefixLists);

  const toFirewall = (group: Group): Firewall => {
    return {
      kind: "security-group",
      id: group.GroupId,
      name: group.GroupName ?? group.GroupId,
      // The owner of a shared VPC also sees its participants' groups.
      scope: foreignScope(group.OwnerId, context.scope) ?? context.scope,
      networks: context.networkOf(group.VpcId),
      tags: group.Tags,
      ingress: buildPolicy(group.IpPermissions ?? [], "ingress", group, named),
      egress: buildPolicy(group.IpPermissionsEgress ?? [], "egress", group, named),
    };
  };

  const groups = listings.build("securityGroups", groupSchema, toFirewall);
  const described = byId(groups);
  const implied = readFlatRuleGroups(listings).filter(({ GroupId }) => !described.has(GroupId));
  return [...groups, ...implied.map(toFirewall)];
}
