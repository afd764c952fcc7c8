// The fields that `baseline export` writes to preserve what code declares. A hand-written baseline needs none.
import * as z from "zod";
import { parsedBy, scalarText } from "../../../input/document.ts";
import { FIREWALL_KINDS } from "../../../model/firewall.ts";
import { NEEDS, type RootCause } from "../../../model/root-cause.ts";
import { REFERENCE_KINDS, type Unresolved } from "../../../model/rule.ts";
import { cidr } from "../../../packets/address.ts";
import { ANYONE, GROUPS } from "../../../packets/named-peers.ts";
import { Ranges } from "../../../packets/ranges.ts";
import type { Place } from "../../../util/errors.ts";
import { MANAGING_SERVICES } from "../../model/controller.ts";
import { anyNumberOf, match, section, text, word } from "./fields.ts";
import { scopeGlobs } from "./include.ts";

export const place: z.ZodType<Place> = text
  .transform((written): Place => {
    const [, file = written, line] = /^(.*):(\d+)$/s.exec(written) ?? [];
    return { file, line: line === undefined ? undefined : Number(line) };
  })
  .describe("Where code declares it, as FILE:LINE.");

const calls = z.array(place).optional().describe("The module calls that lead to it, outermost first.");

function parseEndpoints(written: string): Ranges {
  if (written === "*") return ANYONE;
  return written === "group:*" ? GROUPS : cidr(written);
}

export const endpoints: z.ZodType<Ranges> = anyNumberOf(text.transform(parsedBy(parseEndpoints))).transform((all) =>
  Ranges.union(all),
);

const needs = word(NEEDS).optional().describe("What would give it a value.");

const cause = section({
  reason: text,
  about: text.optional().describe("The value that `reason` starts with."),
  at: place.optional(),
  needs,
  variable: text.optional().describe("The name to give to --var."),
  key: text.optional().describe("Equal for causes that are one finding."),
})
  .meta({ id: "cause", description: "The first thing that is not known." })
  .transform(({ at, ...rest }): RootCause => ({ ...rest, place: at }))
  .optional();

const conditional = z.boolean().optional().describe("Only whether it exists is unknown.");

interface WrittenUnresolved extends Omit<Unresolved, "reason">, Pick<RootCause, "about" | "needs"> {
  readonly unresolved?: string;
}

/** The first release wrote `about` and `needs`, and no `cause`. */
export function readUnresolved(written: WrittenUnresolved): Unresolved | undefined {
  const { unresolved: reason, about, needs, conditional, unknownService, prefixLength, needsScan } = written;
  if (reason === undefined) return undefined;
  const cause = written.cause ?? ((about ?? needs) ? { reason, about, needs } : undefined);
  return { reason, cause, conditional, unknownService, prefixLength, needsScan };
}

const reference = section({
  text: text.optional().describe("What reports call it. Left out, its key."),
  kind: word(REFERENCE_KINDS).optional().describe("What to look for in the live cloud."),
  match: anyNumberOf(match).optional().describe("Tried in order."),
  union: z.boolean().optional().describe("Several hits add up."),
  within: anyNumberOf(match).optional().describe("This deployment declares it, in a scope that fits each of these."),
  firewall: text.optional().describe("The code id of a firewall in this document."),
  publicIp: anyNumberOf(match).optional().describe("The one address of a NAT gateway that is meant."),
  family: word(["ipv4", "ipv6"]).optional(),
  unapplied: z.boolean().optional().describe("State lacks it, so with no value it explains no live traffic."),
  entries: anyNumberOf(text).optional().describe("What a declared prefix list holds."),
  addresses: endpoints.optional().describe("Its value, or its last known one."),
  possibly: endpoints.optional().describe("What it might stand for: CIDR blocks, group:* or *."),
  unresolved: text.optional().describe("Why it has no value."),
  about: text.optional().describe("The value that `unresolved` is a whole clause about."),
  needs,
  cause,
  conditional,
  prefixLength: z.int().optional().describe("The length of its prefix, where that is known."),
  needsScan: z.boolean().optional().describe("lint does not report it."),
}).meta({ id: "reference" });

export const code = section({
  id: text.describe("Its address or logical id."),
  name: text,
  kind: word([...FIREWALL_KINDS, "firewall"]),
  at: place,
  calls,
  tags: z.record(z.string(), scalarText).optional(),
  otherwise: anyNumberOf(match).optional().describe("Tried in order, if `match` finds nothing."),
  within: anyNumberOf(match).optional().describe("Its scope must fit each of these."),
  single: z.boolean().optional().describe("Several hits in one scope are an ambiguity."),
  isDefault: z.boolean().optional().describe("It is the default network ACL of the VPC that is matched."),
  partial: z.boolean().optional().describe("Other rules of the firewall are not drift."),
  recorded: z.boolean().optional().describe("It comes from state, and gives way to code for the same firewall."),
  settled: z.boolean().optional().describe("Its state was read, so what is still unknown explains no live traffic."),
  optional: z.boolean().optional().describe("Not finding it is no finding: the service may have no allowlist."),
  handedTo: word(MANAGING_SERVICES)
    .optional()
    .describe("The code hands it to this service, whose rules are not drift."),
  unnamed: text.optional().describe("Why its name cannot be known."),
  cause,
  conditional,
}).meta({ id: "code", description: "The resource that this entry stands for." });

export const exportedRuleFields = {
  cause,
  conditional,
  unknownService: z.boolean().optional().describe("Its protocol or ports are what is unknown."),
  priority: z.int().optional().describe("Lower ones are tried first."),
  byDefault: z.boolean().optional().describe("A new resource gets it where the code says nothing, so lint assumes it."),
  trackedById: z.boolean().optional().describe("Terraform knows it by its id, so only an apply may put it back."),
  optional: z.boolean().optional().describe("It may or may not be there, and neither is drift."),
  unresolved: text.optional().describe("Why its ports, or whether it exists, cannot be known."),
  needs,
  at: place.optional(),
  calls,
};

export const exportedFields = {
  deployment: section({ name: text.optional(), scopes: scopeGlobs.optional() })
    .optional()
    .describe("Names this document and binds it to scopes, as an `include` entry would."),
  references: z.record(z.string(), reference).optional().describe("What sources in this document stand for."),
  unread: anyNumberOf(
    section({
      id: text,
      reason: text,
      remedy: text.optional(),
      at: place,
      cause,
      harmless: z.boolean().optional(),
      skipped: z.boolean().optional(),
      open: anyNumberOf(
        section({
          argument: text,
          ports: z
            .string()
            .regex(/^[1-9]\d{0,3}$|^[1-5]\d{4}$/)
            .optional(),
          at: place.optional(),
        }).transform(({ at, ...rest }) => ({ ...rest, place: at })),
      )
        .optional()
        .describe("The arguments that give it the whole Internet as a source."),
    }),
  )
    .optional()
    .describe("Code that could not be read, such as a module that was not downloaded."),
};

export type WrittenReference = z.output<typeof reference>;
