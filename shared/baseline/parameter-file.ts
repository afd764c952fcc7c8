import * as z from "zod";
import { validate } from "../input/document.ts";
import { parseYaml } from "../input/yaml.ts";
import { readParameterValues } from "./formats/cloudformation/parameters.ts";

const scalar = z.union([z.string(), z.number(), z.boolean()]);
const mapping = z.record(z.string(), z.union([scalar, z.array(scalar)]).transform(String));

/** Reads CloudFormation parameters in a form that AWS's tools take, or as a plain mapping. Skips `.tfvars`. */
export function parseParameterFile(text: string, file: string): Record<string, string> {
  if (/\.tfvars(\.json)?$/.test(file)) return {};
  const all = parseYaml(text, file).map((document) => readParameterValues(document) ?? validate(mapping, document));
  return Object.fromEntries(all.flatMap((values) => Object.entries(values)));
}
