// Finds the live rules that a controller manages, and those that it left behind.

import type { Baseline } from "../../baseline/model/baseline.ts";
import type { BalancerLink, Controller, RulePattern } from "../../baseline/model/controller.ts";
import type { Scope } from "../../model/estate.ts";
import { allRules, type Firewall, isGroup } from "../../model/firewall.ts";
import { globMatches, matches } from "../../model/match.ts";
import { DIRECTIONS, type Rule } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";
import { memoiseWeak } from "../../util/cache.ts";
import type { FirewallContext } from "../match-estate.ts";
import { BalancerFinder, type ServedBalancers } from "./balancer-finder.ts";
import { BUILT_IN_CONTROLLERS } from "./built-in.ts";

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
  /** The controller that made the firewall, as long as nobody else has added to what it admits. */
  readonly owner?: Controller;
}

const UNMANAGED: ManagedRules = { managed: new Map(), leftovers: new Map() };

const finderOf = memoiseWeak((scope: Scope) => new BalancerFinder(scope));

function matchesAny(globs: readonly string[] | undefined, text: string | undefined): boolean {
  if (!globs || !text) return !globs;
  return globs.some((glob) => globMatches(glob, text.toLowerCase()));
}

/** Controllers with no `match` are tried on every live rule, so a quick prefix test first rules out nearly all. */
function buildPrefilter(controllers: readonly Controller[]): (rule: Rule) => boolean {
  const patterns = controllers.filter(({ match }) => !match).flatMap(({ rules = [{}] }) => rules);
  const globs = patterns.flatMap(({ description, name, remote }) => description ?? name ?? remote ?? "*");
  const stems = globs.map((glob) => glob.replace(/^self$|[*?\\].*/s, "").replace(/\W/g, "\\$&"));
  const start = new RegExp(`^(?:${stems.join("|")})`, "i");
  return ({ description, name, remote }) =>
    start.test(remote[0]?.text ?? "") || (!!description && start.test(description)) || (!!name && start.test(name));
}

function matchesPattern(pattern: RulePattern, rule: Rule, firewall: Firewall): boolean {
  const { description, name, direction, remote, services } = pattern;
  const isCovered = (own: Service): boolean =>
    !services ||
    services.some(({ protocol, ports }) => ["all", own.protocol].includes(protocol) && ports.covers(own.ports));
  return (
    matchesAny(description, rule.description) &&
    matchesAny(name, rule.name) &&
    (!direction || direction === rule.direction) &&
    (!remote || rule.remote.every(({ id, text }) => matchesAny(remote, id === firewall.id ? "self" : text))) &&
    rule.services.every(isCovered)
  );
}

function findController(
  rule: Rule,
  controllers: readonly Controller[],
  firewall: Firewall,
): { controller: Controller; link?: BalancerLink } | undefined {
  for (const controller of controllers) {
    if (!controller.rules) return { controller, link: controller.balancer };
    const pattern = controller.rules.find((each) => matchesPattern(each, rule, firewall));
    if (pattern) return { controller, link: pattern.balancer };
  }
  return undefined;
}

function classifyRules(
  { firewall, scope }: FirewallContext,
  all: readonly Controller[],
  prefilter: (rule: Rule) => boolean,
): ManagedRules {
  if (!isGroup(firewall) || firewall.place) return UNMANAGED;
  const controllers = all.filter(({ match }) => !match || matches(match, firewall));
  const maker = controllers.find(({ match }) => match);
  if (!maker && !DIRECTIONS.some((direction) => firewall[direction].rules.some(prefilter))) return UNMANAGED;
  const [managed, leftovers] = [new Map<Rule, Ownership>(), new Map<Rule, Ownership>()];
  for (const rule of allRules(firewall)) {
    const found = rule.builtin ? undefined : findController(rule, controllers, firewall);
    if (!found) continue;
    const link = rule.direction === "ingress" ? found.link : undefined;
    const served = link && finderOf(scope).find(link, rule, firewall);
    (served?.gone ? leftovers : managed).set(rule, { controller: found.controller, served });
  }
  const isUntouched = firewall.ingress.rules.every((rule) => rule.builtin || managed.has(rule) || leftovers.has(rule));
  return { managed, leftovers, owner: isUntouched ? maker : undefined };
}

const classifierOf = memoiseWeak((baseline: Baseline) => {
  const controllers = [...baseline.controllers, ...BUILT_IN_CONTROLLERS];
  const prefilter = buildPrefilter(controllers);
  return memoiseWeak((fw: FirewallContext) => classifyRules(fw, controllers, prefilter));
});

export function findManagedRules(fw: FirewallContext, baseline: Baseline): ManagedRules {
  return classifierOf(baseline)(fw);
}
