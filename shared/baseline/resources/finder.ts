// Builds the matches that find, in the live cloud, the object that a resource or data source stands for.
import { escapeGlob, exactly, type Match } from "../../model/match.ts";
import type { Reference, Unresolved } from "../../model/rule.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { present } from "../../util/collections.ts";
import { unresolvedCondition, unresolvedField } from "../model/unknown.ts";
import { qualify } from "../values/addresses.ts";
import { displayValue, itemsOf, textOf, whyNoText } from "../values/text.ts";
import { entriesOf, type Value } from "../values/value.ts";
import { type Deployment, GROUP_TYPES, type Instance, LIST_TYPES, type Settings, VPC_TYPES } from "./deployment.ts";

const SUBNET_TYPES = ["aws_subnet", "aws_default_subnet"];

/** Terraform ends a generated name with 26 characters. */
const GENERATED_SUFFIX = "?".repeat(26);

const RULE_TARGETS = ["security_group_id", "network_security_group_name", "security_group_name"];

const FILTERS = new Map<string, "id" | "name" | "network">([
  ["group-id", "id"],
  ["prefix-list-id", "id"],
  ["allocation-id", "id"],
  ["nat-gateway-id", "id"],
  ["subnet-id", "id"],
  ["group-name", "name"],
  ["prefix-list-name", "name"],
  ["vpc-id", "network"],
]);

/** Terraform refuses to run in any other account. A list that is only partly known binds nothing. */
function allowedAccounts(provider: Settings | undefined): string[] | undefined {
  const ids = provider ? itemsOf(provider.get("allowed_account_ids")).map(textOf) : [];
  // Written as a number, an id loses its leading zeros.
  const known = present(ids).map((id) => escapeGlob(id.padStart(12, "0")));
  return known.length > 0 && known.length === ids.length ? known : undefined;
}

export class InstanceFinder {
  readonly #byId = memoise(
    (type: string) => new Map(this.managed([type]).map((instance) => [this.idOf(instance)?.toLowerCase(), instance])),
  );

  readonly #passedToUnread = lazy(() => {
    const calls = this.deployment.unreadModules?.() ?? [];
    const passed = calls.flatMap(({ settings }) => RULE_TARGETS.map((name) => settings.get(name)));
    return new Set(passed.map((value) => this.resolve(value, GROUP_TYPES)?.address ?? textOf(value)));
  });

  /** How the addresses in modules that may declare more than was read start. */
  readonly #partlyRead = lazy(() =>
    (this.deployment.unreadModules?.() ?? []).map(({ address }) => qualify(address, "")),
  );

  /** Whether all the groups are in this VPC. If so, a rule's own VPC is this one, however the source looks it up. */
  readonly holdsEveryGroup = memoise((vpc: Instance): boolean => {
    const isDefault = vpc.type === "aws_default_vpc" || textOf(vpc.get("default")) === "true";
    const groups = this.managed(GROUP_TYPES);
    const isIn = (group: Instance): boolean =>
      group.has("vpc_id") ? this.resolve(group.get("vpc_id"), VPC_TYPES)?.address === vpc.address : isDefault;
    return groups.length > 0 && groups.every(isIn);
  });

  constructor(readonly deployment: Deployment) {}

  managed(types: readonly string[]): Instance[] {
    return this.deployment.resources(types).filter(({ mode }) => mode === "managed");
  }

  /** Whether this root declares it, and neither looks it up nor has it from another root. */
  isOwn(instance: Instance): boolean {
    return instance.mode === "managed" && this.rootOf(instance) === this.deployment;
  }

  rootOf({ address }: Instance): Deployment {
    return this.deployment.otherRoot?.(address) ?? this.deployment;
  }

  /** An attribute as the source has it or, failing that, the state. */
  field(instance: Instance, name: string): string | undefined {
    return textOf(instance.get(name)) ?? textOf(this.deployment.recorded(instance.address, name));
  }

  idOf(instance: Instance): string | undefined {
    return this.field(instance, "id");
  }

  /** The instance, of one of these types, that a reference or a recorded id leads to. */
  resolve(value: Value, types: readonly string[]): Instance | undefined {
    if (value.kind === "reference") {
      const instance = this.deployment.resource(value.address);
      return instance && types.includes(instance.type) ? instance : undefined;
    }
    const id = textOf(value)?.toLowerCase();
    return id === undefined ? undefined : present(types.map((type) => this.#byId(type).get(id)))[0];
  }

  tagsOf(instance: Instance): Map<string, string> {
    const defaults = instance.mode === "managed" ? (instance.provider()?.blocks("default_tags") ?? []) : [];
    const maps = [...defaults.map((block) => block.get("tags")), instance.get("tags_all"), instance.get("tags")];
    const entries = maps.flatMap((tags) => (tags.kind === "object" && !tags.sensitive ? entriesOf(tags) : []));
    // Merge before dropping sensitive values, since `tags_all` repeats a sensitive tag without its mark.
    const last = [...new Map(entries)];
    return new Map(last.flatMap(([key, value]) => present([textOf(value)]).map((text) => [key, text] as const)));
  }

  /** The name shown in reports. */
  nameOf(instance: Instance): string {
    if (instance.type === "aws_default_security_group") return "default";
    return (
      this.field(instance, "name") ??
      this.tagsOf(instance).get("Name") ??
      this.field(instance, "name_prefix") ??
      (instance.get("name").kind === "template" ? displayValue(instance.get("name")) : undefined) ??
      instance.address
    );
  }

  /** Why a failure to find the instance would not prove it missing, if it would not. */
  whyUnnamed(instance: Instance): Unresolved | undefined {
    if (instance.uncertain) return unresolvedCondition(instance.uncertain);
    if (this.idOf(instance) ?? this.field(instance, "name") ?? this.field(instance, "name_prefix")) return undefined;
    const [written] = [...itemsOf(instance.get("name")), ...itemsOf(instance.get("name_prefix"))];
    if (written) return unresolvedField("name", whyNoText(written));
    return this.buildMatches(instance).length > 0 ? undefined : { reason: "it has no name, name_prefix or Name tag" };
  }

  /** Whether a module that could not be read is given this firewall as the one to add its rules to. */
  usedByUnreadModule(instance: Instance): boolean {
    if (this.#partlyRead().some((prefix) => instance.address.startsWith(prefix))) return true;
    return [instance.address, this.nameOf(instance)].some((each) => this.#passedToUnread().has(each));
  }

  /** The most reliable match comes first. */
  buildMatches(instance: Instance): Match[] {
    const id = exactly(this.idOf(instance));
    return [...(id ? [{ id }] : []), ...this.#attributeMatches(instance)];
  }

  /** The id or name of the VPC or subnet that an argument gives. */
  networkOf(value: Value): { network: string[]; isId: boolean } | undefined {
    const instance = this.resolve(value, [...VPC_TYPES, ...SUBNET_TYPES]);
    const id = instance ? this.idOf(instance) : textOf(value);
    const network = exactly(id ?? (instance && this.#nameTag(instance)));
    return network && { network, isId: id !== undefined };
  }

  #nameTag(instance: Instance): string | undefined {
    return this.tagsOf(instance).get("Name") ?? this.#filters(instance).tags?.Name?.[0];
  }

  #attributeMatches(instance: Instance): Match[] {
    if (instance.type.startsWith("azurerm_")) {
      const name = instance.namePattern ? [instance.namePattern] : exactly(this.field(instance, "name"));
      return name ? [{ name, resourceGroup: exactly(this.field(instance, "resource_group_name")) }] : [];
    }
    if (instance.mode === "data") return this.#dataMatches(instance);
    if (GROUP_TYPES.includes(instance.type)) return this.#groupMatches(instance);
    const isList = LIST_TYPES.includes(instance.type);
    const name = exactly(isList ? this.field(instance, "name") : this.#nameTag(instance));
    return name ? [{ name }] : [];
  }

  /** A VPC's id is binding. Its name, and the group's own Name tag, only choose between groups of one name. */
  #groupMatches(instance: Instance): Match[] {
    const vpc = this.networkOf(instance.get("vpc_id"));
    const tag = exactly(this.#nameTag(instance));
    const tags = tag && { Name: tag };
    const names = this.#groupNames(instance);
    const matches: Match[] = names.flatMap((name) => [...(tags ? [{ name: [name], tags }] : []), { name: [name] }]);
    if (names.length === 0 && tags) matches.push({ tags });
    const inVpc = vpc ? matches.map((match) => ({ ...match, network: vpc.network })) : [];
    return vpc?.isId ? inVpc : [...inVpc, ...matches];
  }

  #groupNames(instance: Instance): string[] {
    if (instance.type === "aws_default_security_group") return ["default"];
    const [prefix] = exactly(this.field(instance, "name_prefix")) ?? [];
    return exactly(this.field(instance, "name")) ?? (prefix ? [prefix + GENERATED_SUFFIX, `${prefix}*`] : []);
  }

  #filters(instance: Instance): Match {
    let match: Match = {};
    for (const filter of instance.blocks("filter")) {
      const name = textOf(filter.get("name")) ?? "";
      const values = itemsOf(filter.get("values")).map(textOf);
      const field = FILTERS.get(name);
      if (values.length === 0 || values.includes(undefined)) continue;
      if (field) match = { ...match, [field]: present(values) };
      else if (name.startsWith("tag:")) match = { ...match, tags: { ...match.tags, [name.slice(4)]: present(values) } };
    }
    return match;
  }

  /** The match that an AWS data source asks for. */
  #dataMatches(instance: Instance): Match[] {
    const filters = this.#filters(instance);
    const written = [...this.tagsOf(instance)].map(([key, value]) => [key, [escapeGlob(value)]]);
    const tags = { ...filters.tags, ...Object.fromEntries(written) };
    const match: Match = {
      id: exactly(textOf(instance.get("prefix_list_id"))) ?? filters.id,
      name: exactly(textOf(instance.get("name"))) ?? filters.name,
      tags: Object.keys(tags).length > 0 ? tags : undefined,
    };
    const vpc = this.networkOf(instance.get("vpc_id"));
    const network = vpc?.network ?? filters.network;
    if (!match.id && !match.name && !match.tags) return [];
    if (!network) return [match];
    return [{ ...match, network }, ...(vpc?.isId === false ? [match] : [])];
  }

  /** A reference to an instance. A managed one is looked for only in the deployment's account and region. */
  referenceTo(instance: Instance, kind: Reference["kind"], matches = this.buildMatches(instance)): Reference {
    const within = instance.mode === "managed" ? this.scopeMatches(instance) : undefined;
    return { kind, matches, union: false, within };
  }

  /** The instance's account and region, from its ARN, its id or its provider. */
  scopeMatches(instance: Instance): Match[] {
    const provider = instance.provider();
    const [, , , region, account] = this.field(instance, "arn")?.split(":") ?? [];
    const role = textOf(provider?.blocks("assume_role").at(-1)?.get("role_arn"))?.split(":")[4];
    const subscription = /^\/subscriptions\/([^/]+)/i.exec(this.idOf(instance) ?? "")?.[1];
    const where: Match = instance.type.startsWith("azurerm_")
      ? { account: exactly(subscription ?? textOf(provider?.get("subscription_id"))) }
      : {
          account: exactly(account || role) ?? allowedAccounts(provider),
          region: exactly(region || this.field(instance, "region") || textOf(provider?.get("region"))),
        };
    return where.account || where.region ? [where] : [];
  }
}
