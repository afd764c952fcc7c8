// How to find, in the cloud, the instance, interface, subnet, balancer or database that a resource stands for.
import { exactly, type Match } from "../../../../model/match.ts";
import { tryCidr } from "../../../../packets/address.ts";
import { type Holder, type HolderKind, holderById } from "../../../model/attachment.ts";
import type { Instance } from "../../../resources/deployment.ts";
import type { InstanceFinder } from "../../../resources/finder.ts";
import { itemsOf, textOf } from "../../../values/text.ts";
import type { Value } from "../../../values/value.ts";

interface HolderType {
  readonly kind: HolderKind;
  /** The arguments that may give its private address or range. */
  readonly address?: readonly string[];
}

const HOLDER_TYPES: ReadonlyMap<string, HolderType> = new Map<string, HolderType>([
  ["aws_instance", { kind: "instance", address: ["private_ip"] }],
  // The order of `private_ips` does not say which is the primary one, so only a lone address is used.
  ["aws_network_interface", { kind: "interface", address: ["private_ip", "private_ips", "private_ip_list"] }],
  ["aws_subnet", { kind: "subnet", address: ["cidr_block"] }],
  ["aws_default_subnet", { kind: "subnet" }],
  ["aws_lb", { kind: "balancer" }],
  ["aws_alb", { kind: "balancer" }],
  ["aws_elb", { kind: "balancer" }],
  ["aws_db_instance", { kind: "database" }],
  ["aws_rds_cluster", { kind: "database" }],
  ["aws_docdb_cluster", { kind: "database" }],
  ["aws_neptune_cluster", { kind: "database" }],
  ["azurerm_subnet", { kind: "subnet" }],
  ["azurerm_network_interface", { kind: "interface" }],
]);

function azureMatches(instance: Instance, kind: HolderKind, finder: InstanceFinder): Match[] {
  const [name, network, resourceGroup] = ["name", "virtual_network_name", "resource_group_name"].map((each) =>
    exactly(finder.field(instance, each)),
  );
  return name && (network || kind !== "subnet") ? [{ name, network, resourceGroup }] : [];
}

function addressOf(instance: Instance, { address = [] }: HolderType): string | undefined {
  const [only, ...others] = address.flatMap((name) => itemsOf(instance.get(name)).map(textOf));
  return only && others.length === 0 && tryCidr(only) ? only : undefined;
}

function awsMatches(instance: Instance, kind: HolderKind, finder: InstanceFinder): Match[] {
  const name = kind === "balancer" ? exactly(finder.field(instance, "name")) : undefined;
  if (name) return [{ name }];
  const tag = exactly(finder.tagsOf(instance).get("Name"));
  return tag ? [{ tags: { Name: tag } }] : [];
}

/** An id is all that is tried where it is known: whatever took the name of a holder that is gone is another. */
export function holderOf(instance: Instance, finder: InstanceFinder): Holder | undefined {
  const type = HOLDER_TYPES.get(instance.type);
  if (!type || instance.uncertain) return undefined;
  const basis = { kind: type.kind, declaredAs: instance.address };
  const id = finder.idOf(instance);
  // A database's interfaces bear nothing of it, and a Classic balancer's id is its name.
  if (type.kind === "database") return { ...basis, matches: [{}], exists: id ? true : undefined };
  if (id) return { ...basis, matches: [instance.type === "aws_elb" ? { name: exactly(id) } : { id: exactly(id) }] };
  if (instance.type.startsWith("azurerm_")) return { ...basis, matches: azureMatches(instance, type.kind, finder) };
  const address = addressOf(instance, type);
  return address ? { ...basis, matches: [], address } : { ...basis, matches: awsMatches(instance, type.kind, finder) };
}

/** The holder that an argument names, by a reference or an id. An instance stands for its first interface. */
export function holderIn(value: Value, kind: HolderKind, finder: InstanceFinder): Holder | undefined {
  const id = textOf(value);
  if (id) return holderById(kind, id);
  if (value.kind !== "reference") return undefined;
  const instance = finder.resolve(value, [...HOLDER_TYPES.keys()]);
  const attribute = instance?.type === "aws_instance" ? "primary_network_interface_id" : "id";
  return instance && value.path.join() === attribute ? holderOf(instance, finder) : undefined;
}
