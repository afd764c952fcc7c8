// Shows a template's resources as the azurerm resources that they equal, so that one mapping gives the firewalls.

import { escapeGlob } from "../../../model/match.ts";
import { lastSegment } from "../../../model/resource.ts";
import { lazy } from "../../../util/cache.ts";
import { append, groupBy } from "../../../util/collections.ts";
import type { Place } from "../../../util/errors.ts";
import type { Deployment, Instance, Settings } from "../../resources/deployment.ts";
import { isPending } from "../../values/pending.ts";
import { scalarOf, textOf } from "../../values/text.ts";
import { list, NULL, namedUnknown, type Unknown, unknown, type Value } from "../../values/value.ts";
import { rangeOf } from "./evaluate.ts";
import { type Identity, parseId, type Resource, showName } from "./resources.ts";
import type { Hash } from "./template.ts";
import { itemsIn, member, memberAt, whyUncertain } from "./values.ts";

const NSG = "microsoft.network/networksecuritygroups";
const RULE = `${NSG}/securityrules`;
const GATEWAY = "microsoft.network/natgateways";

/** A database server's rules are read apart from the server, so its other rules are not drift. */
const SERVER_RULES = new Map([
  ["microsoft.sql/servers/firewallrules", "azurerm_mssql_firewall_rule"],
  ["microsoft.dbforpostgresql/flexibleservers/firewallrules", "azurerm_postgresql_flexible_server_firewall_rule"],
  ["microsoft.dbformysql/flexibleservers/firewallrules", "azurerm_mysql_flexible_server_firewall_rule"],
]);

const TYPES = new Map([
  ...SERVER_RULES,
  [NSG, "azurerm_network_security_group"],
  [RULE, "azurerm_network_security_rule"],
  [GATEWAY, "azurerm_nat_gateway"],
  ["microsoft.network/applicationsecuritygroups", "azurerm_application_security_group"],
  ["microsoft.network/publicipaddresses", "azurerm_public_ip"],
  ["microsoft.network/publicipprefixes", "azurerm_public_ip_prefix"],
  ["microsoft.network/virtualnetworks", "azurerm_virtual_network"],
  ["microsoft.network/virtualnetworks/subnets", "azurerm_subnet"],
]);

/** The properties that list other resources by id. Any other is azurerm's argument in camel case. */
const ID_LISTS = new Map([
  ["source_application_security_group_ids", ["sourceApplicationSecurityGroups"]],
  ["destination_application_security_group_ids", ["destinationApplicationSecurityGroups"]],
  ["public_ip_address_ids", ["publicIpAddresses", "publicIpAddressesV6"]],
  ["public_ip_prefix_ids", ["publicIpPrefixes", "publicIpPrefixesV6"]],
]);

const ATTRIBUTES = new Map([
  ["ipaddress", "ip_address"],
  ["ipprefix", "ip_prefix"],
  ["addressprefix", "address_prefix"],
  ["addressprefixes", "address_prefixes"],
]);

function spell(argument: string): string {
  return argument.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

const OTHER_NSG_KEYS =
  /^(defaultSecurityRules|flushConnection|flowLogs|networkInterfaces|provisioningState|resourceGuid|subnets)$/i;

/** Rules under a misspelt key must not pass for no rules. */
function writtenRules(properties: Value, place: Place): Value {
  const hasNone =
    properties.kind === "object"
      ? properties.keys.every((key) => OTHER_NSG_KEYS.test(key))
      : properties.kind === "null";
  return (
    member(properties, "securityRules") ??
    (hasNone ? NULL : unknown("the group's properties are not those of an NSG", place))
  );
}

function ruleProperties(properties: Value, place: Place): Value {
  return properties.kind === "object" || isPending(properties)
    ? properties
    : unknown("a rule has no properties", place);
}

/** A glob for a name that is known but for the result of `uniqueString()`. */
export function namePattern(name: Value): string | undefined {
  const parts: readonly (Value | Hash)[] = name.kind === "template" ? name.parts : [];
  const globs = parts.map((part) =>
    "hashLength" in part ? "?".repeat(part.hashLength ?? 0) : escapeGlob(textOf(part) ?? ""),
  );
  return globs.length > 0 && globs.every(Boolean) ? globs.join("") : undefined;
}

/** Resources that differ in where they are deployed, or in what is known of their names, differ in this. */
export function addressOf(identity: Identity): string {
  const kind = identity.type === NSG ? "" : `${lastSegment(identity.type)}/`;
  return `${textOf(identity.group)?.concat("/") ?? ""}${kind}${showName(identity)}`;
}

export class ArmDeployment implements Deployment {
  readonly #instances = new Map<string, Instance>();
  readonly #declared: { resource: Resource; uncertain: Unknown | undefined }[] = [];
  readonly #groups = new Map<string, Instance[]>();
  readonly #byType = lazy(() => {
    const own = this.#declared.map(({ resource, uncertain }) => this.#declare(resource, uncertain));
    return groupBy(own, ({ type }) => type);
  });
  readonly #childRules = lazy(() => {
    const certain = this.#declared.filter(({ resource, uncertain }) => resource.type === RULE && !uncertain);
    return new Set(certain.map(({ resource }) => addressOf({ ...resource.identity(), type: NSG }).toLowerCase()));
  });

  /** Every resource is added before any is asked for. */
  add(resource: Resource, uncertain: Unknown | undefined): void {
    if ([NSG, RULE, GATEWAY, ...SERVER_RULES.keys()].includes(resource.type))
      this.#declared.push({ resource, uncertain });
  }

  resources(types: readonly string[]): Instance[] {
    return types.flatMap((type) => this.#byType().get(type) ?? []);
  }

  resource(address: string): Instance | undefined {
    return this.#instances.get(address.toLowerCase());
  }

  recorded(): undefined {
    return undefined;
  }

  /** A resource that a template refers to. It is found by its name, whoever declares it. */
  referTo(identity: Identity, place: Place): Value {
    const known = this.resource(addressOf(identity));
    const instance = known ?? this.#instance(identity, addressOf(identity), this.#settings(NULL, place, undefined));
    if (!known) this.#instances.set(instance.address.toLowerCase(), instance);
    return referenceTo(instance.address, [], place);
  }

  #instance(identity: Identity, address: string, settings: Settings): Instance {
    const name = identity.names.at(-1) ?? NULL;
    const get = (argument: string): Value => {
      if (argument === "name") return name;
      return argument === "resource_group_name" ? identity.group : settings.get(argument);
    };
    const provider = (): Settings => ({
      ...this.#settings(NULL, settings.place, undefined),
      get: (key) => (key === "subscription_id" ? identity.subscription : NULL),
    });
    const type = TYPES.get(identity.type) ?? identity.type;
    return {
      ...settings,
      get,
      provider,
      address,
      type,
      name: address,
      module: "",
      mode: "managed",
      namePattern: namePattern(name),
    };
  }

  #declare(resource: Resource, uncertain: Unknown | undefined): Instance {
    const identity = resource.identity();
    const place = rangeOf(resource.node);
    const properties = resource.get("properties");
    const own = this.#settings(
      resource.type === RULE ? ruleProperties(properties, place) : properties,
      place,
      uncertain,
    );
    const get = (argument: string): Value => {
      if (argument === "network_security_group_name") return this.#ownerOf(identity, place);
      if (argument === "server_id" || argument === "server_name") return identity.names[0] ?? NULL;
      return argument === "tags" ? resource.get("tags") : own.get(argument);
    };
    const blocks = (): Settings[] => this.#inlineRules(resource, place);
    const first = addressOf(identity);
    const earlier = this.#groups.get(first.toLowerCase())?.length;
    const address = earlier ? `${first} (${earlier + 1})` : first;
    const has = (argument: string): boolean =>
      argument === "security_rule" ? writtenRules(properties, place).kind !== "null" : own.has(argument);
    const instance = this.#instance(identity, address, { ...own, get, has, blocks });
    append(this.#groups, first.toLowerCase(), instance);
    this.#instances.set(address.toLowerCase(), instance);
    return instance;
  }

  #ownerOf(rule: Identity, place: Place): Value {
    const names = rule.names.slice(0, 1);
    const [owner] = this.#groups.get(addressOf({ ...rule, type: NSG, names }).toLowerCase()) ?? [];
    return owner ? referenceTo(owner.address, [], place) : (names[0] ?? NULL);
  }

  /** A template that the portal exports has each rule twice, inline and as a child. The child is deployed last. */
  #inlineRules(group: Resource, place: Place): Settings[] {
    const identity = group.identity();
    return itemsIn(writtenRules(group.get("properties"), place)).flatMap((item) => {
      const name = memberAt(item, "name");
      const address = addressOf({ ...identity, names: [...identity.names, name] });
      if (item.kind === "null" || (scalarOf(name) && this.#childRules().has(address.toLowerCase()))) return [];
      const own = this.#settings(
        ruleProperties(memberAt(item, "properties"), place),
        item.origin ?? place,
        whyUncertain(item),
      );
      return { ...own, get: (argument) => (argument === "name" ? name : own.get(argument)) };
    });
  }

  #settings(properties: Value, place: Place, uncertain: Unknown | undefined): Settings {
    const toReference = (item: Value): Value => {
      const id = memberAt(item, "id");
      const identity = parseId(id);
      return identity ? this.referTo(identity, place) : id;
    };
    const get = (argument: string): Value => {
      // For a rule that is unknown as a whole, one unknown prefix at each end stands for all its forms.
      if (isPending(properties) && /_(prefixes|group_ids)$/.test(argument)) return NULL;
      const lists = ID_LISTS.get(argument);
      if (lists) return list(lists.flatMap((name) => itemsIn(memberAt(properties, name))).map(toReference));
      // Properties that are unknown as a whole say nothing of an id or a name.
      return argument === "id" || argument.startsWith("name") ? NULL : memberAt(properties, spell(argument));
    };
    return {
      place,
      uncertain,
      get,
      spell,
      // A parameter is evaluated once, and whatever is computed from it is another value.
      isWrittenAlike: (one, other) => get(one) === get(other),
      has: (name) => get(name).kind !== "null",
      range: () => undefined,
      blocks: () => [],
    };
  }
}

function referenceTo(address: string, path: readonly string[], place: Place): Value {
  const step = (key: string | number): Value => {
    const name = String(key).toLowerCase();
    if (path.length === 0 && (name === "properties" || name === "addressspace")) return referenceTo(address, [], place);
    const attribute = path.length === 0 ? ATTRIBUTES.get(name) : undefined;
    return attribute
      ? referenceTo(address, [attribute], place)
      : namedUnknown(`${address}.${key}`, "is known only to Azure", place);
  };
  return { kind: "reference", address, path, place, present: true, step };
}
