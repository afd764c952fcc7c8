import { lazy } from "../../../util/cache.ts";
import type { Place } from "../../../util/errors.ts";
import { type Instance, NETWORK_TYPES, type Settings } from "../../resources/deployment.ts";
import { POLICY_DOCUMENT } from "../../resources/lists/kinds.ts";
import { blockAddress } from "../../values/addresses.ts";
import { boundsAt, withBounds } from "../../values/bounds.ts";
import { findPart, isPending, spread } from "../../values/pending.ts";
import { type Bounds, list, type Reference, type Value } from "../../values/value.ts";
import { databasePort } from "./database-port.ts";
import { dottedName } from "./declarations.ts";
import type { InstanceSlot } from "./expansion.ts";
import { markSupplied } from "./hcl/supplied.ts";
import type { Block } from "./hcl/syntax/ast.ts";
import type { ModuleInstance } from "./module-instance.ts";
import { providerName } from "./providers.ts";
import type { AttributeLookup } from "./run.ts";
import { BlockSettings } from "./settings.ts";

/** Without the providers' schemas, names have to tell which attributes always hold one non-empty string. */
const NON_EMPTY_NAMES = /(^|_)(id|arn|name|ip|address|cidr|cidr_block|ip_prefix)$/;
const RANGE_ASSOCIATION = /^aws_vpc_ipv[46]_cidr_block_association$/;
const OFTEN_EMPTY = /ipv6|^aws_instance\.public_ip$/;

/** One instance of a `resource` or `data` block. */
export class Resource extends BlockSettings implements Instance {
  readonly address: string;
  readonly module: string;
  readonly calls: readonly Place[];
  readonly mode: "managed" | "data";
  readonly type: string;
  readonly name: string;
  /** The resource as expressions see it: `value.step("id")` is what `type.name.id` gives. */
  readonly value: Reference;
  /** The block that configures the resource's provider, if any. */
  readonly provider: () => Settings | undefined;
  readonly ignores: (name: string) => boolean;
  readonly isStandIn: boolean;

  constructor(block: Block, slot: InstanceSlot, module: ModuleInstance) {
    super(block, slot.scope, module.run, slot.uncertain ?? module.uncertain);
    const [type = "", name = ""] = block.labels;
    this.mode = block.type === "data" ? "data" : "managed";
    this.type = type;
    this.name = name;
    this.module = module.address;
    this.calls = module.calls;
    this.isStandIn = module.source.provenance === "stand-in";
    this.address = blockAddress(this) + slot.suffix;
    this.ignores = (argument) => ignoredArguments(block).some((each) => each === argument || each === "all");
    this.provider = () =>
      module.provider(providerName(block.attributes.get("provider")?.expression, slot.scope, type.replace(/_.*/, "")));
    const { known, remote } = module.run;
    const outputs = lazy(() => remote?.(this, known?.(this.address, "outputs")));
    const lookUp: AttributeLookup = (address, attribute) =>
      (type === "terraform_remote_state" && attribute === "outputs" ? outputs() : undefined) ??
      known?.(address, attribute) ??
      (type === "aws_region" ? this.#region(attribute) : undefined);
    this.value = resourceValue(this, type === "aws_region" || type === "terraform_remote_state" ? lookUp : known);
  }

  /** Names often hold the `aws_region` data source, which with no argument only repeats its provider. */
  #region(attribute: string): Value | undefined {
    const isOwn =
      ["name", "region", "id"].includes(attribute) && !["name", "region", "endpoint"].some((it) => this.has(it));
    const region = isOwn ? this.provider()?.get("region") : undefined;
    return region?.kind === "string" ? region : undefined;
  }
}

export function ignoredArguments({ blocks }: Block): (string | undefined)[] {
  const written = blocks.find(({ type }) => type === "lifecycle")?.attributes.get("ignore_changes")?.expression;
  return (written?.kind === "tuple" ? written.items : [written]).map(dottedName);
}

/** A resource instance in an expression: its arguments as written, and references for all other attributes. */
function resourceValue(resource: Resource, known: AttributeLookup | undefined): Reference {
  const written = blockValue(resource, [], resource);
  const unrecorded = (value: Value, key: string | number): Value =>
    (key === "port" && resource.mode === "managed" ? databasePort(resource.type, resource) : undefined) ??
    bounded(value, boundsAt(written, key));
  const step = (key: string | number): Value => {
    const value = written.step(key);
    const needsLookup = known && findPart(value, (part) => part.kind === "unknown" || part.kind === "reference");
    // A policy document is read from its statements, since the JSON in a state is that of the last apply.
    const recorded = needsLookup && resource.type !== POLICY_DOCUMENT && known(resource.address, String(key));
    return recorded
      ? markSupplied(recorded, resource.mode === "data" ? resource.address : undefined)
      : unrecorded(value, key);
  };
  return { ...written, step };
}

/** A network's range is one, whatever unknown it is set from. */
function bounded(value: Value, bounds: Bounds | undefined): Value {
  if (!bounds) return value;
  if (value.kind === "list") return { ...value, items: value.items.map((item) => bounded(item, bounds)) };
  return isPending(value) ? withBounds(value, { ...value.bounds, ...bounds }) : value;
}

function blockValue(resource: Resource, path: Reference["path"], settings: Settings): Reference {
  const step = (key: string | number): Value => {
    const name = String(key);
    const value = settings.get(name);
    if (value.kind !== "null") return value;
    if (!settings.has(name)) return reference(resource, [...path, key]);
    const toItem = (block: Settings, at: number): Value =>
      block.uncertain ? spread(block.uncertain) : blockValue(resource, [...path, key, at], block);
    return list(settings.blocks(name).map(toItem), "list");
  };
  return { ...reference(resource, path), present: true, step };
}

function reference(resource: Resource, path: Reference["path"]): Reference {
  const name = String(path.at(-1));
  const present = NON_EMPTY_NAMES.test(name) && !OFTEN_EMPTY.test(`${resource.type}.${name}`) && !path.includes("tags");
  const step = (key: string | number): Value => reference(resource, [...path, key]);
  const own: Bounds | undefined =
    NETWORK_TYPES.has(resource.type) || RANGE_ASSOCIATION.test(resource.type) ? { network: "resource" } : undefined;
  const bounds = path.reduce((outer, key) => boundsAt({ bounds: outer }, key), own);
  return withBounds(
    { kind: "reference", address: resource.address, place: resource.place, path, present, step },
    bounds,
  );
}
