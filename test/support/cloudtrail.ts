export const ACTOR = "arn:aws:sts::123456789012:assumed-role/deployer/pipeline";

/** An API call as EventBridge delivers it. */
export function aCall(eventName: string, detail = {}, envelope = {}) {
  return {
    version: "0",
    "detail-type": "AWS API Call via CloudTrail",
    source: "aws.ec2",
    account: "123456789012",
    region: "us-east-1",
    time: "2030-03-01T12:00:00Z",
    detail: { eventName, userIdentity: { type: "AssumedRole", arn: ACTOR }, responseElements: null, ...detail },
    ...envelope,
  };
}

/** EventBridge's matching, as far as our patterns use it. */
export function fits(pattern, value): boolean {
  if (Array.isArray(value)) return value.some((item) => fits(pattern, item));
  if (!Array.isArray(pattern)) {
    return Object.entries(pattern).every(([key, inner]) =>
      key === "$or" ? inner.some((each) => fits(each, value)) : fits(inner, value?.[key]),
    );
  }
  return pattern.some((each) => {
    if (typeof each === "string") return each === value;
    return "exists" in each ? each.exists === (value !== undefined) : String(value).startsWith(each.prefix);
  });
}
