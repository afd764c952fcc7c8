import { expect, test } from "vitest";
import { plain, valueOfExpression } from "../support.ts";

const MERGED = "merge({ a = 1 }, var.unset, { b = 2 })";

test.each([
  [`tomap(${MERGED}).a`, "?"],
  [`tomap(${MERGED}).b`, 2],
  [`values(${MERGED})`, ["...?", "?", 2]],
  [`[for v in ${MERGED} : v]`, ["?", 2, "...?"]],
  [`{ for k, v in ${MERGED} : k => v }.a`, "?"],
  [`{ for k, v in ${MERGED} : k => v }.b`, 2],
])("an unknown map may replace the keys before it: %s", async (expression, expected) => {
  expect(plain(await valueOfExpression(expression, 'variable "unset" {}'))).toEqual(expected);
});
