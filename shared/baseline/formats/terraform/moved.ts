// The source's `moved` and `import` blocks, which give an address to a resource that exists already.

import { blockAddress, INSTANCE_KEY, qualify, splitModuleCalls, withoutKeys } from "../../values/addresses.ts";
import type { Expression, Step } from "./hcl/syntax/ast.ts";
import type { Module } from "./load.ts";
import type { ResourceRow } from "./records/rows.ts";

interface Move {
  /** The names of the calls that lead to the module in which it is written. */
  readonly calls: readonly string[];
  readonly from: string;
  readonly to: string;
}

const ADDRESS = new RegExp(
  String.raw`^((?:module\.[^.[]+(?:${INSTANCE_KEY})?\.)*)([^.[]+)\.([^.[]+)(${INSTANCE_KEY})?$`,
);

function stepText(step: Step): string {
  if (step.kind === "attribute") return `.${step.name}`;
  return step.kind === "index" && step.key.kind === "literal" ? `[${JSON.stringify(step.key.value)}]` : "[*]";
}

function addressText(expression: Expression | undefined): string | undefined {
  if (expression?.kind === "literal") return String(expression.value);
  if (expression?.kind === "variable") return expression.name;
  if (expression?.kind !== "traversal") return undefined;
  return `${addressText(expression.source)}${expression.steps.map(stepText).join("")}`;
}

function listMoves({ moves, children }: Module, calls: readonly string[]): Move[] {
  const own = [...moves.values()].flatMap(({ attributes }) => {
    const [from, to] = ["from", "to"].map((name) => addressText(attributes.get(name)?.expression));
    return from && to ? { calls, from, to } : [];
  });
  const below = [...children].flatMap(([name, child]) =>
    typeof child === "string" ? [] : listMoves(child, [...calls, name]),
  );
  return [...below, ...own];
}

/** A move with no key at either end takes every instance, and each keeps its key. */
function movedAddress({ module, address }: ResourceRow, { calls, from, to }: Move): string | undefined {
  const steps = splitModuleCalls(module).slice(0, calls.length);
  if (steps.map(({ name }) => name).join() !== calls.join()) return undefined;
  const within = steps.map(({ step }) => step).join(".");
  const old = qualify(within, from);
  if (!address.startsWith(old)) return undefined;
  const rest = address.slice(old.length);
  const keepsKey = rest.startsWith("[") && !to.endsWith("]");
  return rest === "" || rest.startsWith(".") || keepsKey ? qualify(within, to) + rest : undefined;
}

/** A move to another type is left out, as only the provider can convert its values. */
function atAddress(row: ResourceRow, address: string): ResourceRow | undefined {
  const [, module = "", type, name = "", key] = ADDRESS.exec(address) ?? [];
  if (type !== row.type || key?.startsWith("[*")) return undefined;
  const moved = { ...row, module: module.slice(0, -1), name };
  const own: ResourceRow["key"] = key?.startsWith('["') ? key.slice(2, -2) : key && Number(key.slice(1, -1));
  return { ...moved, key: own, address: blockAddress(moved) + (key ?? "") };
}

/** Whether an `import` block names this resource, with any key. */
export function isImported(address: string, { imports }: Module): boolean {
  return [...imports.values()].some(
    ({ attributes }) => withoutKeys(addressText(attributes.get("to")?.expression) ?? "") === withoutKeys(address),
  );
}

export function withMoves(rows: readonly ResourceRow[], root: Module): ResourceRow[] {
  const moves = listMoves(root, []);
  // Terraform moves nothing onto an address that is taken.
  const taken = new Set(rows.map(({ address }) => address));
  const follow = (row: ResourceRow, left: readonly Move[]): ResourceRow => {
    for (const move of row.mode === "managed" ? left : []) {
      const address = movedAddress(row, move);
      const moved = address && !taken.has(address) ? atAddress(row, address) : undefined;
      if (moved)
        return follow(
          moved,
          left.filter((each) => each !== move),
        );
    }
    return row;
  };
  return rows.map((row) => follow(row, moves));
}
