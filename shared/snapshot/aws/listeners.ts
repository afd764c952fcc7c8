// The listeners, target groups and targets of Network and Application Load Balancers.
import * as z from "zod";
import type { Forward, Listener, Target, TargetGroup } from "../../model/balancer.ts";
import { cidrs } from "../../packets/address.ts";
import { TCP, UDP } from "../../packets/service.ts";
import { byId, groupBy, present, uniqueBy } from "../../util/collections.ts";
import { port } from "../listings.ts";
import { type AwsListings, list, text } from "./replies.ts";

const actions = list(
  z.object({
    TargetGroupArn: text,
    ForwardConfig: z
      .object({ TargetGroups: list(z.object({ TargetGroupArn: text, Weight: z.number().nullish() })) })
      .nullish(),
  }),
);

const listenerSchema = z.object({
  ListenerArn: text,
  LoadBalancerArn: z.string(),
  Port: port.nullish(),
  Protocol: text,
  DefaultActions: actions,
});

const ownerSchema = z.object({ LoadBalancerArn: z.string() });

const condition = z.object({ SourceIpConfig: z.object({ Values: list(z.string()) }).nullish() });
const ruleSchema = z.object({
  RuleArn: text,
  Priority: z.coerce.string().nullish(),
  IsDefault: z.boolean().nullish(),
  Actions: actions,
  Conditions: list(condition),
});
const rulesSchema = z.object({ ListenerArn: z.string(), Rules: list(ruleSchema) });

const groupSchema = z.object({
  TargetGroupArn: z.string(),
  TargetGroupName: text,
  Protocol: text,
  Port: port.nullish(),
  TargetType: text,
  IpAddressType: text,
  HealthCheckEnabled: z.boolean().nullish(),
  HealthCheckPort: z.coerce.string().nullish(),
  LoadBalancerArns: list(z.string()),
});

const attributesSchema = z.object({
  TargetGroupArn: z.string(),
  Attributes: list(z.object({ Key: z.string(), Value: z.coerce.string() })),
});

const memberSchema = z.object({
  Target: z.object({ Id: z.string(), Port: port.nullish() }),
  HealthCheckPort: z.coerce.string().nullish(),
  TargetHealth: z.object({ State: text }).nullish(),
});
const healthSchema = z.object({ TargetGroupArn: z.string(), TargetHealthDescriptions: list(memberSchema) });

type Group = z.output<typeof groupSchema>;

/** An unhealthy target stays in: when all are unhealthy, the balancer sends to all. */
function toTargets(member: z.output<typeof memberSchema>, group: Group): Target[] {
  const targetPort = member.Target.Port ?? group.Port;
  const state = member.TargetHealth?.State ?? "";
  if (!targetPort || state === "unused" || state === "draining") return [];
  const checkedPort = Number(member.HealthCheckPort) || Number(group.HealthCheckPort) || targetPort;
  const healthPort = group.HealthCheckEnabled === false ? undefined : checkedPort;
  return [{ id: member.Target.Id, port: targetPort, healthPort }];
}

function preservesClients({ Protocol, TargetType }: Group, attributes?: Map<string, string>): boolean | undefined {
  if (/^HTTP/i.test(Protocol ?? "")) return false;
  if (/UDP|QUIC/i.test(Protocol ?? "") || TargetType === "alb") return true;
  if (!attributes) return undefined;
  const written = attributes.get("preserve_client_ip.enabled");
  return written === undefined ? TargetType !== "ip" : written.toLowerCase() === "true";
}

function mayKeepToZone({ Protocol }: Group, attributes?: Map<string, string>): boolean {
  const written = attributes?.get("load_balancing.cross_zone.enabled");
  return written === "false" || (written === "use_load_balancer_configuration" && !/^HTTP/i.test(Protocol ?? ""));
}

/** Attributes and targets come in one reply for each group, so each group's may be missing on its own. */
function readGroups(listings: AwsListings): (TargetGroup & { balancers: string[] })[] {
  const attributes = new Map(
    listings.build("targetGroupAttributes", attributesSchema, (item) => [
      item.TargetGroupArn,
      new Map(item.Attributes.map(({ Key, Value }) => [Key, Value])),
    ]),
  );
  const members = new Map(
    listings.build("targetHealth", healthSchema, (item) => [item.TargetGroupArn, item.TargetHealthDescriptions]),
  );
  return listings.build("targetGroups", groupSchema, (group) => {
    const { TargetGroupArn: id } = group;
    return {
      id,
      name: group.TargetGroupName ?? id,
      family: group.IpAddressType === "ipv6" ? "ipv6" : "ipv4",
      preservesClients: preservesClients(group, attributes.get(id)),
      mayKeepToZone: mayKeepToZone(group, attributes.get(id)),
      targets: group.TargetType === "lambda" ? [] : members.get(id)?.flatMap((member) => toTargets(member, group)),
      balancers: group.LoadBalancerArns,
    };
  });
}

type Action = Pick<z.output<typeof actions>[number], "TargetGroupArn"> & {
  readonly ForwardConfig?: { TargetGroups?: { TargetGroupArn?: string | null; Weight?: number | null }[] } | null;
};

/** The target groups that these actions send traffic to. */
export function targetGroupIds(written: readonly Action[]): string[] {
  return written.flatMap(({ TargetGroupArn, ForwardConfig }) => {
    const weighted = ForwardConfig?.TargetGroups ?? [];
    if (weighted.length <= 1) return TargetGroupArn ?? weighted[0]?.TargetGroupArn ?? [];
    return weighted.flatMap((each) => (each.Weight === 0 ? [] : (each.TargetGroupArn ?? [])));
  });
}

function parseProtocols(written: string): number[] {
  if (/^TCP_/i.test(written)) return [TCP, UDP];
  return /^(UDP|QUIC)$/i.test(written) ? [UDP] : [TCP];
}

type RuleForward = Omit<Forward, "group"> & { readonly id: string };

function toRuleForwards({ Actions, Conditions, Priority, IsDefault }: z.output<typeof ruleSchema>): RuleForward[] {
  const blocks = Conditions.flatMap(({ SourceIpConfig }) => SourceIpConfig?.Values ?? []);
  const clients = blocks.length > 0 ? cidrs(blocks) : undefined;
  return targetGroupIds(Actions).map((id) => ({ id, clients, rule: (!IsDefault && Priority) || undefined }));
}

/** Each listener's rules. The default rule is listed last, so a list without it may lack others too. */
function readRules(listings: AwsListings): Map<string, { forwards: RuleForward[]; isWhole: boolean }[]> {
  const labelled = listings.build("listenerRules", rulesSchema, ({ ListenerArn, Rules }) => ({
    listener: ListenerArn,
    forwards: Rules.flatMap(toRuleForwards),
    isWhole: true,
  }));
  const single = listings.build("rules", ruleSchema.extend({ RuleArn: z.string() }), (rule) => ({
    listener: rule.RuleArn.replace(":listener-rule/", ":listener/").replace(/\/[^/]*$/, ""),
    forwards: toRuleForwards(rule),
    isWhole: rule.IsDefault === true,
  }));
  return groupBy([...labelled, ...single], ({ listener }) => listener);
}

/** Gives a balancer's listeners, or undefined where they were not read. */
export function readListeners(listings: AwsListings): (balancer: string, hasRules: boolean) => Listener[] | undefined {
  const allGroups = readGroups(listings);
  const groups = byId(allGroups);
  const groupsOf = groupBy(allGroups, ({ balancers }) => balancers[0]);
  const rules = readRules(listings);
  const listeners = uniqueBy(listings.read("listeners", listenerSchema), (each) => each.ListenerArn ?? each);
  const written = groupBy(listeners, (each) => each.LoadBalancerArn);
  const asked = new Set(listings.build("listenerOwners", ownerSchema, (each) => each.LoadBalancerArn));

  return (balancer, hasRules) => {
    const own = written.get(balancer);
    if (!own) return asked.has(balancer) ? [] : undefined;
    const byDefault = new Set(own.flatMap(({ DefaultActions }) => targetGroupIds(DefaultActions)));
    // Unread rules matter only if the balancer has a target group that no default action explains.
    const hasMore =
      !listings.isComplete("targetGroups") || groupsOf.get(balancer)?.some(({ id }) => !byDefault.has(id));
    return own.flatMap(({ ListenerArn, Port, Protocol, DefaultActions }) => {
      const byRules = rules.get(ListenerArn ?? "") ?? [];
      const defaults = targetGroupIds(DefaultActions).map((id): RuleForward => ({ id }));
      const wanted = [...defaults, ...byRules.flatMap(({ forwards }) => forwards)];
      const found = uniqueBy(wanted, ({ id, clients }) => clients ?? id).map(({ id, ...rest }): Forward | undefined => {
        const group = groups.get(id);
        return group && { group, ...rest };
      });
      const incomplete = found.includes(undefined) || (hasRules && !byRules.some(({ isWhole }) => isWhole) && hasMore);
      const forwards = present(found);
      if (!Port) return [];
      return parseProtocols(Protocol ?? "").map((protocol) => ({ protocol, port: Port, forwards, incomplete }));
    });
  };
}
