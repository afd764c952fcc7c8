import { posix } from "node:path";
import { InputError, type Place } from "../../../util/errors.ts";
import type { Settings } from "../../resources/deployment.ts";
import { qualify } from "../../values/addresses.ts";
import { Memo } from "../../values/evaluation.ts";
import { markSensitive } from "../../values/sensitive.ts";
import {
  EvaluationError,
  lazyObject,
  NULL,
  namedUnknown,
  object,
  string,
  type Unknown,
  unknown,
  type Value,
} from "../../values/value.ts";
import { dottedName, literalArgument } from "./declarations.ts";
import { type Expansion, expand, type InstanceSlot } from "./expansion.ts";
import { evaluate, orUnknown } from "./hcl/evaluate.ts";
import type { Scope } from "./hcl/scope.ts";
import type { Block, Expression } from "./hcl/syntax/ast.ts";
import type { Module } from "./load.ts";
import { expandProvider, type ProviderInstances, type ProviderName, providerName } from "./providers.ts";
import { Resource } from "./resource.ts";
import type { EvaluationRun } from "./run.ts";
import { BlockSettings } from "./settings.ts";
import { callCause } from "./unread.ts";
import { variableValue } from "./variables.ts";

/** A module call whose source is not on disk, so that whatever it declares is missing. */
export interface UnreadModule {
  readonly address: string;
  readonly reason: string;
  readonly call: Block;
  /** The call's arguments. */
  readonly settings: Settings;
  /** Some of it is read, as with a stand-in that lacks an argument. */
  readonly isPartlyRead?: boolean;
}

export type Child = ModuleInstance | (UnreadModule & { readonly value: Value });

interface Call {
  readonly parent: ModuleInstance;
  readonly block: Block;
  readonly slot: InstanceSlot;
}

/** Code that asks for its workspace is seldom deployed to the default one. */
function noWorkspace(place: Place): Unknown {
  return unknown("terraform.workspace has no value", place, { needs: "workspace", key: "terraform.workspace" });
}

/** The root module, or one instance of a module call. Everything in it is evaluated on demand. */
export class ModuleInstance {
  readonly uncertain: Unknown | undefined;
  /** The module's outputs. */
  readonly value: Value;
  /** The calls in the user's own code that lead here, outermost first. */
  readonly calls: readonly Place[];
  /** Whether it is the user's own code, and not in a download or a stand-in. */
  readonly isOwn: boolean;
  private readonly scope: Scope;
  private readonly values = new Memo<Value>();
  private readonly resources = new Memo<Expansion<Resource>>();
  private readonly providers = new Memo<ProviderInstances>();
  private readonly children = new Memo<Expansion<Child>>();

  constructor(
    readonly run: EvaluationRun,
    readonly source: Module,
    readonly address: string,
    private readonly input: (name: string) => Expression | undefined,
    private readonly call?: Call,
  ) {
    this.uncertain = call?.slot.uncertain ?? call?.parent.uncertain;
    this.isOwn = !source.provenance && (call?.parent.isOwn ?? true);
    const entry = call ? call.parent.isOwn && call.block : source.unit?.call;
    this.calls = [
      ...(call?.parent.calls ?? []),
      ...(entry ? [{ file: entry.range.file, line: entry.range.line }] : []),
    ];
    this.value = lazyObject(source.outputs.keys(), (name) => this.output(name) ?? this.unmodelledOutput(name));
    this.scope = { work: run.work, lookup: (name, place) => this.lookup(name, place), files: run.files };
  }

  expandResource(key: string, block: Block): Expansion<Resource> {
    return this.resources.get(key, block.range, () =>
      expand(block, this.scope, this.run, (slot) => new Resource(block, slot, this)),
    );
  }

  expandCall(name: string, block: Block): Expansion<Child> {
    const create = (slot: InstanceSlot): Child => {
      const address = qualify(this.address, `module.${name}${slot.suffix}`);
      const source = this.source.children.get(name);
      if (typeof source === "object") {
        const input = (variable: string): Expression | undefined => block.attributes.get(variable)?.expression;
        return new ModuleInstance(this.run, source, address, input, { parent: this, block, slot });
      }
      const reason = `${address} ${source}`;
      const settings = new BlockSettings(block, slot.scope, this.run);
      const value = { ...unknown(reason, block.range, { about: address, ...callCause(block) }), isInput: true };
      return { address, reason, call: block, settings, value };
    };
    return this.children.get(`module.${name}`, block.range, () => expand(block, this.scope, this.run, create));
  }

  /** Why some of what this module declares may be missing, if it may. */
  unread(): UnreadModule | undefined {
    if (!this.source.unread) return undefined;
    const { reason, call } = this.source.unread;
    const settings = new BlockSettings(call, this.call?.slot.scope ?? this.scope, this.run);
    const isPartlyRead = this.source.provenance === "stand-in";
    const { address } = this;
    return { address, reason: `${address || call.range.file} ${reason}`, call, settings, isPartlyRead };
  }

  /** Finds a provider's block by a name such as `aws.west`, here or through the calls that lead here. */
  provider({ name, key }: ProviderName): Settings | undefined {
    const own = this.source.providers.get(name);
    // A block with no settings only says that the caller passes the provider in.
    const isProxy = own?.blocks.length === 0 && [...own.attributes.keys()].every((each) => each === "alias");
    if (own && !(isProxy && this.call))
      return this.providers.get(`provider.${name}`, own.range, () => expandProvider(own, this.scope, this.run))(key);
    const passed = this.call?.block.attributes.get("providers")?.expression;
    const entry = passed?.kind === "object" ? passed.entries.find(([inner]) => dottedName(inner) === name) : undefined;
    return this.call?.parent.provider(entry ? providerName(entry[1], this.call.slot.scope, name) : { name, key });
  }

  /** Where the root keeps its state. */
  backend(): { type: string; settings: Settings } | undefined {
    const block = this.source.settings.get("backend");
    return block && { type: block.labels[0] ?? "remote", settings: new BlockSettings(block, this.scope, this.run) };
  }

  private lookup(name: string, place: Place): Value {
    // An undeclared name may be in a file that was not given, so it is unknown and not an error.
    const namespace = (prefix: string, find: (member: string) => Value | undefined): Value => ({
      ...lazyObject([], (member) => find(member) ?? namedUnknown(`${prefix}.${member}`, "is not declared", place)),
      rest: unknown(`${prefix} is not a value`, place, prefix.includes(".") ? { about: prefix } : {}),
    });
    const resources = (prefix: string): Value => namespace(prefix, (member) => this.resource(`${prefix}.${member}`));
    switch (name) {
      case "var":
        return namespace(name, (member) => this.variable(member));
      case "local":
        return namespace(name, (member) => this.local(member));
      case "module":
        return namespace(name, (member) => {
          const block = this.source.calls.get(member);
          return block && this.expandCall(member, block).value;
        });
      case "data":
        return namespace(name, (type) => resources(`data.${type}`));
      case "path":
        return this.paths(place);
      case "terraform":
      case "tofu":
        return object([
          ["workspace", this.run.workspace === undefined ? noWorkspace(place) : string(this.run.workspace)],
        ]);
      default:
        return resources(name);
    }
  }

  private paths(place: Place): Value {
    const { root } = this.run;
    return object([
      ["module", string(posix.relative(root, this.source.folder) || ".")],
      ["root", string(".")],
      ["cwd", posix.isAbsolute(root) ? string(root) : unknown("path.cwd depends on where Terraform runs", place)],
    ]);
  }

  private resource(key: string): Value | undefined {
    const block = this.source.resources.get(key);
    return block && this.expandResource(key, block).value;
  }

  private local(name: string): Value | undefined {
    const expression = this.source.locals.get(name)?.expression;
    return expression && this.evaluateOnce(`local.${name}`, expression.range, () => evaluate(expression, this.scope));
  }

  private output(name: string): Value | undefined {
    const block = this.source.outputs.get(name);
    if (!block) return undefined;
    return this.evaluateOnce(`output.${name}`, block.range, () => {
      const expression = block.attributes.get("value")?.expression;
      const value = expression ? evaluate(expression, this.scope) : NULL;
      return literalArgument(block, "sensitive") === "true" ? markSensitive(value) : value;
    });
  }

  /** A stand-in has only the outputs that rules use. */
  private unmodelledOutput(name: string): Value | undefined {
    if (this.source.provenance !== "stand-in" || !this.call) return undefined;
    const [about, { block }] = [`${this.address}.${name}`, this.call];
    const predicate = "is not known, as the module is not downloaded; run `terraform init` first";
    return { ...namedUnknown(about, predicate, block.range, callCause(block)), isInput: true };
  }

  private variable(name: string): Value | undefined {
    const block = this.source.variables.get(name);
    if (!block) return undefined;
    const input = this.input(name);
    const place = input?.range ?? block.range;
    return this.evaluateOnce(`var.${name}`, place, () => {
      try {
        return variableValue(
          block,
          input && evaluate(input, this.call?.slot.scope ?? this.scope),
          this.scope,
          this.source,
        );
      } catch (error) {
        // The root's values are the user's own input, and Terraform would stop at a wrong one too.
        if (this.call || !(error instanceof EvaluationError)) throw error;
        throw new InputError(`the value of var.${name} is not valid: ${error.message}`, place);
      }
    });
  }

  private evaluateOnce(name: string, place: Place, compute: () => Value): Value {
    return this.values.get(name, place, () => orUnknown(place, compute));
  }
}
