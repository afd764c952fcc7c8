// Reads who changed what from a CloudTrail event, as EventBridge delivers it.
import * as z from "zod";
import type { ChangeEvent } from "../../shared/alerts/alert.ts";
import { isRecord, unique } from "../../shared/util/collections.ts";
import { InputError } from "../../shared/util/errors.ts";

const text = z.string().nullish();

const eventSchema = z.object({
  account: z.string().regex(/^\d{12}$/),
  region: z.string().regex(/^[a-z\d-]+$/),
  time: z.iso.datetime({ offset: true }),
  detail: z.object({
    eventName: z.string(),
    errorCode: text,
    userIdentity: z.object({ arn: text, invokedBy: text, accountId: text, principalId: text }).nullish(),
    requestParameters: z.unknown().optional(),
    responseElements: z.unknown().optional(),
  }),
});

const ID = /^((sg|pl|nat|eipalloc|rtb|acl|igw|eni|i)-[\da-f]+|arn:[\w-]+:elasticloadbalancing:.+)$/;
const NAME_KEY = /^(groupName|loadBalancerName)$/i;
/** The sources of a rule are named by the call, but not changed by it. */
const SOURCE_KEY = /^(ipPermissions|SecurityGroupRule|referencedGroup\w*|tagSpecification\w*|tagSet)$/i;
const RULE_CALL = /SecurityGroup(Ingress|Egress|Rule)/;
const MAX_IDS = 50;
const MAX_DEPTH = 10;

/** Older calls log camelCase and newer ones wrap PascalCase, so ids are known by their form and not by their place. */
function findIds(value: unknown, key: string, depth: number): string[] {
  if (typeof value === "string") return ID.test(value) || NAME_KEY.test(key) ? [value] : [];
  if (depth > MAX_DEPTH || SOURCE_KEY.test(key)) return [];
  if (Array.isArray(value)) return value.flatMap((item) => findIds(item, key, depth + 1));
  return isRecord(value) ? Object.entries(value).flatMap(([name, item]) => findIds(item, name, depth + 1)) : [];
}

/** Returns `undefined` for a failed call, which changed nothing. */
export function readCloudTrailEvent(event: unknown): ChangeEvent | undefined {
  const parsed = eventSchema.safeParse(event);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new InputError(`the event is not one of CloudTrail's (${issue?.path.join(".")}: ${issue?.message})`);
  }
  const { account, region, time, detail } = parsed.data;
  if (detail.errorCode) return undefined;
  const { arn, invokedBy, accountId, principalId } = detail.userIdentity ?? {};
  const ids = unique(findIds([detail.requestParameters, detail.responseElements], "", 0));
  return {
    scope: `aws:${account}:${region}`,
    time: new Date(time).toISOString(),
    actor: arn && invokedBy ? `${arn} through ${invokedBy}` : arn || invokedBy || accountId || principalId || "unknown",
    call: detail.eventName,
    resourceIds: ids.filter((id) => !(RULE_CALL.test(detail.eventName) && id.startsWith("pl-"))).slice(0, MAX_IDS),
  };
}
