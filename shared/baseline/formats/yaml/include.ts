import { posix } from "node:path";
import * as z from "zod";
import { type Document, findKey, parsedBy, validate } from "../../../input/document.ts";
import { InputError, type Place } from "../../../util/errors.ts";
import { isUrl } from "../../../util/io.ts";
import { anyNumberOf, oneOrMore, padAccount, scalar, section, text } from "./fields.ts";

/** Another baseline, with the inputs of one deployment. Paths are already resolved against the including file. */
export interface Include extends Readonly<z.output<typeof entry>> {
  readonly place: Place;
}

/** A whole scope id or a glob on one, the start of one, or just an account or a subscription. */
function parseScopeGlob(written: string | number): string {
  const glob = typeof written === "number" ? padAccount(written) : written.trim().toLowerCase();
  if (/^\d{12}$/.test(glob)) return `aws:${glob}:*`;
  if (/^[\da-f]{8}-[\da-f-]{27}$/.test(glob)) return `azure:${glob}`;
  if (/^(aws(:[\d*?]+)?|azure)$/.test(glob)) return `${glob}:*`;
  if (/^(\*|aws:([\d*?]+|unknown):[^:]+|azure:[^:]+)$/.test(glob)) return glob;
  throw new InputError(`"${written}" is not a scope such as aws:ACCOUNT:REGION, aws:ACCOUNT or azure:SUBSCRIPTION`);
}

export const scopeGlobs: z.ZodType<string[]> = oneOrMore(scalar.transform(parsedBy(parseScopeGlob))).describe(
  "Where it is deployed: aws:ACCOUNT:REGION, aws:ACCOUNT or azure:SUBSCRIPTION, with globs.",
);

const entry = section({
  path: text.describe("A file or folder, relative to this file, or the URL of a Terraform state."),
  name: text.optional().describe("Tells apart the deployments of one path in reports."),
  scopes: scopeGlobs.optional(),
  vars: z.record(z.string(), z.unknown()).optional().describe("Terraform variables or CloudFormation parameters."),
  varFiles: anyNumberOf(text).optional().describe("Variable files or parameter files. Later ones win."),
  state: text.optional().describe("Terraform state, for ids and values: a file, an s3:// URL or a Blob URL."),
  workspace: text.optional().describe("The value of terraform.workspace."),
}).meta({ id: "include" });

const include = anyNumberOf(z.union([entry, text.transform((path): z.output<typeof entry> => ({ path }))]))
  .optional()
  .describe("Other baselines, each bound to its own scopes, variables and state.");

export const includeFields = { include };

export function readIncludes(document: Document): Include[] {
  const key = findKey(document.value, "include");
  if (key === undefined) return [];
  const written = validate(z.object({ [key]: include }), document)[key] ?? [];
  return written.map((each, index) => {
    const place = document.placeOf([key, index]);
    const resolve = (path: string): string => {
      if (isUrl(path) && /[?&]sig=/i.test(path))
        throw new InputError("a baseline must not hold a SAS: leave it out, and sign in to Azure instead", place);
      if (isUrl(path)) return path;
      const own = path.replaceAll("\\", "/");
      return posix.join(/^([a-z]:)?\//i.test(own) ? "" : posix.dirname(place.file), own, ".");
    };
    const { path, varFiles, state } = each;
    return { ...each, path: resolve(path), varFiles: varFiles?.map(resolve), state: state && resolve(state), place };
  });
}
