import { expect } from "vitest";
import { Policy } from "../../shared/model/policy.ts";

// A policy's rules are private, so `toEqual` would find any two policies equal.
expect.addEqualityTesters([
  function haveEqualRules(a, b, testers) {
    return a instanceof Policy && b instanceof Policy ? this.equals(a.rules, b.rules, testers) : undefined;
  },
]);
