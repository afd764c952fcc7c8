import type { Value } from "./hcl/values.ts";
import type { Settings } from "./settings.ts";

/** One instance of a resource or data source, be it from source, a state or a plan. */
export interface Instance extends Settings {
  readonly address: string;
  readonly module: string;
  readonly mode: "managed" | "data";
  readonly type: string;
  readonly name: string;
  provider(): Settings | undefined;
  /** Whether these inline rules may be only what a refresh copied from the cloud. */
  mayBeCopy?(blocks: string): boolean;
}

/** What source, a state and a plan have in common, so that one mapping gives the firewalls of all three. */
export interface Deployment {
  resources(types: readonly string[]): Instance[];
  resource(address: string): Instance | undefined;
  /** What a state or plan holds for an attribute. */
  recorded(address: string, attribute: string): Value | undefined;
  /** The calls to modules whose source is not at hand. */
  unreadModules?(): readonly { readonly settings: Settings }[];
}

export const AFTER_APPLY = "the plan does not know it until it is applied";

/** The attribute that holds the public address of each type that has one. */
export const PUBLIC_ADDRESSES: ReadonlyMap<string, string> = new Map([
  ["aws_nat_gateway", "public_ip"],
  ["aws_eip", "public_ip"],
  ["azurerm_public_ip", "ip_address"],
  ["azurerm_public_ip_prefix", "ip_prefix"],
]);

export const GROUP_TYPES: readonly string[] = ["aws_security_group", "aws_default_security_group"];
export const LIST_TYPES: readonly string[] = ["aws_ec2_managed_prefix_list"];
export const NSG_TYPES: readonly string[] = ["azurerm_network_security_group"];
export const ASG_TYPES: readonly string[] = ["azurerm_application_security_group"];
