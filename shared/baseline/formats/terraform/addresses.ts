// The spelling of Terraform's addresses, such as `module.a["k"].aws_security_group.b[0]`.

/** A pattern for an instance's key. `[*]` and `[*2]` stand for keys that are not known. */
export const KEY = String.raw`\[(?:\d+|\*\d*|"(?:[^"\\]|\\.)*")\]`;

const CALL = new RegExp(String.raw`module\.([^.[]+)(?:${KEY})?`, "g");

/** The calls that lead to a module instance, outermost first. */
export function callsIn(module: string): { step: string; name: string }[] {
  return Array.from(module.matchAll(CALL), ([step, name = ""]) => ({ step, name }));
}

/** The module instance that calls this one. The root's address is empty. */
export function callerOf(module: string): string {
  const steps = callsIn(module).map(({ step }) => step);
  return steps.slice(0, -1).join(".");
}

export function withoutKeys(address: string): string {
  return address.replace(new RegExp(KEY, "g"), "");
}
