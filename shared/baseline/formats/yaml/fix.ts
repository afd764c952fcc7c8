import * as z from "zod";
import { SEVERITIES } from "../../../model/report.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import { DEFAULT_FIX, FIXABLE_CHECKS } from "../../model/fix.ts";
import { anyNumberOf, oneOrMore, section, text, type Written, word } from "./fields.ts";

export const fixFields = {
  fix: section({
    pullRequests: z
      .boolean()
      .optional()
      .describe("Whether a deployed detector that reads this baseline from GitHub opens pull requests there."),
    repository: z
      .string()
      .regex(/^[\w-]+\/[\w.-]+$/, "expected OWNER/NAME")
      .optional()
      .describe("OWNER/NAME, for `driftwall fix --pr`."),
    base: z
      .string()
      .min(1)
      .optional()
      .describe("The branch that `driftwall fix --pr` proposes to. Left out, it is the default one."),
    maxOpen: z.int().min(0).optional().describe("The most pull requests that are open at once. Left out, it is 5."),
    severity: word(SEVERITIES).optional().describe("The lowest that is fixed. Left out, it is info."),
    checks: oneOrMore(word(FIXABLE_CHECKS)).optional().describe("Only the findings of these checks."),
    adopt: z.boolean().optional().describe("Whether added rules that are no exposure are written into this baseline."),
    labels: anyNumberOf(text).optional().describe("The labels of each new pull request."),
    reviewers: anyNumberOf(z.string().regex(/^@?[\w-]+(\/[\w.-]+)?$/, "expected a GitHub login, or ORG/TEAM"))
      .optional()
      .describe("The users, and teams as ORG/TEAM, who are asked to review each new pull request."),
    draft: z.boolean().optional().describe("Whether pull requests are opened as drafts."),
  })
    .nullish()
    .describe("Which findings are fixed, and where pull requests go."),
};

export function readFix({ fix }: Written<typeof fixFields>): BaselinePart {
  return fix ? { fix: { ...DEFAULT_FIX, ...fix } } : {};
}
