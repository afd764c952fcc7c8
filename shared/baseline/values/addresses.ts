// The syntax of Terraform's addresses, such as `module.a["k"].aws_security_group.b[0]`.

/** Names one instance of a resource or data source. */
export interface InstanceName {
  /** As in Terraform's state. */
  readonly address: string;
  /** The address of the module instance; empty for the root. */
  readonly module: string;
  readonly mode: "managed" | "data";
  readonly type: string;
  readonly name: string;
}

/** A pattern for an instance's key. `[*]` and `[*2]` stand for keys that are not known. */
export const INSTANCE_KEY = String.raw`\[(?:\d+|\*\d*|"(?:[^"\\]|\\.)*")\]`;

const CALL = new RegExp(String.raw`module\.([^.[]+)(?:${INSTANCE_KEY})?`, "g");

export function qualify(module: string, name: string): string {
  return module ? `${module}.${name}` : name;
}

/** An instance's address without its own key. */
export function blockAddress({ module, mode, type, name }: Omit<InstanceName, "address">): string {
  return qualify(module, `${mode === "data" ? "data." : ""}${type}.${name}`);
}

/** The calls that lead to a module instance, outermost first. */
export function splitModuleCalls(module: string): { step: string; name: string }[] {
  return Array.from(module.matchAll(CALL), ([step, name = ""]) => ({ step, name }));
}

/** The address of the calling module instance. The root's address is empty. */
export function parentModule(module: string): string {
  const steps = splitModuleCalls(module).map(({ step }) => step);
  return steps.slice(0, -1).join(".");
}

export function withoutKeys(address: string): string {
  return address.replace(new RegExp(INSTANCE_KEY, "g"), "");
}
