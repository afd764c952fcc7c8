// A security group's permission, as the API and the CLI give it, or as PowerShell's Get-EC2SecurityGroup does.
import * as z from "zod";
import { lazy } from "../../util/cache.ts";
import { isRecord } from "../../util/collections.ts";
import { notTypeName } from "../listings.ts";
import { list, text } from "./replies.ts";

export const NO_SOURCE = "this rule has no source or destination that is understood";

const digits = z.string().regex(/^-?\d+$/);
const port = z.union([z.number(), digits.transform(Number)]).nullish();
export const service = { IpProtocol: z.union([z.string(), z.number()]), FromPort: port, ToPort: port };

const range = z.object({ CidrIp: z.string(), Description: text });
const bareRange = z.string().transform((CidrIp): z.output<typeof range> => ({ CidrIp }));
const ipv6Range = z.object({ CidrIpv6: z.string(), Description: text });
const pair = z.object({ GroupId: z.string(), Description: text });
const apiPrefixList = z.object({ PrefixListId: z.string(), Description: text });
const prefixList = z.union([
  apiPrefixList,
  z
    .object({ Id: z.string(), Description: text })
    .transform(({ Id, Description }) => ({ PrefixListId: Id, Description })),
]);

const SOURCES = {
  IpRanges: notTypeName.pipe(list(z.union([range, bareRange]))).default([]),
  Ipv4Ranges: notTypeName.pipe(list(range)).default([]),
  Ipv6Ranges: list(ipv6Range),
  PrefixListIds: list(prefixList),
  UserIdGroupPairs: list(pair),
};

const anyForm = z
  .looseObject({ ...service, ...SOURCES })
  .superRefine((written, context) => {
    for (const [key, value] of Object.entries(written)) {
      if (!Array.isArray(value) || value.length === 0 || Object.hasOwn(SOURCES, key)) continue;
      // PowerShell repeats a list under its name in the singular.
      const plural = written[`${key}s`];
      if (Object.hasOwn(SOURCES, `${key}s`) && Array.isArray(plural) && plural.length >= value.length) continue;
      context.addIssue({ code: "custom", path: [key], message: "this is no known kind of source or destination" });
    }
  })
  .transform(({ IpProtocol, FromPort, ToPort, IpRanges, Ipv4Ranges, Ipv6Ranges, PrefixListIds, UserIdGroupPairs }) => {
    // Up to version 4, PowerShell also gives the blocks of `Ipv4Ranges` in `IpRanges`, without their descriptions.
    const described = new Set(Ipv4Ranges.map(({ CidrIp }) => CidrIp));
    const ranges = [...Ipv4Ranges, ...IpRanges.filter(({ CidrIp }) => !described.has(CidrIp))];
    return { IpProtocol, FromPort, ToPort, IpRanges: ranges, Ipv6Ranges, PrefixListIds, UserIdGroupPairs };
  })
  .refine(hasSource, NO_SOURCE);

/** The form that the API and the CLI give, which needs no conversion. */
export interface Permission {
  readonly IpProtocol: string | number;
  readonly FromPort?: number | null;
  readonly ToPort?: number | null;
  readonly IpRanges?: readonly z.output<typeof range>[];
  readonly Ipv6Ranges?: readonly z.output<typeof ipv6Range>[];
  readonly PrefixListIds?: readonly z.output<typeof apiPrefixList>[];
  readonly UserIdGroupPairs?: readonly z.output<typeof pair>[];
}

function hasSource({ IpRanges, Ipv6Ranges, PrefixListIds, UserIdGroupPairs }: Partial<Permission>): boolean {
  return Boolean(IpRanges?.length || Ipv6Ranges?.length || PrefixListIds?.length || UserIdGroupPairs?.length);
}

const anyList = lazy(() => z.compile(notTypeName.pipe(z.array(notTypeName.pipe(anyForm)))));

function isSourceList(list: unknown, key: string): boolean {
  if (!Array.isArray(list)) return false;
  for (const item of list)
    if (!isRecord(item) || typeof item[key] !== "string" || typeof (item.Description ?? "") !== "string") return false;
  return true;
}

function isApiField(key: string, value: unknown): boolean {
  switch (key) {
    case "IpProtocol":
      return typeof value === "string";
    case "FromPort":
    case "ToPort":
      return Number.isFinite(value);
    case "IpRanges":
      return isSourceList(value, "CidrIp");
    case "Ipv6Ranges":
      return isSourceList(value, "CidrIpv6");
    case "PrefixListIds":
      return isSourceList(value, "PrefixListId");
    default:
      return key === "UserIdGroupPairs" && isSourceList(value, "GroupId");
  }
}

/** What `anyForm` would pass unchanged. A schema copies what it checks, and an estate may have 100,000 permissions. */
function isInApiForm(value: unknown): value is Permission {
  if (!isRecord(value) || value.IpProtocol === undefined) return false;
  for (const key in value) if (!isApiField(key, value[key])) return false;
  return hasSource(value);
}

export const permissionList: z.ZodType<Permission[] | null | undefined> = z
  .unknown()
  .transform((value, context) => {
    if (Array.isArray(value) && value.every(isInApiForm)) return value;
    const { data, error } = anyList().safeParse(value, { reportInput: true });
    context.issues.push(...((error?.issues ?? []) as z.core.$ZodRawIssue[]));
    return data;
  })
  .nullish();
