import * as z from "zod";
import { parsedBy } from "../../../input/document.ts";
import { ALERT_CHECKS } from "../../../model/check-traits.ts";
import { DRIFT_ORIGINS, SEVERITIES } from "../../../model/report.ts";
import { InputError } from "../../../util/errors.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import { parseDuration } from "../../model/duration.ts";
import { DEFAULT_NOTIFY, type Selector, type Target } from "../../model/notify.ts";
import { TARGET_FORMS, traitsOf } from "../../model/targets.ts";
import { anyNumberOf, globs, matchFields, oneOrMore, section, text, type Written, word } from "./fields.ts";

function parseTarget(written: string | null): Target {
  if (written === null)
    throw new InputError('no destination: YAML takes # for a comment, so write "#channel" in quotes');
  const target = written
    .trim()
    .replace(/^(slack|webhook|teams|pagerduty|securityhub)(:\s*|$)/i, (kind) => kind.trim().toLowerCase());
  if (traitsOf(target)) return target;
  // The value is not quoted, as the likeliest mistake is to paste a secret here.
  throw new InputError(
    `a destination is ${TARGET_FORMS}. A URL, key or token belongs in the environment variable, not in the baseline`,
  );
}

const targets = oneOrMore(z.string().nullable().transform(parsedBy(parseTarget)));
const duration = text.transform(parsedBy(parseDuration));

const selector = {
  check: oneOrMore(word(ALERT_CHECKS)).optional(),
  drift: oneOrMore(word(DRIFT_ORIGINS)).optional().describe("Only drift of this origin. by-hand also takes both."),
  match: section({
    ...matchFields,
    unit: globs.optional().describe("The id or name of an organisational unit of AWS, with the units below it."),
  })
    .describe("Selects alerts. Every field must match; values may be lists and globs.")
    .refine(({ network }) => !network, "alerts cannot be selected by network: use a scope, an account or a tag")
    .optional(),
};

const route = section({
  severity: word(SEVERITIES).optional().describe("This severity and above. Left out, it is that of notify."),
  ...selector,
  to: targets.describe(`${TARGET_FORMS}.`),
});

const hold = section({ ...selector, for: duration.describe("Such as 30m, 12h or 7d.") });

export const notifyFields = {
  notify: section({
    severity: word(SEVERITIES).optional().describe("The lowest that is announced. Left out, it is medium."),
    to: targets
      .optional()
      .describe(
        "Where a finding goes that no route sends to Slack or Teams. PagerDuty and Security Hub get it in any case. Left out, it is slack.",
      ),
    routes: anyNumberOf(route).optional().describe("Every route that matches a finding applies."),
    hold: anyNumberOf(hold)
      .optional()
      .describe("How long a finding must last before it is announced. The first entry that matches applies."),
    remind: duration
      .refine((ms) => ms > 0, "a reminder needs some time to pass: leave it out for none")
      .optional()
      .describe("How often to repeat what stays open, such as 7d. Left out, it is never."),
  })
    .nullish()
    .describe("What is announced, when and to whom."),
};

function toSelector({ check, drift, match }: Written<typeof selector>): Selector {
  const { unit, ...resource } = match ?? {};
  return { checks: check, drift, match: match && resource, units: unit };
}

export function readNotify({ notify }: Written<typeof notifyFields>): BaselinePart {
  if (!notify) return {};
  const { severity = DEFAULT_NOTIFY.severity, to = DEFAULT_NOTIFY.to, routes = [], hold: holds = [], remind } = notify;
  return {
    notify: {
      severity,
      to,
      routes: routes.map((each) => ({ ...toSelector(each), severity: each.severity, to: each.to })),
      holds: holds.map((each) => ({ ...toSelector(each), ms: each.for })),
      remindMs: remind,
    },
  };
}
