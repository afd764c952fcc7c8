import { dottedName } from "./declarations.ts";
import type { InstanceSlot } from "./expansion.ts";
import type { Block } from "./hcl/syntax/ast.ts";
import type { Reference, Value } from "./hcl/values.ts";
import type { ModuleInstance } from "./module-instance.ts";
import { resourceValue } from "./references.ts";
import type { AttributeLookup } from "./run.ts";
import { BlockSettings, type Settings } from "./settings.ts";

/** One instance of a `resource` or `data` block. */
export class Resource extends BlockSettings {
  /** As in Terraform's state, such as `module.a["k"].aws_security_group.b[0]`. An unknown key is written `[*]`. */
  readonly address: string;
  /** The address of the module instance; empty for the root. */
  readonly module: string;
  readonly mode: "managed" | "data";
  readonly type: string;
  readonly name: string;
  readonly key: string | number | undefined;
  /** The resource as expressions see it: `value.step("id")` is what `type.name.id` gives. */
  readonly value: Reference;
  /** The block that configures the resource's provider, if any. */
  readonly provider: () => Settings | undefined;

  constructor(block: Block, slot: InstanceSlot, module: ModuleInstance) {
    super(block, slot.scope, module.run, slot.uncertain ?? module.uncertain);
    const [type = "", name = ""] = block.labels;
    this.mode = block.type === "data" ? "data" : "managed";
    this.type = type;
    this.name = name;
    this.key = slot.key;
    this.module = module.address;
    this.address = module.qualify(`${this.mode === "data" ? "data." : ""}${type}.${name}${slot.suffix}`);
    this.provider = () =>
      module.provider(dottedName(block.attributes.get("provider")?.expression) ?? type.replace(/_.*/, ""));
    const known: AttributeLookup = (address, attribute) =>
      module.run.known?.(address, attribute) ?? this.#region(attribute);
    this.value = resourceValue(this, this, type === "aws_region" ? known : module.run.known);
  }

  /** Names often hold the `aws_region` data source, which with no argument only repeats its provider. */
  #region(attribute: string): Value | undefined {
    const isOwn =
      ["name", "region", "id"].includes(attribute) && !["name", "region", "endpoint"].some((it) => this.has(it));
    const region = isOwn ? this.provider()?.get("region") : undefined;
    return region?.kind === "string" ? region : undefined;
  }
}
