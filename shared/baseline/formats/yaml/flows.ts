// The `flows` and `profiles` sections.

import * as z from "zod";
import type { KeyPath } from "../../../input/document.ts";
import { SEVERITIES } from "../../../model/report.ts";
import { flattenPeers, type RulePeer } from "../../../model/rule.ts";
import { at, InputError, type Place } from "../../../util/errors.ts";
import { listOf } from "../../../util/words.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import type { Flow, FlowIntent } from "../../model/flow.ts";
import { BUILT_IN_NAMES, type Profile, type ProfileSetting } from "../../model/profile.ts";
import {
  anyNumberOf,
  globs,
  icmpTypes,
  match,
  oneOrMore,
  ports,
  protocols,
  section,
  text,
  type Written,
  word,
} from "./fields.ts";
import type { SectionContext } from "./read.ts";
import { readSensitivePort, readServices } from "./services.ts";

const intentFields = {
  require: z.boolean().optional().describe("Every source must reach every destination."),
  forbid: z.boolean().optional().describe("No source may reach any destination."),
  protocol: protocols,
  ports: ports.optional(),
  icmpTypes: icmpTypes.optional(),
  name: text.optional(),
  description: text.optional(),
};

const peers = oneOrMore(text).describe(
  "Addresses, CIDR blocks, names from `addresses`, *, Azure service tags, and group:, asg:, list:, nat: or ip: references.",
);

const flow = section({ ...intentFields, from: peers, to: peers }).meta({ id: "flow" });

const roleNames = oneOrMore(text).describe("Roles of this profile.");

const role = section({
  groups: oneOrMore(match).optional().describe("The members of these security groups."),
  asgs: globs.optional().describe("The members of the application security groups with these names."),
  interfaces: oneOrMore(match).optional().describe("These network interfaces, whatever their groups."),
});

const roleFlow = section({
  ...intentFields,
  from: roleNames,
  to: roleNames,
  ifRule: globs.optional().describe("It applies only to a cluster that has a rule of this name."),
  openedBy: section({ name: text, severity: word(SEVERITIES) })
    .optional()
    .describe("A known mode that opens a forbidden flow with one all-protocol rule from role to role."),
});

const profile = section({
  clusterTags: oneOrMore(text)
    .optional()
    .describe("Tags whose value names a resource's cluster. For a key that ends in *, the rest of the key names it."),
  roles: z.record(z.string(), role).optional(),
  flows: anyNumberOf(roleFlow).optional(),
  sensitivePorts: anyNumberOf(section({ roles: roleNames, name: text, protocol: protocols.optional(), ports }))
    .optional()
    .describe("Ports that count as cluster ports on these roles."),
  natRules: globs.optional().describe("The names of the rules that are meant for the cluster's NAT gateway."),
}).meta({ id: "profile" });

// YAML 1.1 tools rewrite `on` and `off` as booleans.
const onOrOff = z.union([word(["on", "off"]), z.boolean().transform((on) => (on ? "on" : "off"))]);

export const flowFields = {
  flows: anyNumberOf(flow).optional().describe("Traffic that must get through, and traffic that must not."),
  profiles: z
    .record(z.string(), z.union([profile, onOrOff]))
    .nullish()
    .describe(`Your own profiles by name, or off for a built-in one: ${BUILT_IN_NAMES.join(", ")}.`),
};

function toIntent(written: Written<typeof intentFields>, place: Place): FlowIntent {
  if (Boolean(written.require) === Boolean(written.forbid))
    throw new InputError("a flow needs either `require: true` or `forbid: true`", place);
  const services = at(place, () => readServices(written));
  return { kind: written.require ? "require" : "forbid", services, name: written.name };
}

function toFlow(written: z.output<typeof flow>, path: KeyPath, { document, readPeers, source }: SectionContext): Flow {
  const place = document.placeOf(path);
  const readPeerList = (key: "from" | "to"): RulePeer[] => {
    const read = readPeers(written[key], [...path, key]);
    const self = flattenPeers(read).find(({ reference }) => reference?.kind === "self");
    if (self) throw new InputError('"self" means nothing in a flow: name the group', self.place);
    return read;
  };
  return { ...toIntent(written, place), from: readPeerList("from"), to: readPeerList("to"), source, place };
}

function toProfile(written: z.output<typeof profile>, path: KeyPath, { document }: SectionContext): Profile {
  const { clusterTags, roles = {}, flows = [], sensitivePorts = [], natRules = [] } = written;
  for (const [name, { groups, asgs, interfaces }] of Object.entries(roles)) {
    const place = document.placeOf([...path, "roles", name]);
    if (!(groups ?? asgs ?? interfaces))
      throw new InputError(`the role "${name}" needs \`groups\`, \`asgs\` or \`interfaces\``, place);
  }
  const checkRoles = (names: readonly string[], ...rest: KeyPath): readonly string[] => {
    const unknownRole = names.find((name) => !Object.hasOwn(roles, name));
    if (unknownRole === undefined) return names;
    throw new InputError(`"${unknownRole}" is not a role of this profile`, document.placeOf([...path, ...rest]));
  };
  return {
    clusterTags,
    roles,
    natRules,
    flows: flows.map((each, index) => {
      const place = document.placeOf([...path, "flows", index]);
      const [from, to] = [checkRoles(each.from, "flows", index, "from"), checkRoles(each.to, "flows", index, "to")];
      return { ...toIntent(each, place), from, to, ifRule: each.ifRule, openedBy: each.openedBy, place };
    }),
    sensitivePorts: sensitivePorts.flatMap((each, index) => {
      const on = checkRoles(each.roles, "sensitivePorts", index, "roles");
      return readSensitivePort(each).map((service) => ({ ...service, roles: on }));
    }),
  };
}

export function readFlows(written: Written<typeof flowFields>, context: SectionContext): BaselinePart {
  const profiles = Object.entries(written.profiles ?? {}).map(([key, value]): ProfileSetting => {
    const [name, path] = [key.toLowerCase(), ["profiles", key]];
    if (typeof value === "object") return { name, profile: toProfile(value, path, context) };
    if (BUILT_IN_NAMES.some((each) => each === name)) return { name, profile: value };
    const reason = `"${key}" is not a built-in profile: those are ${listOf(BUILT_IN_NAMES)}`;
    throw new InputError(reason, context.document.placeOf(path));
  });
  return { flows: written.flows?.map((each, index) => toFlow(each, ["flows", index], context)), profiles };
}
