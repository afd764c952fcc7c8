// Resources as Terraform's providers name them. Source, states, plans and ARM templates are all shown in this form.

import type { Place } from "../../util/errors.ts";
import type { InstanceName } from "../values/addresses.ts";
import type { Range, Unknown, Value } from "../values/value.ts";

/** One instance of a resource or data source, from source, a state or a plan. */
export interface Instance extends InstanceName, Settings {
  provider(): Settings | undefined;
  /** The module calls in the user's own code that lead to it, outermost first. */
  readonly calls?: readonly Place[];
  /** A glob for a name of which only a generated part is unknown. */
  readonly namePattern?: string;
  /** Whether these inline blocks may only have been copied from the cloud by a refresh. */
  mayBeCopy?(blocks: string): boolean;
  /** Whether `ignore_changes` covers the argument. */
  ignores?(name: string): boolean;
  /** It comes from a stand-in for a module, which may name it otherwise than the module does. */
  readonly isStandIn?: boolean;
  /** Whether source gives none of these blocks, counting what `dynamic` generates, and no empty list either. */
  isUnset?(blocks: string): boolean;
}

/** The resources that are deployed together. */
export interface Deployment {
  resources(types: readonly string[]): Instance[];
  resource(address: string): Instance | undefined;
  /** An attribute's value in the state or plan. */
  recorded(address: string, attribute: string): Value | undefined;
  /** For an address that came through remote state, the root that declares it. */
  otherRoot?(address: string): Deployment | undefined;
  /** The calls to modules whose source is not on disk. */
  unreadModules?(): readonly { readonly address: string; readonly settings: Settings }[];
}

/** The attribute that holds the public address of each type that has one. */
export const PUBLIC_IP_ATTRIBUTES: ReadonlyMap<string, string> = new Map([
  ["aws_nat_gateway", "public_ip"],
  ["aws_eip", "public_ip"],
  ["azurerm_public_ip", "ip_address"],
  ["azurerm_public_ip_prefix", "ip_prefix"],
]);

export const GROUP_TYPES: readonly string[] = ["aws_security_group", "aws_default_security_group"];
export const ACL_TYPES: readonly string[] = ["aws_network_acl", "aws_default_network_acl"];
export const LIST_TYPES: readonly string[] = ["aws_ec2_managed_prefix_list"];
export const VPC_TYPES: readonly string[] = ["aws_vpc", "aws_default_vpc"];
export const GATEWAY_TYPES: readonly string[] = ["aws_nat_gateway", "azurerm_nat_gateway"];
export const NSG_TYPES: readonly string[] = ["azurerm_network_security_group"];
export const ASG_TYPES: readonly string[] = ["azurerm_application_security_group"];
export const NETWORK_TYPES: ReadonlyMap<string, "network" | "subnet"> = new Map([
  ["aws_vpc", "network"],
  ["aws_default_vpc", "network"],
  ["azurerm_virtual_network", "network"],
  ["aws_subnet", "subnet"],
  ["aws_default_subnet", "subnet"],
  ["azurerm_subnet", "subnet"],
]);

/** The body of a resource, provider or nested block. Each part is evaluated on demand. */
export interface Settings {
  readonly place: Place;
  /** Why the block stands for any number of blocks, perhaps none. */
  readonly uncertain?: Unknown;
  /** Whether the name is an argument that is not null, or a block, even a dynamic one that yields nothing. */
  has(name: string): boolean;
  /** Null for an argument that is not written. */
  get(name: string): Value;
  /** Where the argument's expression is written. */
  range(name: string): Range | undefined;
  /** The nested blocks of a type: plain, dynamic or written as `type = [{ ... }]`. */
  blocks(type: string): readonly Settings[];
  /** An argument's name in the file, where that is not Terraform's. */
  spell?(name: string): string;
  /** Whether two arguments have the same expression, and so the same value even where that is unknown. */
  isWrittenAlike?(one: string, other: string): boolean;
}
