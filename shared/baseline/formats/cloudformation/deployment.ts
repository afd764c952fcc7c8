// The stacks that the templates of one baseline make, which may nest in and import from each other.
import { posix } from "node:path";
import { lazy } from "../../../util/cache.ts";
import { append, groupBy, isRecord } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import { exists } from "./conditions.ts";
import { property } from "./evaluate.ts";
import { child, field, type Node, placeOf, plainText } from "./node.ts";
import { Stack, type StackResource } from "./stack.ts";
import type { Environment, Template } from "./templates.ts";
import { globOf } from "./values.ts";

const MAX_DEPTH = 200;
const MAX_NESTING = 16;
const MAX_STACKS = 10_000;
const MAX_STEPS_PER_TEMPLATE = 500_000;

export function createsStack({ type }: StackResource): boolean {
  return type === "AWS::CloudFormation::Stack" || type === "AWS::Serverless::Application";
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(stringsIn) : [];
}

export class Deployment {
  readonly variables: ReadonlyMap<string, string>;
  /** The scope that it is evaluated for, where a template does not name its own. */
  readonly scope: Environment;
  readonly stacks: Stack[] = [];
  /** Set once an account or a region that is not known has been asked for. */
  dependsOnScope = false;
  readonly #namesakes: ReadonlyMap<string, readonly Template[]>;
  readonly #steps = new Map<Template, number>();
  #depth = 0;

  /** The outputs that are exported, by a glob for the name. */
  readonly exports: () => ReadonlyMap<string, readonly Node[]> = lazy(() => {
    const exports = new Map<string, Node[]>();
    for (const output of this.stacks.flatMap((stack) => [...stack.section("Outputs").values()])) {
      const exported = field(output, "Export");
      if (exported && exists(output) !== false) append(exports, globOf(property(exported, "Name")), output);
    }
    return exports;
  });

  /** The resources of all the stacks, by logical id. */
  readonly usersOf: () => ReadonlyMap<string, readonly StackResource[]> = lazy(() =>
    groupBy(
      this.stacks.flatMap((stack) => [...stack.resources().values()]),
      ({ id }) => id,
    ),
  );

  constructor(templates: readonly Template[], variables: Readonly<Record<string, string>>, scope: Environment = {}) {
    this.variables = new Map(Object.entries(variables));
    this.scope = scope;
    this.#namesakes = groupBy(templates, ({ file }) => posix.basename(file));
    const all = templates.map((template) => new Stack(template, this));
    const inner = new Set(all.flatMap((stack) => this.#nestedIn(stack).map(({ template }) => template)));
    const roots = all.filter(({ template }) => !inner.has(template));
    // With no root, they all nest in each other, which following them will show.
    for (const stack of roots.length > 0 ? roots : all) this.#add(stack, 0);
  }

  /** Runs one step of evaluation, and ends what is circular or explodes. */
  step<T>(node: Node, run: () => T): T {
    const steps = (this.#steps.get(node.stack.template) ?? 0) + 1;
    this.#steps.set(node.stack.template, steps);
    if (steps > MAX_STEPS_PER_TEMPLATE)
      throw new InputError(
        `evaluating this takes more than the limit of ${MAX_STEPS_PER_TEMPLATE} steps`,
        placeOf(node),
      );
    if (this.#depth >= MAX_DEPTH)
      throw new InputError(`this refers to itself, or is nested deeper than the limit of ${MAX_DEPTH}`, placeOf(node));
    this.#depth += 1;
    const result = run();
    this.#depth -= 1;
    return result;
  }

  #add(stack: Stack, depth: number): void {
    this.stacks.push(stack);
    for (const { resource, template } of this.#nestedIn(stack)) {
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

  #nestedIn(stack: Stack): { resource: StackResource; template: Template }[] {
    return [...stack.resources().values()].filter(createsStack).flatMap((resource) => {
      const template = this.#templateOf(resource);
      return template ? [{ resource, template }] : [];
    });
  }

  /** By its path beside the parent or, for a URL, by a file name that only one other template has. */
  #templateOf({ node, properties }: StackResource): Template | undefined {
    const own = node.stack.template;
    const asset = plainText(child(field(node, "Metadata"), "aws:asset:path"));
    const location = field(properties, "TemplateURL") ?? field(properties, "Location");
    for (const path of asset ? [asset] : stringsIn(location?.value)) {
      const candidates = this.#namesakes.get(posix.basename(path).replace(/^.*\}/, "")) ?? [];
      const others = candidates.filter((each) => each !== own);
      const beside = candidates.find(({ file }) => file === posix.join(posix.dirname(own.file), path));
      if (beside || others.length === 1) return beside ?? others[0];
    }
    return undefined;
  }
}
