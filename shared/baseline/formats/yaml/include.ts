import { posix } from "node:path";
import * as z from "zod";
import { type Document, parsedBy, validate } from "../../../input/document.ts";
import { isRecord } from "../../../util/collections.ts";
import { InputError, type Place } from "../../../util/errors.ts";
import { anyNumberOf, oneOrMore, section, text } from "./fields.ts";

/** Another baseline, with the inputs of one deployment. Paths are already resolved against the including file. */
export interface Include {
  readonly path: string;
  readonly name?: string;
  /** Globs on scope ids. */
  readonly scopes?: readonly string[];
  readonly vars?: Readonly<Record<string, unknown>>;
  readonly varFiles?: readonly string[];
  readonly state?: string;
  readonly workspace?: string;
  readonly place: Place;
}

/** A whole scope id or a glob on one, the start of one, or just an account or a subscription. */
function parseScopeGlob(written: string | number): string {
  const glob = typeof written === "number" ? String(written).padStart(12, "0") : written.trim().toLowerCase();
  if (/^\d{12}$/.test(glob)) return `aws:${glob}:*`;
  if (/^[\da-f]{8}-[\da-f-]{27}$/.test(glob)) return `azure:${glob}`;
  if (/^(aws(:[\d*?]+)?|azure)$/.test(glob)) return `${glob}:*`;
  if (/^(\*|aws:([\d*?]+|unknown):[^:]+|azure:[^:]+)$/.test(glob)) return glob;
  throw new InputError(`"${written}" is not a scope such as aws:ACCOUNT:REGION, aws:ACCOUNT or azure:SUBSCRIPTION`);
}

export const scopeGlobs: z.ZodType<string[]> = oneOrMore(
  z.union([z.string(), z.number()]).transform(parsedBy(parseScopeGlob)),
).describe("Where it is deployed: aws:ACCOUNT:REGION, aws:ACCOUNT or azure:SUBSCRIPTION, with globs.");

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

export function isUrl(path: string): boolean {
  return /^[a-z][a-z\d+.-]+:\/\//i.test(path);
}

export function readIncludes(document: Document): Include[] {
  const fields = isRecord(document.value) ? Object.entries(document.value) : [];
  const [key, value] = fields.find(([name]) => name.toLowerCase() === "include") ?? [];
  if (key === undefined) return [];
  const written = validate(z.object({ [key]: include }), { ...document, value: { [key]: value } })[key] ?? [];
  return written.map((each, index) => {
    const place = document.placeOf([key, index]);
    const resolvePath = (path: string): string => {
      if (isUrl(path) && /[?&]sig=/i.test(path))
        throw new InputError("a baseline must not hold a SAS: leave it out, and sign in to Azure instead", place);
      if (isUrl(path)) return path;
      const own = path.replaceAll("\\", "/");
      return posix.join(/^([a-z]:)?\//i.test(own) ? "" : posix.dirname(place.file), own, ".");
    };
    const { path, varFiles, state } = each;
    return {
      ...each,
      path: resolvePath(path),
      varFiles: varFiles?.map(resolvePath),
      state: state && resolvePath(state),
      place,
    };
  });
}
