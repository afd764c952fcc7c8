// Which destinations get an alert, and how soon.
import { DEFAULT_NOTIFY, type NotifySettings, type Selector, type Target } from "../baseline/model/notify.ts";
import { cloudOf } from "../model/cloud.ts";
import type { DriftOrigin } from "../model/report.ts";
import { atLeast } from "../model/severity.ts";
import { unique } from "../util/collections.ts";
import { type Alert, matchesAlert } from "./alert.ts";

export function isSlack(target: Target): boolean {
  return !/^(webhook|arn):/.test(target);
}

export function allTargets({ to, routes }: NotifySettings = DEFAULT_NOTIFY): Target[] {
  return unique([...to, ...routes.flatMap((route) => route.to)]);
}

/** `both` has a change by hand in it, so it goes where those go, and is not held as if an apply were all it needs. */
function hasOrigin({ drift }: Alert, wanted: readonly DriftOrigin[]): boolean {
  return wanted.some((origin) => origin === drift || (origin === "by-hand" && drift === "both"));
}

function selects({ checks, drift, match }: Selector, alert: Alert): boolean {
  const { check, scope } = alert;
  if (checks && !checks.includes(check)) return false;
  if (drift && !hasOrigin(alert, drift)) return false;
  // `matches` lets what lies in no account pass any account, which would send it to every team's channel.
  if (!cloudOf(scope) && (match?.account ?? match?.region ?? match?.scope)) return false;
  return !match || matchesAlert(match, alert);
}

/** Every route that matches applies, so that paging someone never takes a finding out of the channel. */
export function routeAlert(alert: Alert, settings: NotifySettings): Target[] {
  // No threshold hides a scope that is not being read, as a finding of any severity could lie in it.
  const announced = alert.resource.kind === "scope" || atLeast(alert.severity, settings.severity);
  const routed = settings.routes
    .filter((route) => (route.severity ? atLeast(alert.severity, route.severity) : announced))
    .filter((route) => selects(route, alert))
    .flatMap(({ to }) => to);
  return unique([...routed, ...(announced && !routed.some(isSlack) ? settings.to : [])]);
}

export function holdMsFor(alert: Alert, { holds }: NotifySettings): number {
  return holds.find((hold) => selects(hold, alert))?.ms ?? 0;
}
