import * as z from "zod";
import { CHECK_IDS, REACHES, SEVERITIES } from "../../../model/report.ts";
import { DIRECTIONS } from "../../../model/rule.ts";
import { attachmentFields } from "./attachments.ts";
import { controllerFields } from "./controllers.ts";
import { code, exportedFields } from "./export-fields.ts";
import { anyNumberOf, icmpTypes, match, oneOrMore, ports, protocols, section, text, word } from "./fields.ts";
import { fixFields } from "./fix.ts";
import { flowFields } from "./flows.ts";
import { includeFields } from "./include.ts";
import { networkFields } from "./networks.ts";
import { notifyFields } from "./notify.ts";
import { partnerFields } from "./partners.ts";
import { peers, rule } from "./rule.ts";
import { scopeFields } from "./scopes.ts";
import { workloadFields } from "./workloads.ts";

export const firewall = section({
  match: match.optional(),
  code: code.optional(),
  ingress: anyNumberOf(rule).optional().describe("All the traffic that it may admit."),
  egress: anyNumberOf(rule).optional().describe("Compared only where it is declared."),
  description: text.optional(),
}).meta({ id: "firewall" });

const day = z
  .union([z.iso.date("expected a date such as 2030-06-01"), z.iso.datetime({ offset: true, local: true })])
  .transform((time) => time.slice(0, 10));

const exception = section({
  check: oneOrMore(word(CHECK_IDS)),
  match: match.optional(),
  direction: word(DIRECTIONS).optional(),
  from: peers.optional(),
  to: peers.optional(),
  protocol: protocols.optional(),
  ports: ports.optional(),
  icmpTypes: icmpTypes.optional(),
  reach: word(REACHES).optional().describe("It holds only while the traffic's reach is no worse than this."),
  reason: z.string().trim().min(1, "an exception needs its reason"),
  by: z.string().trim().min(1).optional().describe("Who accepted it. The history's evidence names them."),
  expires: day.optional().describe("The last day (UTC) on which it applies."),
}).meta({ id: "exception" });

// YAML 1.1 tools rewrite `off` as `false`.
const level = z.union([word([...SEVERITIES, "off"]), z.literal(false).transform(() => "off" as const)]);

const checkSettings = oneOrMore(
  z.union([
    section({ severity: level, match: match.optional() }),
    level.transform((severity) => ({ severity, match: undefined })),
  ]),
).meta({ id: "checkSettings" });

const exposure = section({
  ipv4Prefix: z
    .int()
    .min(1)
    .max(32)
    .optional()
    .describe("Public IPv4 sources are broad once they add up to a block of this length."),
  ipv6Prefix: z.int().min(3).max(128).optional(),
  broadTags: oneOrMore(text)
    .optional()
    .describe("Azure service tags that count as the Internet, besides AzureCloud, AppService and their kind."),
  sensitivePorts: anyNumberOf(section({ name: text, protocol: protocols.optional(), ports }))
    .optional()
    .describe("Further admin, database or cluster ports."),
});

const sections = {
  $schema: z.string().optional(),
  version: z.literal([1, "1"], "this driftwall reads baselines of version 1"),
  ...scopeFields,
  ...includeFields,
  addresses: z.record(z.string(), anyNumberOf(text)).nullish().describe("Named sets of sources."),
  firewalls: anyNumberOf(firewall).optional(),
  exceptions: anyNumberOf(exception).optional(),
  checks: z
    .partialRecord(z.enum(CHECK_IDS), checkSettings)
    .nullish()
    .describe("A severity or off for each check, for all resources or by match."),
  exposure: exposure.optional(),
  ...attachmentFields,
  ...networkFields,
  ...flowFields,
  ...partnerFields,
  ...controllerFields,
  ...notifyFields,
  ...fixFields,
  ...exportedFields,
  ...workloadFields,
};

export const SECTIONS: readonly string[] = Object.keys(sections);

export const baselineSchema = section(sections).meta({ title: "driftwall baseline" });

/** Firewalls are checked one by one as they are read, so that a large file is not held in memory twice. */
export const withoutFirewalls = section({
  ...sections,
  firewalls: z.union([z.array(z.unknown()), z.looseObject({}), z.null()]).optional(),
});

export type WrittenBaseline = z.output<typeof withoutFirewalls>;
export type WrittenFirewall = z.output<typeof firewall>;
export type WrittenException = z.output<typeof exception>;
