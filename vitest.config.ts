import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { defineConfig, type Plugin } from "vitest/config";

// Tests reach only loopback, whatever credentials the machine has.
const env = {
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: "testing",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  CDK_DISABLE_CLI_TELEMETRY: "true",
  CHECKPOINT_DISABLE: "1",
};

const setupFiles = ["test/support/setup.ts"];

// Imports a package's WebAssembly file as bytes, as the bundler does.
const wasmBytes: Plugin = {
  name: "wasm-bytes",
  enforce: "pre",
  resolveId: (id) => (id.endsWith(".wasm") ? `\0${id}.bytes` : undefined),
  load(id) {
    if (!id.endsWith(".wasm.bytes")) return undefined;
    const file = createRequire(import.meta.url).resolve(id.slice(1, -".bytes".length));
    return `export default Buffer.from("${readFileSync(file, "base64")}", "base64");`;
  },
};

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      {
        plugins: [wasmBytes],
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/emulators/**"],
          env,
          setupFiles,
          testTimeout: 60_000,
          hookTimeout: 120_000,
        },
      },
      {
        plugins: [wasmBytes],
        test: {
          name: "emulators",
          include: ["test/emulators/**/*.test.ts"],
          env,
          setupFiles,
          fileParallelism: false,
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
