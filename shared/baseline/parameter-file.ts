import * as z from "zod";
import { validate } from "../input/document.ts";
import { parseYaml } from "../input/yaml.ts";
import { parameterValues } from "./formats/cloudformation/parameters.ts";

const scalar = z.union([z.string(), z.number(), z.boolean()]);
const mapping = z.record(z.string(), z.union([scalar, z.array(scalar)]).transform(String));

/** The forms that AWS's tools take, or a plain mapping. A Terraform variable file gives nothing. */
export function parameterFile(text: string, file: string): Record<string, string> {
  if (/\.tfvars(\.json)?$/.test(file)) return {};
  const all = parseYaml(text, file).map((document) => parameterValues(document) ?? validate(mapping, document));
  return Object.fromEntries(all.flatMap((values) => Object.entries(values)));
}
