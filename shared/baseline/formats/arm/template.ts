// One deployment of a template: its parameters, variables and functions, and what it knows of where it is deployed.
import { posix } from "node:path";
import { lazy } from "../../../util/cache.ts";
import type { Place } from "../../../util/errors.ts";
import { asString, concatenate } from "../../values/convert.ts";
import { Memo, type WorkCounter } from "../../values/evaluation.ts";
import { markSensitive } from "../../values/sensitive.ts";
import { displayValue } from "../../values/text.ts";
import {
  EvaluationError,
  lazyObject,
  list,
  NULL,
  namedUnknown,
  object,
  string,
  type Unknown,
  unknown,
  type Value,
} from "../../values/value.ts";
import { child, childrenOf, evaluate, type Node, rangeOf, type Scope } from "./evaluate.ts";
import { field, textField } from "./recognise.ts";
import { index, joinValues, member, segmentsOf } from "./values.ts";

/** Where resources are deployed. */
export interface Target {
  readonly subscription: Value;
  readonly group: Value;
  readonly location: Value;
}

export interface TemplateInputs {
  readonly work: WorkCounter;
  readonly target: Target;
  /** Undefined for a parameter that is left to its default. */
  parameter(name: string, type: string): Value | undefined;
  /** What `reference()` and `resourceInfo()` give for an id, or the name of one of the template's resources. */
  lookUp(name: "reference" | "resourceinfo", what: Value, place: Place): Value;
}

/** The result of `uniqueString()`, which is always 13 characters long. */
export type Hash = Unknown & { readonly hashLength?: number };

/** Stands for wherever the templates are published, so that a link from one's URL to another is a relative path. */
const PUBLISHED = `https://templates.invalid/${"_/".repeat(16)}`;

export function linkedPath(uri: string, from: string): string | undefined {
  if (!URL.canParse(uri) || new URL(uri).host !== new URL(PUBLISHED).host) return undefined;
  const path = posix.join(posix.dirname(from), posix.relative(new URL(PUBLISHED).pathname, new URL(uri).pathname));
  return path.replaceAll("%20", " ");
}

export function resourceId(
  { subscription, group }: Omit<Target, "location">,
  type: string,
  names: readonly Value[],
): Value {
  const [namespace = "", ...types] = type.split("/").filter(Boolean);
  const path = types.flatMap((each, at) => [string(each), names[at] ?? string("")]);
  const start = [string("/subscriptions"), subscription, string("resourceGroups"), group, string("providers")];
  return joinValues([...start, string(namespace), ...path]);
}

function typeName(written: unknown): string {
  return typeof written === "string" ? written.toLowerCase() : "";
}

function record(fields: Record<string, Value>, rest?: Unknown): Value {
  return object(Object.entries(fields), rest);
}

export class Template {
  readonly scope: Scope;
  readonly #parameters = new Memo<Value>();
  readonly #variables = lazy(() => evaluate(child(this.node, "variables"), this.scope));
  readonly #variableValues = new Memo<Value>();

  /** `url` is relative to the first template of the deployment. */
  constructor(
    readonly node: Node,
    readonly inputs: TemplateInputs,
    readonly url: string,
  ) {
    this.scope = { work: inputs.work, call: (name, args, place) => this.#call(name, args, place) };
  }

  #call(name: string, args: Value[], place: Place): Value {
    const [first = NULL] = args;
    if (name === "parameters" || name === "variables") {
      if (first.kind !== "string") return index(record({}), first);
      const key = first.value.toLowerCase();
      return name === "parameters"
        ? this.#parameters.get(`the parameter ${key}`, place, () => this.#parameter(first.value))
        : this.#variableValues.get(`the variable ${key}`, place, () => index(this.#variables(), first));
    }
    if (name === "reference" || name === "resourceinfo") return this.inputs.lookUp(name, first, place);
    if (name === "resourceid") return this.#resourceId(args);
    if (name === "extensionresourceid") return joinValues([first, string("providers"), ...args.slice(1)]);
    if (name === "subscriptionresourceid") return this.#resourceId(args);
    if (name.includes(".")) return this.#userFunction(name, args);
    if (name === "uniquestring") {
      const about = `uniqueString(${args.map((arg) => displayValue(arg) ?? "…").join(", ")})`;
      const hash: Hash = { ...namedUnknown(about, "is computed by Azure", place), hashLength: 13 };
      return hash;
    }
    return this.#context(name, place);
  }

  #context(name: string, place: Place): Value {
    const { subscription, group, location } = this.inputs.target;
    const rest = namedUnknown(`${name}()`, "is known only when the template is deployed", place);
    const id = concatenate([string("/subscriptions/"), subscription]);
    if (name === "subscription") return record({ id, subscriptionId: subscription }, rest);
    if (name === "resourcegroup")
      return record({ id: joinValues([id, string("resourceGroups"), group]), name: group, location }, rest);
    const templateLink = record({ uri: string(new URL(this.url, PUBLISHED).href) }, rest);
    return name === "deployment" ? record({ properties: record({ templateLink }, rest) }, rest) : rest;
  }

  /** The type comes after an optional subscription and resource group, and is the first argument with a slash. */
  #resourceId(args: Value[]): Value {
    const at = args.findIndex((arg) => arg.kind === "string" && /^[^/]+\.[^/]+\//.test(arg.value));
    const [type = NULL, ...names] = at < 0 ? [] : args.slice(at);
    const { target } = this.inputs;
    const where = { subscription: args[at - 2] ?? target.subscription, group: args[at - 1] ?? target.group };
    return resourceId(where, asString(type), names.flatMap(segmentsOf));
  }

  #parameter(name: string): Value {
    const declared = child(this.node, "parameters", name);
    if (declared.json === undefined) throw new EvaluationError("it uses a parameter that is not declared");
    const type = this.#typeOf(declared.json);
    const given = this.inputs.parameter(name, typeName(type("type")));
    const fallback = child(declared, "defaultValue");
    if (given && given.kind !== "null") return this.#withSecrets(given, declared.json);
    if (fallback.json !== undefined) return this.#withSecrets(evaluate(fallback, this.scope), declared.json);
    if (given || type("nullable") === true) return NULL;
    const about = `parameters('${String(declared.path.at(-1))}')`;
    return {
      ...namedUnknown(about, "has no value", rangeOf(declared), {
        needs: "variable",
        variable: String(declared.path.at(-1)),
      }),
      isInput: true,
    };
  }

  /** Reads a key of a type, which may be in the definition that it refers to. */
  #typeOf(declared: unknown, depth = 0): (key: string) => unknown {
    const name = /^#\/definitions\/([^/]+)$/.exec(textField(declared, "$ref"))?.[1];
    const definition = name && depth < 16 ? child(this.node, "definitions", name).json : undefined;
    return (key) => field(declared, key) ?? (definition ? this.#typeOf(definition, depth + 1)(key) : undefined);
  }

  #withSecrets(value: Value, declared: unknown): Value {
    if (declared === undefined) return value;
    const type = this.#typeOf(declared);
    if (typeName(type("type")).startsWith("secure")) return markSensitive(value);
    if (value.kind === "list") return list(value.items.map((item) => this.#withSecrets(item, type("items"))));
    if (value.kind !== "object") return value;
    const get = (key: string): Value | undefined => {
      const own = value.get(key);
      return own && this.#withSecrets(own, field(type("properties"), key) ?? type("additionalProperties"));
    };
    return { ...value, get };
  }

  #userFunction(qualified: string, args: Value[]): Value {
    const [namespace, name = ""] = qualified.split(".");
    const definition = childrenOf(child(this.node, "functions"))
      .filter(({ json }) => textField(json, "namespace").toLowerCase() === namespace)
      .map((each) => child(each, "members", name))
      .find(({ json }) => json !== undefined);
    if (!definition) return unknown(`the function ${qualified}() is not declared`, rangeOf(this.node));
    const names = childrenOf(child(definition, "parameters")).map(({ json }) => textField(json, "name"));
    const own = lazyObject(names, (key) => args[names.indexOf(key)]);
    const call: Scope["call"] = (called, values, place) =>
      (called === "parameters" ? member(own, asString(values[0] ?? NULL)) : undefined) ??
      this.#call(called, values, place);
    return evaluate(child(definition, "output", "value"), { work: this.scope.work, call });
  }
}
