import type { Value } from "../values.ts";

/** Functions by name. A function's declared parameters are the ones that a call must give. */
export type FunctionTable = Readonly<Record<string, (...args: Value[]) => Value>>;

/** Valid Terraform that is not implemented here. `try` does not catch this error. */
export class UnsupportedError extends Error {}
