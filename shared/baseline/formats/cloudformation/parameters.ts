// The files in which people keep a stack's parameter values.
import * as z from "zod";
import { type Document, scalarText, validate } from "../../../input/document.ts";
import { parseYaml } from "../../../input/yaml.ts";
import { isArmParameters } from "../arm/recognise.ts";

// A list becomes a CommaDelimitedList.
const value = z.union([scalarText, z.array(scalarText)]).transform(String);
const mapping = z.record(z.string(), value);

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
  .transform((all): Record<string, string> => Object.fromEntries(all.map((each) => each.split(/=(.*)/s, 2))));

const describedStack = z
  .object({ Stacks: z.tuple([z.object({ StackName: z.string(), Parameters: pairs.optional() })]) })
  .transform(({ Stacks: [{ StackName, Parameters }] }) => ({ ...Parameters, "AWS::StackName": StackName }));

const parameterFile = z.union([
  pairs,
  assignments,
  describedStack,
  z.object({ Parameters: z.union([pairs, mapping]) }).transform(({ Parameters }) => Parameters),
]);

/** Undefined for a document of any other kind. */
export function readParameterValues(document: Document): Record<string, string> | undefined {
  return parameterFile.safeParse(document.value).data;
}

/** Reads parameters in a form that AWS's tools take, or as a plain mapping. Skips other formats' files. */
export function parseParameterFile(text: string, file: string): Record<string, string> {
  if (/\.tfvars(\.json)?$/.test(file) || isArmParameters(text, file)) return {};
  const all = parseYaml(text, file).map((document) => readParameterValues(document) ?? validate(mapping, document));
  return Object.fromEntries(all.flatMap((values) => Object.entries(values)));
}
