// Finds the live rules that a controller manages, and those that it left behind.

import type { Baseline } from "../../baseline/model/baseline.ts";
import type { BalancerLink, Controller } from "../../baseline/model/controller.ts";
import type { Scope } from "../../model/estate.ts";
import { allRules, isGroup } from "../../model/firewall.ts";
import { matches } from "../../model/match.ts";
import { DIRECTIONS, type Rule } from "../../model/rule.ts";
import { memoiseWeak } from "../../util/cache.ts";
import type { FirewallContext } from "../match-estate.ts";
import { BalancerFinder, type ServedBalancers } from "./balancer-finder.ts";
import { BUILT_IN_CONTROLLERS } from "./built-in.ts";
import { type EvidenceStatus, type FirewallInScope, weighEvidence } from "./evidence.ts";
import { matchesPattern } from "./patterns.ts";

export interface Ownership {
  readonly controller: Controller;
  /** Undefined where the rule is tied to no balancer. */
  readonly served?: ServedBalancers;
}

export interface ManagedRules {
  /** The rules that a controller would put back. */
  readonly managed: ReadonlyMap<Rule, Ownership>;
  /** The rules that a controller made for a balancer that is gone. Nothing will remove or restore them. */
  readonly leftovers: ReadonlyMap<Rule, Ownership>;
  /** The rules that have a service's name and shape, where the evidence was not read. They count as anyone's. */
  readonly unconfirmed: ReadonlyMap<Rule, Controller>;
  /** The same, where the rule guards no interface, as while a directory is being made. They too count as anyone's. */
  readonly pending: ReadonlyMap<Rule, Controller>;
  /** The controller that made the firewall, as long as nobody else has added to what it admits. */
  readonly owner?: Controller;
}

const UNMANAGED: ManagedRules = {
  managed: new Map(),
  leftovers: new Map(),
  unconfirmed: new Map(),
  pending: new Map(),
};

const finderOf = memoiseWeak((scope: Scope) => new BalancerFinder(scope));

/** Controllers with no `match` are tried on every live rule, so a quick prefix test first rules out nearly all. */
function buildPrefilter(controllers: readonly Controller[]): (rule: Rule) => boolean {
  const patterns = controllers.filter(({ match }) => !match).flatMap(({ rules = [{}] }) => rules);
  const globs = patterns.flatMap(({ description, name, remote }) => description ?? name ?? remote ?? "*");
  const stems = globs.map((glob) => glob.replace(/^self$|[*?\\].*/s, "").replace(/\W/g, "\\$&"));
  const start = new RegExp(`^(?:${stems.join("|")})`, "i");
  return ({ description, name, remote }) =>
    start.test(remote[0]?.text ?? "") || (!!description && start.test(description)) || (!!name && start.test(name));
}

interface Found {
  readonly controller: Controller;
  readonly link?: BalancerLink;
  readonly status: EvidenceStatus;
}

function findController(rule: Rule, controllers: readonly Controller[], site: FirewallInScope): Found | undefined {
  for (const controller of controllers) {
    if (!controller.rules) return { controller, link: controller.balancer, status: "shown" };
    const pattern = controller.rules.find((each) => matchesPattern(each, rule, controller, site));
    const status = pattern ? weighEvidence(controller, site, rule) : "absent";
    if (status !== "absent") return { controller, link: pattern?.balancer, status };
  }
  return undefined;
}

function classifyRules(
  site: FirewallInScope,
  all: readonly Controller[],
  prefilter: (rule: Rule) => boolean,
): ManagedRules {
  const { firewall, scope } = site;
  if (!isGroup(firewall) || firewall.place) return UNMANAGED;
  const controllers = all.filter(
    (each) => !each.match || (matches(each.match, firewall) && weighEvidence(each, site) !== "absent"),
  );
  const isMatched = controllers.some(({ match }) => match);
  if (!isMatched && !DIRECTIONS.some((direction) => firewall[direction].rules.some(prefilter))) return UNMANAGED;
  const [managed, leftovers] = [new Map<Rule, Ownership>(), new Map<Rule, Ownership>()];
  const [unconfirmed, pending] = [new Map<Rule, Controller>(), new Map<Rule, Controller>()];
  for (const rule of allRules(firewall)) {
    const found = rule.builtin ? undefined : findController(rule, controllers, site);
    if (found?.status === "unread") unconfirmed.set(rule, found.controller);
    if (found?.status === "pending") pending.set(rule, found.controller);
    if (found?.status !== "shown") continue;
    const link = rule.direction === "ingress" ? found.link : undefined;
    const served = link && finderOf(scope).find(link, rule, firewall);
    (served?.gone ? leftovers : managed).set(rule, { controller: found.controller, served });
  }
  const isUntouched = firewall.ingress.rules.every((rule) => rule.builtin || managed.has(rule) || leftovers.has(rule));
  const isMaker = (each: Controller): boolean =>
    each.evidence ? weighEvidence(each, site) === "shown" : each.match !== undefined;
  return { managed, leftovers, unconfirmed, pending, owner: isUntouched ? controllers.find(isMaker) : undefined };
}

const classifierOf = memoiseWeak((baseline: Baseline) => {
  const controllers = [...baseline.controllers, ...BUILT_IN_CONTROLLERS];
  const prefilter = buildPrefilter(controllers);
  return memoiseWeak(({ firewall, scope }: FirewallContext) =>
    classifyRules({ firewall, scope, baseline }, controllers, prefilter),
  );
});

export function findManagedRules(fw: FirewallContext, baseline: Baseline): ManagedRules {
  return classifierOf(baseline)(fw);
}

/** A balancer counts as gone only where balancers were listed, so elsewhere no rule needs to be looked at. */
export function hasLeftovers(fw: FirewallContext, baseline: Baseline): boolean {
  const { listed } = fw.scope;
  return (
    (listed.has("balancers") || listed.has("classicBalancers")) && findManagedRules(fw, baseline).leftovers.size > 0
  );
}

/** The Allow rules that a cloud service wrote because it needs them, each with the service's name. */
export function findServiceOwnedRules(fw: FirewallContext, baseline: Baseline): Map<Rule, string> {
  const own = [...findManagedRules(fw, baseline).managed].filter(
    ([, { controller }]) => controller.evidence && !controller.justInTime,
  );
  return new Map(own.map(([rule, { controller }]) => [rule, controller.name]));
}

/** The grants and the standing Deny rules of just-in-time access. */
export function findJitRules(fw: FirewallContext, baseline: Baseline): Rule[] {
  if (fw.firewall.kind !== "network-security-group") return [];
  return [...findManagedRules(fw, baseline).managed].flatMap(([rule, { controller }]) =>
    controller.justInTime ? rule : [],
  );
}
