import { setFlagsFromString } from "node:v8";

/**
 * V8 inlines as if the process would run for hours, and in a scan of a few seconds its compiler then takes a third of
 * the CPU. Call this after the imports: Node's own modules load more slowly once a flag has changed.
 */
export function tuneForShortRun(): void {
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=100");
}
