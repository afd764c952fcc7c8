// What a root, a state or a plan attaches its firewalls to.

import { exactly } from "../../../../model/match.ts";
import { present } from "../../../../util/collections.ts";
import {
  type AttachedFirewall,
  type Attachment,
  canBePaired,
  type Holder,
  type HolderKind,
  unlessFaulty,
} from "../../../model/attachment.ts";
import { findAcl } from "../../../resources/acls.ts";
import { ACL_TYPES, type Deployment, type Instance, NSG_TYPES } from "../../../resources/deployment.ts";
import type { MappingContext } from "../../../resources/entries.ts";
import { itemsOf, textOf, withoutOffsets } from "../../../values/text.ts";
import type { Value } from "../../../values/value.ts";
import { holderIn, holderOf } from "./holders.ts";

interface AttachingType {
  readonly kind: HolderKind;
  /** The argument that names the holder. With `id`, the resource is the holder, and lists all its firewalls. */
  readonly holder: string;
  /** The first of these arguments that is set names the firewalls. */
  readonly firewalls: readonly [string, ...string[]];
}

const listing = (kind: HolderKind, ...firewalls: [string, ...string[]]): AttachingType => ({
  kind,
  holder: "id",
  firewalls,
});
const joining = (kind: HolderKind, holder: string, firewall: string): AttachingType => ({
  kind,
  holder,
  firewalls: [firewall],
});

export const ATTACHING_TYPES: ReadonlyMap<string, AttachingType> = new Map([
  ["aws_instance", listing("instance", "vpc_security_group_ids", "security_groups")],
  ["aws_network_interface", listing("interface", "security_groups")],
  ["aws_lb", listing("balancer", "security_groups")],
  ["aws_alb", listing("balancer", "security_groups")],
  ["aws_elb", listing("balancer", "security_groups")],
  ["aws_db_instance", listing("database", "vpc_security_group_ids")],
  ["aws_rds_cluster", listing("database", "vpc_security_group_ids")],
  ["aws_docdb_cluster", listing("database", "vpc_security_group_ids")],
  ["aws_neptune_cluster", listing("database", "vpc_security_group_ids")],
  ["aws_network_interface_sg_attachment", joining("interface", "network_interface_id", "security_group_id")],
  ["aws_network_acl_association", joining("subnet", "subnet_id", "network_acl_id")],
  ["azurerm_subnet_network_security_group_association", joining("subnet", "subnet_id", "network_security_group_id")],
  [
    "azurerm_network_interface_security_group_association",
    joining("interface", "network_interface_id", "network_security_group_id"),
  ],
]);

function declared({ address }: Instance, { source }: MappingContext): AttachedFirewall {
  return { entry: { source, id: address }, matches: [] };
}

function byId(value: Value): AttachedFirewall | undefined {
  const id = exactly(textOf(value));
  return id && { matches: [{ id }] };
}

function nsgIn(value: Value, mapping: MappingContext): AttachedFirewall | undefined {
  const nsg = mapping.finder.resolve(value, NSG_TYPES);
  if (!nsg) return byId(value);
  return mapping.finder.isOwn(nsg) ? declared(nsg, mapping) : { matches: mapping.finder.buildMatches(nsg).slice(0, 1) };
}

function firewallIn(value: Value, { type }: Instance, mapping: MappingContext): AttachedFirewall | undefined {
  if (type.startsWith("azurerm_")) return nsgIn(value, mapping);
  if (type === "aws_network_acl_association") {
    const acl = findAcl(value, mapping.finder);
    return acl ? declared(acl, mapping) : byId(value);
  }
  const { entry, matches = [], union } = mapping.peers.group(value)?.reference ?? {};
  if (entry) return { entry, matches: [] };
  return union || matches.length === 0 ? undefined : { matches: matches.slice(0, 1) };
}

function toAttachment(
  instance: Instance,
  argument: string,
  holder: Holder | undefined,
  firewalls: readonly (AttachedFirewall | undefined)[],
  { finder, source }: MappingContext,
): Attachment[] {
  // Where the argument is not written, a plan only repeats what its refresh found.
  if (!holder || instance.uncertain || instance.mayBeCopy?.(argument) || firewalls.length === 0) return [];
  const update = holder.declaredAs === instance.address ? "replace" : "add";
  return [
    {
      resource: { id: instance.address, kind: instance.type, ...withoutOffsets(instance.place) },
      source,
      holder,
      within: finder.scopeMatches(instance),
      firewalls: present(firewalls),
      incomplete: firewalls.includes(undefined) || undefined,
      update: instance.ignores?.(argument) ? "ignore" : update,
    },
  ];
}

function fromTable(instance: Instance, type: AttachingType, mapping: MappingContext): Attachment[] {
  const argument = type.firewalls.find((name) => itemsOf(instance.get(name)).length > 0);
  if (!argument) return [];
  const { finder } = mapping;
  const holder =
    type.holder === "id" ? holderOf(instance, finder) : holderIn(instance.get(type.holder), type.kind, finder);
  const firewalls = itemsOf(instance.get(argument)).map((value) => firewallIn(value, instance, mapping));
  return toAttachment(instance, argument, holder, firewalls, mapping);
}

function fromAcl(acl: Instance, mapping: MappingContext): Attachment[] {
  return itemsOf(acl.get("subnet_ids")).flatMap((subnet) =>
    toAttachment(acl, "subnet_ids", holderIn(subnet, "subnet", mapping.finder), [declared(acl, mapping)], mapping),
  );
}

function fromInlineSubnets(network: Instance, mapping: MappingContext): Attachment[] {
  const [name, resourceGroup] = ["name", "resource_group_name"].map((each) =>
    exactly(mapping.finder.field(network, each)),
  );
  return network.blocks("subnet").flatMap((subnet) => {
    const own = textOf(subnet.get("name"));
    if (!name || !own || subnet.uncertain) return [];
    const matches = [{ name: exactly(own), network: name, resourceGroup }];
    const holder: Holder = { kind: "subnet", declaredAs: `${network.address}.subnet.${own}`, matches };
    const firewalls = itemsOf(subnet.get("security_group")).map((value) => nsgIn(value, mapping));
    return toAttachment(network, "subnet", holder, firewalls, mapping);
  });
}

/** Includes those that cannot be paired, which a state may yet complete. */
export function readAttachments(mapping: MappingContext): Attachment[] {
  const each = (types: readonly string[], read: (instance: Instance) => Attachment[]): Attachment[] =>
    unlessFaulty(() => mapping.finder.managed(types).flatMap((instance) => unlessFaulty(() => read(instance))));
  return [
    ...[...ATTACHING_TYPES].flatMap(([name, type]) => each([name], (instance) => fromTable(instance, type, mapping))),
    ...each(ACL_TYPES, (acl) => fromAcl(acl, mapping)),
    ...each(["azurerm_virtual_network"], (network) => fromInlineSubnets(network, mapping)),
  ];
}

export function asRecorded(attachments: readonly Attachment[]): Attachment[] {
  return attachments.filter(canBePaired).map((each) => ({ ...each, update: "ignore" }));
}

/** The state tells what the source leaves unknown: unknown groups and holders, and the hosts of modules that are not read. */
export function withRecorded(
  written: readonly Attachment[],
  recorded: readonly Attachment[],
  source: Pick<Deployment, "resource">,
): Attachment[] {
  const known = new Set(
    written.filter((each) => !each.incomplete && canBePaired(each)).map(({ resource }) => resource.id),
  );
  const isUnknown = ({ resource: { id, kind } }: Attachment): boolean => {
    const instance = source.resource(id);
    if (!instance) return id.startsWith("module.");
    // What the source does not write, a refresh has copied into the state.
    return (
      !known.has(id) &&
      (ATTACHING_TYPES.get(kind)?.firewalls ?? ["subnet_ids"]).some((name) => itemsOf(instance.get(name)).length > 0)
    );
  };
  return [...written.filter(canBePaired), ...unlessFaulty(() => asRecorded(recorded.filter(isUnknown)))];
}
