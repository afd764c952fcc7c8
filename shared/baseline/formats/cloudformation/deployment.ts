// The stacks that the templates of one baseline make, which may nest in and import from each other.
import { posix } from "node:path";
import { lazy } from "../../../util/cache.ts";
import { append, groupBy, isRecord } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import { exists } from "./conditions.ts";
import { property } from "./evaluate.ts";
import { child, field, type Node, parseCall, placeOf, plainText } from "./node.ts";
import { Stack, type StackResource } from "./stack.ts";
import type { Environment, Template } from "./templates.ts";
import { toGlob } from "./values.ts";

const MAX_DEPTH = 200;
const MAX_NESTING = 16;
const MAX_STACKS = 10_000;
/** For each template. */
const MAX_STEPS = 500_000;

export function createsStack({ type }: StackResource): boolean {
  return type === "AWS::CloudFormation::Stack" || type === "AWS::Serverless::Application";
}

function collectStrings(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(collectStrings) : [];
}

function sharedSteps(a: readonly string[], b: readonly string[]): number {
  const first = a.findIndex((step, index) => step !== b[index]);
  return first < 0 ? a.length : first;
}

/** Among templates of one file name: the one whose folders the URL repeats, and then the one nearest its parent. */
function closestTemplate(namesakes: readonly Template[], url: string, parent: Template): Template | undefined {
  const fromEnd = (path: string): string[] => path.split(/[/}]+/).reverse();
  const [wanted, home] = [fromEnd(url), parent.file.split("/")];
  const best = (all: readonly Template[], score: (file: string) => number): Template[] => {
    const byScore = groupBy(all, ({ file }) => score(file));
    return byScore.get(Math.max(...byScore.keys())) ?? [];
  };
  const alike = best(namesakes, (file) => sharedSteps(fromEnd(file), wanted));
  const nearest = best(alike, (file) => sharedSteps(file.split("/"), home));
  return nearest.length === 1 ? nearest[0] : undefined;
}

export class StackDeployment {
  readonly variables: ReadonlyMap<string, string>;
  /** The account and region to evaluate for, where a template does not name its own. */
  readonly scope: Environment;
  readonly stacks: Stack[] = [];
  /** The prefix lists that the rules evaluated so far name. */
  readonly usedLists = new Set<StackResource>();
  /** Set once evaluation has needed an unknown account or region. */
  dependsOnScope = false;
  readonly #byFileName: ReadonlyMap<string, readonly Template[]>;
  readonly #steps = new Map<Template, number>();
  #depth = 0;

  /** The outputs that are exported, by a glob for the name. */
  readonly exports: () => ReadonlyMap<string, readonly Node[]> = lazy(() => {
    const exports = new Map<string, Node[]>();
    for (const output of this.stacks.flatMap((stack) => [...stack.section("Outputs").values()])) {
      const exported = field(output, "Export");
      if (exported && exists(output) !== false) append(exports, toGlob(property(exported, "Name")), output);
    }
    return exports;
  });

  /** The resources of all the stacks. */
  readonly resources = lazy((): StackResource[] => this.stacks.flatMap((stack) => [...stack.resources().values()]));
  readonly resourcesById = lazy((): Map<string, StackResource[]> => groupBy(this.resources(), ({ id }) => id));

  constructor(templates: readonly Template[], variables: Readonly<Record<string, string>>, scope: Environment = {}) {
    this.variables = new Map(Object.entries(variables));
    this.scope = scope;
    this.#byFileName = groupBy(templates, ({ file }) => posix.basename(file));
    const all = templates.map((template) => new Stack(template, this));
    const inner = new Set(all.flatMap((stack) => this.#findNested(stack).map(({ template }) => template)));
    const roots = all.filter(({ template }) => !inner.has(template));
    // With no root, the templates nest in a cycle, which `#add` reports.
    for (const stack of roots.length > 0 ? roots : all) this.#add(stack, 0);
  }

  /** The resources of these types that are created, or may be. */
  ofType(...types: string[]): StackResource[] {
    return this.resources().filter(({ type = "", node }) => types.includes(type) && exists(node) !== false);
  }

  /** Runs one step of evaluation, within limits that stop cycles and runaway expansion. */
  step<T>(node: Node, run: () => T): T {
    const steps = (this.#steps.get(node.stack.template) ?? 0) + 1;
    this.#steps.set(node.stack.template, steps);
    if (steps > MAX_STEPS)
      throw new InputError(`evaluating this takes more than the limit of ${MAX_STEPS} steps`, placeOf(node));
    if (this.#depth >= MAX_DEPTH)
      throw new InputError(`this refers to itself, or is nested deeper than the limit of ${MAX_DEPTH}`, placeOf(node));
    this.#depth += 1;
    try {
      return run();
    } finally {
      this.#depth -= 1;
    }
  }

  #add(stack: Stack, depth: number): void {
    this.stacks.push(stack);
    for (const { resource, template } of this.#findNested(stack)) {
      if (depth >= MAX_NESTING || this.stacks.length > MAX_STACKS) {
        const limits = `${MAX_NESTING} levels and ${MAX_STACKS} stacks`;
        throw new InputError(`stacks nest in themselves, or past the limit of ${limits}`, placeOf(resource.node));
      }
      const truth = exists(resource.node);
      if (truth === false) continue;
      const nested = new Stack(template, this, resource, truth);
      stack.nested.set(resource.id, nested);
      this.#add(nested, depth + 1);
    }
  }

  /** The file of a `!Rain::Module`, if it is among the templates. */
  moduleOf({ node }: StackResource): Template | undefined {
    const call = parseCall(field(node, "Type") ?? node);
    const path = call?.name === "Rain::Module" ? plainText(call.argument) : undefined;
    const wanted = posix.join(posix.dirname(node.stack.template.file), path ?? "");
    return path === undefined
      ? undefined
      : this.#byFileName.get(posix.basename(path))?.find(({ file }) => file === wanted);
  }

  #findNested(stack: Stack): { resource: StackResource; template: Template }[] {
    return [...stack.resources().values()].filter(createsStack).flatMap((resource) => {
      const template = this.#findTemplate(resource);
      return template ? [{ resource, template }] : [];
    });
  }

  /** Finds a nested stack's template by relative path or, for a URL, by the path that ends most like it. */
  #findTemplate({ node, properties }: StackResource): Template | undefined {
    const own = node.stack.template;
    const asset = plainText(child(field(node, "Metadata"), "aws:asset:path"));
    const location = field(properties, "TemplateURL") ?? field(properties, "Location");
    const pieces = asset ? [asset] : collectStrings(location?.value);
    for (const [index, path] of pieces.entries()) {
      const candidates = this.#byFileName.get(posix.basename(path).replace(/^.*\}/, "")) ?? [];
      const others = candidates.filter((each) => each !== own);
      const beside = candidates.find(({ file }) => file === posix.join(posix.dirname(own.file), path));
      // A piece of an `Fn::Join` is no relative path.
      const found =
        (pieces.length === 1 ? beside : undefined) ??
        closestTemplate(others, pieces.slice(0, index + 1).join("/"), own);
      if (found) return found;
    }
    return undefined;
  }
}
