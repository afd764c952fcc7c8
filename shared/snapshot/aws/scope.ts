import { UNKNOWN } from "../../model/cloud.ts";
import { groupBy, isRecord } from "../../util/collections.ts";
import type { ReplyBatch } from "../listings.ts";
import type { AwsKind } from "./replies.ts";

// Participants of a shared VPC also see these kinds, so their owner id is the last resort for the account.
const SHARED: readonly AwsKind[] = [
  "transitGateways",
  "vpcs",
  "subnets",
  "routeTables",
  "acls",
  "internetGateways",
  "prefixLists",
];

const ARN = /^arn:[\w-]+:[\w-]+:([a-z\d-]+):(\d{12}|aws):/;
const ZONE = /^[a-z]{2,4}(?:-gov|-iso\w?)?-[a-z]+-\d+/;

interface ScopeHint {
  readonly kind: AwsKind;
  readonly account?: string;
  readonly region?: string;
}

function findHint(kind: AwsKind, item: unknown): ScopeHint {
  const fields = isRecord(item) ? item : {};
  const find = (key: RegExp, shape: RegExp): RegExpExecArray | undefined => {
    for (const name in fields) {
      const found = typeof fields[name] === "string" && key.test(name) && shape.exec(fields[name]);
      if (found) return found;
    }
    return undefined;
  };
  const arn = find(/arn$/i, ARN);
  const account = find(/^(Group|NetworkInterface)?OwnerId$/, /^\d{12}$/)?.[0] ?? arn?.[2];
  const region = arn?.[1] ?? find(/^(AvailabilityZone|NetworkBorderGroup)$/, ZONE)?.[0];
  return { kind, account: account === "aws" ? undefined : account, region };
}

function commonest(values: readonly (string | undefined)[]): string | undefined {
  const groups = groupBy(values.filter(Boolean), (value) => value);
  return [...groups.values()].sort((a, b) => b.length - a.length)[0]?.[0];
}

// Enough to outvote the odd foreign item, without reading every item twice.
const SAMPLE = 200;

/** Names the scope of replies that came with no manifest, from the ARNs, zones and owner ids in them. */
export function inferAwsScope(batches: readonly ReplyBatch<AwsKind>[]): string {
  const hints = batches.flatMap(({ kind, items }) => items.slice(0, SAMPLE).map(({ value }) => findHint(kind, value)));
  const pickAccount = (chosen: (kind: AwsKind) => boolean): string | undefined =>
    commonest(hints.filter(({ kind }) => chosen(kind)).map(({ account }) => account));
  // Only its owner sees an Elastic IP, while a VPC's owner also sees the participants' groups and interfaces.
  const account =
    pickAccount((kind) => kind === "addresses") ??
    pickAccount((kind) => !SHARED.includes(kind)) ??
    pickAccount(() => true);
  return `aws:${account ?? UNKNOWN}:${commonest(hints.map(({ region }) => region)) ?? UNKNOWN}`;
}
