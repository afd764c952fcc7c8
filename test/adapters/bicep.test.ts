import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { compileBicep } from "../../adapters/bicep.ts";
import { scratchFolder } from "../support/command.ts";

const compile = (text: string, entry = "main.bicep") => compileBicep({ entry, sources: new Map([[entry, text]]) });

beforeEach(() => void vi.stubEnv("PATH", scratchFolder()));
afterEach(() => vi.unstubAllEnvs());

it.each([
  "var a = loadTextContent('%2e%2e/secret')",
  "var a = loadTextContent(' /secret')",
  "module m '..%2fsecret.json' = {}",
  "module m ' /secret.json' = {}",
  "module m '\\u{25}2e./secret.json' = {}",
  "module /* a */ m '..%2fsecret.json' = {}",
  "module m /* a */ '..%2fsecret.json' = {}",
  "import * as a from '%2E%2E/secret.json'",
  "using '%2e%2e/secret.json'",
])("does not give the compiler %s", async (text) => {
  expect(await compile(text)).toEqual({ failure: expect.stringContaining("cannot be checked") });
});

it("does not give the compiler a file with an encoded name", async () => {
  expect(await compile("", "%2e%2e/main.bicep")).toEqual({ failure: expect.stringContaining("cannot be checked") });
});

it.each([
  "module m '../my modules/nsg.bicep' = { name: '50%' }",
  "var url = 'https://example.invalid/a%2Fb' // 100%",
  "var a = loadJsonContent('rules.json')",
])("starts the compiler for %s", async (text) => {
  expect(await compile(text)).toEqual({ failure: "the bicep program is not on the path" });
});
