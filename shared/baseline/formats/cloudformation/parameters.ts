// The files in which people keep a stack's parameter values.
import * as z from "zod";
import type { Document } from "../../../input/document.ts";

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const value = z.union([scalar, z.array(scalar).transform((items) => items.join(","))]);

// `describe-stacks` masks a NoEcho parameter, and gives one from Parameter Store its resolved value.
const pairs = z
  .array(z.object({ ParameterKey: z.string(), ParameterValue: value.optional(), ResolvedValue: value.optional() }))
  .transform((all) =>
    Object.fromEntries(
      all.flatMap(({ ParameterKey, ParameterValue, ResolvedValue = ParameterValue }) =>
        ResolvedValue === undefined || ResolvedValue === "****" ? [] : [[ParameterKey, ResolvedValue] as const],
      ),
    ),
  );

const assignments = z
  .array(z.string().regex(/^[\w:]+=/))
  .transform((all) =>
    Object.fromEntries(
      all.map((each) => [each.slice(0, each.indexOf("=")), each.slice(each.indexOf("=") + 1)] as const),
    ),
  );

const describedStack = z
  .object({ Stacks: z.tuple([z.object({ StackName: z.string(), Parameters: pairs.optional() })]) })
  .transform(({ Stacks: [{ StackName, Parameters }] }) => ({ ...Parameters, "AWS::StackName": StackName }));

const parameterFile = z.union([
  pairs,
  assignments,
  describedStack,
  z.object({ Parameters: z.union([pairs, z.record(z.string(), value)]) }).transform(({ Parameters }) => Parameters),
]);

/** Undefined for a document of any other kind. */
export function readParameterValues(document: Document): Record<string, string> | undefined {
  return parameterFile.safeParse(document.value).data;
}
