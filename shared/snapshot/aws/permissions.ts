// A security group's permission, as the API and the CLI give it, or as PowerShell's Get-EC2SecurityGroup does.
import * as z from "zod";
import { notTypeName } from "../listings.ts";
import { list, text } from "./replies.ts";

export const NO_SOURCE = "this rule has no source or destination that is understood";

const digits = z.string().regex(/^-?\d+$/);
const port = z.union([z.number(), digits.transform(Number)]).nullish();
export const service = { IpProtocol: z.union([z.string(), z.number()]), FromPort: port, ToPort: port };

const range = z.object({ CidrIp: z.string(), Description: text });
const bareRange = z.string().transform((CidrIp): z.output<typeof range> => ({ CidrIp }));
const prefixList = z.union([
  z.object({ PrefixListId: z.string(), Description: text }),
  z
    .object({ Id: z.string(), Description: text })
    .transform(({ Id, Description }) => ({ PrefixListId: Id, Description })),
]);

const SOURCES = {
  IpRanges: notTypeName.pipe(list(z.union([range, bareRange]))).default([]),
  Ipv4Ranges: notTypeName.pipe(list(range)).default([]),
  Ipv6Ranges: list(z.object({ CidrIpv6: z.string(), Description: text })),
  PrefixListIds: list(prefixList),
  UserIdGroupPairs: list(z.object({ GroupId: z.string(), Description: text })),
};

const permission = z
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
  .refine((read) => Object.values(read).some((value) => Array.isArray(value) && value.length > 0), NO_SOURCE);

export type Permission = z.output<typeof permission>;

export const permissionList: z.ZodType<Permission[] | null | undefined> = notTypeName
  .pipe(z.array(notTypeName.pipe(permission)))
  .nullish();
