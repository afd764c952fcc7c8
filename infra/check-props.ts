// Refuses at synth what would otherwise fail in CloudFormation, or at the first scan.

import { Duration, Token } from "aws-cdk-lib";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import * as z from "zod";
import { MAX_HISTORY_DAYS } from "../shared/history/retention.ts";
import { parseAccount, parseExternalId, parseRole, parseUnit } from "../shared/model/scope-selection.ts";
import { SERVICE_KINDS } from "../shared/model/service-lists/all.ts";
import { InputError } from "../shared/util/errors.ts";
import type { DriftwallProps } from "./props.ts";

const SECRET = /^(xox[a-z]|gh[pousr]_|github_pat_|https?:)|hooks\.slack\.com/;
const GUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const POLICY_NAME = /^([\w+=,.@-]+\/)*[\w+=,.@-]{1,128}$/;
const LOG_DAYS = Object.values(RetentionDays).filter((days) => typeof days === "number");

type Form = Pick<RegExp, "test">;

/** The values that a parser accepts and leaves as they are. The construct uses a prop untidied. */
function formOf(parse: (text: string) => string): Form {
  return {
    test(value) {
      try {
        return parse(value) === value;
      } catch {
        return false;
      }
    },
  };
}

/** A CDK token always passes, as its value is known only at deployment. */
function matching(form: Form, expected: string): z.ZodType<string> {
  return z
    .string({ error: `must be text: ${expected}` })
    .refine((value) => Token.isUnresolved(value) || form.test(value), {
      error: ({ input }) => `${SECRET.test(String(input)) ? "its value" : `"${String(input)}"`} is not ${expected}`,
    });
}

function nonEmpty(item: z.ZodType<string>): z.ZodType<string[]> {
  return z.array(item, { error: "must be a list" }).min(1, "is empty: name some, or leave it out");
}

function intBetween(least: number, most: number): z.ZodType<number> {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.int({ error }).min(least, error).max(most, error);
}

function isInterval(value: unknown): boolean {
  if (!(value instanceof Duration) || value.isUnresolved()) return false;
  const minutes = value.toMinutes({ integral: false });
  return Number.isInteger(minutes) && minutes >= 5 && minutes <= 24 * 60;
}

const path = matching(/\S/, "a path");
const url = matching(/^https?:\/\/[^\s@]+$/, "a URL");
const regions = nonEmpty(matching(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, "a region such as eu-west-1"));
const units = nonEmpty(matching(formOf(parseUnit), "the id of a root or a unit"));
const notSecret = (form: RegExp, expected: string): z.ZodType<string> =>
  matching(new RegExp(`^(?!.*(?:${SECRET.source}))${form.source}$`), expected);

const propsSchema = z
  .strictObject({
    baseline: z.union([path, nonEmpty(path)], { error: "must be a path, or a list of some" }),
    allowPath: z.array(path),
    github: z.strictObject({
      repository: matching(/^[\w-]+\/[\w.-]+$/, "OWNER/NAME"),
      paths: nonEmpty(matching(/^(?!\/|\.\.(\/|$))\S/, "a path from the repository's root")),
      ref: matching(/^\S+$/, "a branch, tag or commit").optional(),
      apiUrl: url.optional(),
    }),
    secretName: notSecret(/[\w/+=.@-]{1,512}/, "the name of a secret in Secrets Manager (not its ARN or its value)"),
    slackChannel: notSecret(/\S+/, "a channel's name or id, such as #firewalls or C0123456789"),
    regions,
    eventRegions: regions,
    securityHub: z.union([z.boolean(), regions], { error: "must be true, false or a list of regions" }),
    accounts: nonEmpty(matching(formOf(parseAccount), "an account id, which has 12 digits")),
    organization: z.strictObject({
      id: matching(/^o-[\da-z]{10,32}$/, "an organisation's id, such as o-a1b2c3d4e5"),
      units,
      excludeUnits: units.optional(),
      delegatedAdministrator: z.boolean().optional(),
    }),
    exclude: z.array(matching(/^(\d{12}|(aws:|azure:|\*)\S*)$/, "an account id, or a glob such as aws:*:ap-east-1")),
    // A token cannot stand here, as the kinds decide what the template holds.
    excludeKinds: z.array(z.enum(SERVICE_KINDS, { error: `must be one of ${SERVICE_KINDS.join(", ")}` }), {
      error: "must be a list",
    }),
    memberRole: z
      .strictObject({
        name: matching(formOf(parseRole), "a role's name (not its ARN)").optional(),
        existing: z.boolean().optional(),
        externalId: matching(formOf(parseExternalId), "an external id").optional(),
        permissionsBoundaryName: matching(POLICY_NAME, "a policy's name (not its ARN)").optional(),
      })
      .refine(({ name, existing }) => existing || !name?.includes("/"), "only an existing role's name may have a path"),
    stackSet: z.union(
      [
        z.literal(false),
        z.strictObject({
          administrationRoleArn: matching(/^arn:[\w-]+:iam::\d{12}:role\/\S+$/, "a role's ARN"),
          executionRoleName: matching(POLICY_NAME, "a role's name"),
        }),
      ],
      { error: "must be false, or an administrationRoleArn with an executionRoleName" },
    ),
    azure: z.strictObject({
      tenantId: matching(GUID, "a GUID"),
      clientId: matching(GUID, "a GUID"),
      subscriptions: nonEmpty(matching(GUID, "a subscription's id")).optional(),
    }),
    interval: z.custom(isInterval, "must be a Duration of whole minutes, from 5 minutes to 1 day"),
    concurrency: intBetween(2, 1000),
    memorySize: intBetween(512, 10_240),
    encryptionKey: z.looseObject({}),
    permissionsBoundary: z.looseObject({}),
    vpc: z.looseObject({}, { error: "must be a VPC, such as Vpc.fromLookup gives (not its id)" }),
    vpcSubnets: z.looseObject(
      { subnets: z.array(z.unknown()).min(1, "is empty: name some, or leave it out").optional() },
      { error: "must be a selection, such as { subnets }" },
    ),
    securityGroups: z
      .array(z.looseObject({}, { error: "must be a security group (not its id)" }), { error: "must be a list" })
      .min(1, "is empty: name some, or leave it out")
      .max(5, "Lambda takes at most 5"),
    logRetention: z.literal(LOG_DAYS, { error: `must be days that CloudWatch Logs offers: ${LOG_DAYS.join(", ")}` }),
    historyDays: intBetween(1, MAX_HISTORY_DAYS),
    alarmEmail: matching(/^[^\s@]+@[^\s@]+$/, "an email address"),
    reportUrl: url,
  })
  .partial()
  .refine(({ baseline, github }) => !(baseline && github), "give baseline or github, not both")
  .refine(
    ({ vpc, vpcSubnets, securityGroups }) => vpc || !(vpcSubnets || securityGroups),
    "vpcSubnets and securityGroups need vpc",
  );

export const PROP_NAMES: readonly string[] = Object.keys(propsSchema.shape);

export function checkProps(props: DriftwallProps): void {
  const [issue] = propsSchema.safeParse(props).error?.issues ?? [];
  if (!issue) return;
  const where = z.core.toDotPath(issue.path);
  throw new InputError(where ? `${where}: ${issue.message}` : issue.message);
}
