// Tells which live rules a controller looks after, and which it left behind.

import type { Baseline } from "../../baseline/model/baseline.ts";
import type { BalancerLink, Controller, RulePattern } from "../../baseline/model/controller.ts";
import type { Scope } from "../../model/estate.ts";
import { type Firewall, isGroup } from "../../model/firewall.ts";
import { globMatches, matches } from "../../model/match.ts";
import { DIRECTIONS, type Rule } from "../../model/rule.ts";
import { perObject } from "../../util/cache.ts";
import type { Subject } from "../subjects.ts";
import { BalancerFinder, type Served } from "./balancers.ts";
import { BUILT_IN_CONTROLLERS } from "./built-in.ts";

export interface Ownership {
  readonly controller: Controller;
  /** Undefined where the rule is tied to no balancer. */
  readonly served?: Served;
}

export interface Management {
  /** The rules that a controller would put back. */
  readonly managed: ReadonlyMap<Rule, Ownership>;
  /** Those that it made for a balancer that is gone. Nothing will remove them, or put them back. */
  readonly leftovers: ReadonlyMap<Rule, Ownership>;
  /** The controller that made the firewall, as long as nobody else has added to what it admits. */
  readonly owner?: Controller;
}

const UNMANAGED: Management = { managed: new Map(), leftovers: new Map() };

const finderIn = perObject((scope: Scope) => new BalancerFinder(scope));

function accepts(globs: readonly string[] | undefined, text: string | undefined): boolean {
  if (!globs || !text) return !globs;
  return globs.some((glob) => globMatches(glob, text.toLowerCase()));
}

/** Every live rule is tried on the controllers that look everywhere. How its texts begin rules out nearly all. */
function screenFor(controllers: readonly Controller[]): (rule: Rule) => boolean {
  const globs = controllers
    .filter(({ match }) => !match)
    .flatMap(({ rules = [{}] }) =>
      rules.flatMap(({ description, name, remote }) => description ?? name ?? remote ?? "*"),
    );
  const stems = globs.map((glob) => glob.replace(/^self$|[*?\\].*/s, "").replace(/\W/g, "\\$&"));
  const start = new RegExp(`^(?:${stems.join("|")})`, "i");
  return ({ description, name, remote }) =>
    start.test(remote[0]?.text ?? "") || (!!description && start.test(description)) || (!!name && start.test(name));
}

function fits(
  { description, name, direction, remote, services }: RulePattern,
  rule: Rule,
  firewall: Firewall,
): boolean {
  return (
    accepts(description, rule.description) &&
    accepts(name, rule.name) &&
    (!direction || direction === rule.direction) &&
    (!remote || rule.remote.every(({ id, text }) => accepts(remote, id === firewall.id ? "self" : text))) &&
    (!services ||
      rule.services.every((own) =>
        services.some(
          ({ protocol, ports }) => (protocol === "all" || protocol === own.protocol) && ports.covers(own.ports),
        ),
      ))
  );
}

function recognise(
  rule: Rule,
  controllers: readonly Controller[],
  firewall: Firewall,
): { controller: Controller; link?: BalancerLink } | undefined {
  for (const controller of controllers) {
    if (!controller.rules) return { controller, link: controller.balancer };
    const pattern = controller.rules.find((each) => fits(each, rule, firewall));
    if (pattern) return { controller, link: pattern.balancer };
  }
  return undefined;
}

function survey({ firewall, scope }: Subject, all: readonly Controller[], screen: (rule: Rule) => boolean): Management {
  if (!isGroup(firewall) || firewall.place) return UNMANAGED;
  const controllers = all.filter(({ match }) => !match || matches(match, firewall));
  const maker = controllers.find(({ match }) => match);
  if (!maker && !DIRECTIONS.some((direction) => firewall[direction].rules.some(screen))) return UNMANAGED;
  const [managed, leftovers] = [new Map<Rule, Ownership>(), new Map<Rule, Ownership>()];
  for (const direction of DIRECTIONS) {
    for (const rule of firewall[direction].rules) {
      const found = rule.builtin ? undefined : recognise(rule, controllers, firewall);
      if (!found) continue;
      const served =
        direction === "ingress" && found.link ? finderIn(scope).find(found.link, rule, firewall) : undefined;
      (served?.gone ? leftovers : managed).set(rule, { controller: found.controller, served });
    }
  }
  const isUntouched = firewall.ingress.rules.every((rule) => rule.builtin || managed.has(rule) || leftovers.has(rule));
  return { managed, leftovers, owner: isUntouched ? maker : undefined };
}

const surveyorFor = perObject((baseline: Baseline) => {
  const controllers = [...baseline.controllers, ...BUILT_IN_CONTROLLERS];
  const screen = screenFor(controllers);
  return perObject((subject: Subject) => survey(subject, controllers, screen));
});

export function managementOf(subject: Subject, baseline: Baseline): Management {
  return surveyorFor(baseline)(subject);
}
