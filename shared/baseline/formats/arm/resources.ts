// Expands a template into the resources that it deploys: loops, conditions, children and nested deployments.

import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { lazy, memoise } from "../../../util/cache.ts";
import { groupBy, unique } from "../../../util/collections.ts";
import type { Place } from "../../../util/errors.ts";
import { checkLimit } from "../../values/limits.ts";
import { isPending, whyUnknown } from "../../values/pending.ts";
import { displayValue, scalarOf } from "../../values/text.ts";
import { lazyObject, NULL, namedUnknown, object, type Unknown, unknown, type Value } from "../../values/value.ts";
import { holdsAllowlist, isOfService } from "./allowlists.ts";
import { child, childrenOf, copies, evaluate, type Node, rangeOf, rootOf, type Scope, turnsOf } from "./evaluate.ts";
import { field } from "./recognise.ts";
import { linkedPath, resourceId, type Target, Template, type TemplateInputs } from "./template.ts";
import { joinValues, member, memberAt, segmentsOf } from "./values.ts";

const DEPLOYMENT = "microsoft.resources/deployments";

/** What identifies a resource. */
export interface Identity extends Pick<Target, "subscription" | "group"> {
  /** In lower case. */
  readonly type: string;
  /** Its parents' names, and then its own. */
  readonly names: readonly Value[];
}

export interface Resource {
  readonly node: Node;
  readonly type: string;
  /** Its name in a template of language version 2.0, with its index if it is in a loop. */
  readonly symbol: string;
  readonly isExisting: boolean;
  readonly identity: () => Identity;
  /** False if it is not deployed, and an unknown if it may be. */
  readonly exists: () => boolean | Unknown;
  get(key: string): Value;
}

/** What the templates of one deployment share. */
export interface Run {
  /** The file of the first template. */
  readonly file: string;
  instances: number;
  /** Nested and linked templates, which can multiply at each level. */
  expansions: number;
  readonly linked: (path: string) => Document | undefined;
  /** The properties that a resource has once it is deployed. */
  deployed(identity: Identity, place: Place): Value;
}

export function showName({ names }: Identity): string {
  return displayValue(joinValues(names)) ?? "…";
}

/** Undefined for a value that is not an id. What comes before `providers` may be unknown as a whole. */
export function parseId(id: Value): Identity | undefined {
  const segments = segmentsOf(id);
  const words = segments.map((segment) => scalarOf(segment)?.toLowerCase());
  const start = words.lastIndexOf("providers");
  if (start < 0) return undefined;
  const after = (word: string): Value => (words.includes(word) ? segments[words.indexOf(word) + 1] : undefined) ?? NULL;
  const type = [words[start + 1], ...words.slice(start + 2).filter((word, at) => word && at % 2 === 0)].join("/");
  const names = segments.slice(start + 2).filter((_, at) => at % 2 === 1);
  return { type, names, subscription: after("subscriptions"), group: after("resourcegroups") };
}

/** A service is read only for its allowlist, which may be in its children. */
function isRead(type: string, node: Node): boolean {
  if (/^microsoft\.(network|resources)\//.test(type)) return true;
  const mayHoldRules = type.endsWith("/firewallrules") || field(node.json, "resources") !== undefined;
  return isOfService(type) && (mayHoldRules || holdsAllowlist(type, node));
}

function orElse(value: Value, fallback: Value): Value {
  return isPending(value) || scalarOf(value) ? value : fallback;
}

/** One template's resources. `inputs` lacks `lookUp`, which this supplies. */
export class Expansion {
  readonly template: Template;
  readonly resources: () => Resource[];
  readonly #scopes = new Map<Resource, Scope>();
  readonly #bySymbol = lazy(() => groupBy(this.resources(), ({ symbol }) => symbol.toLowerCase()));
  readonly #byName = memoise((type: string) => {
    const own = this.resources().filter((each) => each.type === type);
    return groupBy(own, (each) => showName(each.identity()).toLowerCase());
  });

  /** A nested template of outer scope takes its values from `outer`. */
  constructor(
    private readonly node: Node,
    private readonly inputs: Omit<TemplateInputs, "lookUp">,
    private readonly run: Run,
    private readonly nesting: { readonly url: string; readonly depth: number; readonly outer?: Scope },
  ) {
    checkLimit("levels of modules", nesting.depth, rangeOf(node));
    checkLimit("module calls", run.expansions++, rangeOf(node));
    this.template = new Template(node, { ...inputs, lookUp: (...args) => this.#lookUp(...args) }, nesting.url);
    this.resources = lazy(() => this.#expand(node, nesting.outer ?? this.template.scope, undefined));
  }

  #expand(holder: Node, outer: Scope, parent: Resource | undefined): Resource[] {
    return childrenOf(child(holder, "resources")).flatMap((node) => {
      const written =
        scalarOf(evaluate(child(node, "type"), outer))
          ?.toLowerCase()
          .replace(/@.*|\/$/, "") ?? "";
      const isRelative = parent !== undefined && !/^[^/]*\./.test(written);
      const type = isRelative ? `${parent.type}/${written}` : written;
      if (!isRead(type, node)) return [];
      const loop = child(node, "copy");
      const turns = loop.json === undefined ? [{ scope: outer, turn: NULL }] : turnsOf(loop, outer, true);
      this.run.instances += turns.length;
      checkLimit("instances of resources, modules and dynamic blocks", this.run.instances, rangeOf(node));
      return turns.flatMap(({ scope, turn }) => {
        const resource = this.#resource(node, type, scope, turn, parent);
        this.#scopes.set(resource, scope);
        return [resource, ...this.#expand(node, scope, resource)];
      });
    });
  }

  #resource(node: Node, type: string, scope: Scope, turn: Value, parent: Resource | undefined): Resource {
    const get = memoise((key: string) => evaluate(child(node, key), scope));
    const { target } = this.inputs;
    const identity = lazy((): Identity => {
      const own = segmentsOf(get("name"));
      const isShort = own.length < type.split("/").length - 1;
      const names = [...((isShort && parent?.identity().names) || []), ...own];
      const subscription = orElse(get("subscriptionId"), target.subscription);
      return { type, names, subscription, group: orElse(get("resourceGroup"), target.group) };
    });
    // A child does not inherit its parent's condition.
    const exists = (): boolean | Unknown =>
      scalarOf(get("condition"))?.toLowerCase() !== "false" &&
      (whyUnknown(get("condition")) ?? whyUnknown(turn) ?? true);
    const symbol = `${String(node.path.at(-1))}${turn.kind === "number" ? `[${turn.value}]` : ""}`;
    return { node, type, symbol, identity, exists, get, isExisting: field(node.json, "existing") === true };
  }

  #lookUp(name: "reference" | "resourceinfo", what: Value, place: Place): Value {
    const id = parseId(what);
    const key = (id ? showName(id) : displayValue(what))?.toLowerCase() ?? "";
    const named = (type: string): Resource[] => this.#byName(type).get(key) ?? [];
    const hasSymbols = !Array.isArray(field(this.node.json, "resources"));
    const types = (): string[] => (id ? [id.type] : unique(this.resources().map(({ type }) => type)));
    const fits = hasSymbols && !id ? (this.#bySymbol().get(key) ?? []) : types().flatMap(named);
    const found = fits.length > 1 ? fits.find((each) => each.exists() !== false) : fits[0];
    const identity = id ?? found?.identity();
    const rest = namedUnknown(
      `reference(${displayValue(id ? joinValues(id.names) : what) ?? "…"})`,
      "is known only to Azure",
      place,
    );
    if (!identity) return rest;
    if (name === "resourceinfo") {
      const fields = { id: resourceId(identity, identity.type, identity.names), name: joinValues(identity.names) };
      return object(Object.entries(fields), rest);
    }
    if (identity.type !== DEPLOYMENT) return this.run.deployed(identity, place);
    const nested = found && this.nested(found);
    if (!(nested instanceof Expansion)) return rest;
    return lazyObject(["outputs"], nested.#outputs);
  }

  readonly #outputs = lazy((): Value => {
    const [outputs, scope] = [child(this.node, "outputs"), this.nesting.outer ?? this.template.scope];
    const output = memoise((name: string): Value | undefined => {
      const [own, loop] = [child(outputs, name), child(outputs, name, "copy")];
      if (own.json === undefined) return undefined;
      return object([
        ["value", loop.json === undefined ? evaluate(child(own, "value"), scope) : copies(loop, scope, true)],
      ]);
    });
    return lazyObject(
      childrenOf(outputs).map(({ path }) => String(path.at(-1))),
      output,
    );
  });

  /** The template that a deployment deploys, or why it cannot be read. */
  readonly nested: (deployment: Resource) => Expansion | Unknown = memoise((deployment: Resource) => {
    const { subscription, group } = deployment.identity();
    const given = (name: string): Value | undefined =>
      member(memberAt(deployment.get("properties"), "parameters"), name);
    const inputs = {
      work: this.inputs.work,
      target: { ...this.inputs.target, subscription, group },
      parameter: (name: string) => parameterValue(given(name), name, rangeOf(deployment.node)),
    };
    const nesting = { url: this.nesting.url, depth: this.nesting.depth + 1 };
    const inline = child(deployment.node, "properties", "template");
    if (field(inline.json, "resources") !== undefined) {
      const stated = scalarOf(memberAt(deployment.get("properties"), "expressionEvaluationOptions", "scope"));
      const isInner = stated ? /^inner$/i.test(stated) : field(this.node.json, "languageVersion") !== undefined;
      return new Expansion(inline, inputs, this.run, {
        ...nesting,
        outer: isInner ? undefined : this.#scopes.get(deployment),
      });
    }
    const path = this.#linkOf(memberAt(deployment.get("properties"), "templateLink"));
    const document = path === undefined ? undefined : this.run.linked(path);
    if (path === undefined || !document)
      return unknown(
        path ? "there is no template at its path" : "its template is not a file of this repository",
        rangeOf(deployment.node),
      );
    const url = encodeURI(posix.relative(posix.dirname(this.run.file), path));
    return new Expansion(rootOf(document), inputs, this.run, { ...nesting, url: `./${url}` });
  });

  #linkOf(link: Value): string | undefined {
    const textAt = (key: string): string | undefined =>
      memberAt(link, key).sensitive ? undefined : scalarOf(memberAt(link, key));
    const relative = textAt("relativePath");
    if (relative) return posix.join(posix.dirname(this.node.document.placeOf([]).file), relative.replaceAll("\\", "/"));
    // A URL often ends with a secure parameter for a SAS, which is no part of its path.
    return linkedPath(scalarOf(memberAt(link, "uri")) ?? "", this.run.file);
  }
}

/** The value in one entry of a parameter file, or of a nested deployment's `parameters`. */
export function parameterValue(entry: Value | undefined, name: string, place: Place): Value | undefined {
  if (entry?.kind !== "object") return entry && isPending(entry) ? entry : undefined;
  const about = `parameters('${name}')`;
  if (member(entry, "reference"))
    return namedUnknown(about, "is kept in Key Vault", place, { needs: "variable", variable: name });
  return member(entry, "expression")
    ? namedUnknown(about, "is set when it is deployed", place, { needs: "variable", variable: name })
    : member(entry, "value");
}

export function isDeployment({ type }: Resource): boolean {
  return type === DEPLOYMENT;
}
