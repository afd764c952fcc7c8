// Who is told of what, and how soon.
import type { NotifySettings, Selector, Target } from "../baseline/model/notify.ts";
import { DEFAULT_NOTIFY } from "../baseline/model/notify.ts";
import { atLeast } from "../model/severity.ts";
import { unique } from "../util/collections.ts";
import { type Concern, isMatch } from "./concern.ts";

export function isSlack(target: Target): boolean {
  return !/^(webhook|arn):/.test(target);
}

export function targetsOf({ to, routes }: NotifySettings = DEFAULT_NOTIFY): Target[] {
  return unique([...to, ...routes.flatMap((route) => route.to)]);
}

function selects({ checks, match }: Selector, concern: Concern): boolean {
  const { check, scope } = concern;
  if (checks && !checks.includes(check)) return false;
  // `matches` lets what lies in no account pass any account, which would send it to every team's channel.
  if (!/^(aws|azure):/.test(scope) && (match?.account ?? match?.region ?? match?.scope)) return false;
  return !match || isMatch(match, concern);
}

/** Every route that matches applies, so that paging someone never takes a finding out of the channel. */
export function targetsFor(concern: Concern, settings: NotifySettings): Target[] {
  // No threshold hides a scope that is not being read, as a finding of any severity could lie in it.
  const announced = concern.resource.kind === "scope" || atLeast(concern.severity, settings.severity);
  const routed = settings.routes
    .filter((route) => (route.severity ? atLeast(concern.severity, route.severity) : announced))
    .filter((route) => selects(route, concern))
    .flatMap(({ to }) => to);
  return unique([...routed, ...(announced && !routed.some(isSlack) ? settings.to : [])]);
}

export function holdMsFor(concern: Concern, { holds }: NotifySettings): number {
  return holds.find((hold) => selects(hold, concern))?.ms ?? 0;
}
