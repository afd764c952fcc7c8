import type { Value } from "../values.ts";

/** Functions by name. A function's declared parameters are the ones that a call must give. */
export type Table = Readonly<Record<string, (...args: Value[]) => Value>>;

/** Valid Terraform that is not understood here. Unlike a failure, `try` does not fall back on it. */
export class Unsupported extends Error {}
