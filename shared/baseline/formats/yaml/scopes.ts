// The `scopes` section: what a live scan reads.

import * as z from "zod";
import { parsedBy } from "../../../input/document.ts";
import { parseAccount, parseExternalId, parseRole, parseUnit } from "../../../model/scope-selection.ts";
import { SERVICE_KINDS } from "../../../model/service-lists/all.ts";
import type { ScopeSettings } from "../../model/baseline.ts";
import { anyNumberOf, globs, oneOrMore, padAccount, section, text, type Written, word } from "./fields.ts";

/** A section that its key alone turns on: a mapping of settings, `true` or blank. */
function toggleSection<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<Partial<Written<Shape>>> {
  return z.union([section(shape), z.union([z.literal(true), z.null()]).transform(() => ({}))]);
}

const account = z.union([z.string(), z.number().transform(padAccount)]).transform(parsedBy(parseAccount));
const unit = text.transform(parsedBy(parseUnit));

const aws = toggleSection({
  regions: globs.optional().describe("Left out, it means all enabled regions."),
  accounts: oneOrMore(account).optional().describe("Left out, with no organization, it means the credentials' own."),
  organization: toggleSection({
    units: oneOrMore(unit).optional().describe("Organisational units, at any depth. Left out, it means all."),
    excludeUnits: anyNumberOf(unit).optional(),
  })
    .optional()
    .describe("The active accounts of AWS Organizations."),
  role: text.transform(parsedBy(parseRole)).optional().describe("The name of the role to assume in other accounts."),
  externalId: text.transform(parsedBy(parseExternalId)).optional().describe("What that role's trust policy asks for."),
});

const scopes = section({
  aws: aws.optional(),
  azure: toggleSection({
    subscriptions: globs.optional().describe("Left out, it means all that the credentials see."),
  }).optional(),
  exclude: anyNumberOf(text)
    .optional()
    .describe("Globs on scope ids, such as aws:*:ap-east-1. These are skipped, which is no failure."),
  excludeKinds: anyNumberOf(word(SERVICE_KINDS)).optional().describe("The kinds of service list that are not read."),
});

export const scopeFields = { scopes: scopes.optional().describe("What a live scan reads.") };

export function readScopeSettings(written: Written<typeof scopeFields>): ScopeSettings {
  const { aws, azure, exclude = [], excludeKinds } = written.scopes ?? {};
  const organization = aws?.organization && {
    units: aws.organization.units ?? [],
    excludedUnits: aws.organization.excludeUnits ?? [],
  };
  return {
    aws: aws && { ...aws, regions: aws.regions ?? [], organization },
    azure: azure && { subscriptions: azure.subscriptions ?? [] },
    exclude,
    excludedKinds: excludeKinds,
  };
}
