// Which destinations get an alert, and how soon.

import { DEFAULT_NOTIFY, type NotifySettings, type Selector, type Target } from "../baseline/model/notify.ts";
import { keepsFindings, traitsOf } from "../baseline/model/targets.ts";
import { cloudOf, parseScope } from "../model/cloud.ts";
import { accepts } from "../model/match.ts";
import type { DriftOrigin } from "../model/report.ts";
import { atLeast } from "../model/severity.ts";
import { unique } from "../util/collections.ts";
import { type Alert, matchesAlert } from "./alert.ts";

function isChannel(target: Target): boolean {
  return traitsOf(target)?.isChannel ?? false;
}

export function allTargets({ to, routes }: NotifySettings = DEFAULT_NOTIFY): Target[] {
  return unique([...to, ...routes.flatMap((route) => route.to)]);
}

/** `both` has a change by hand in it, so it goes where those go, and is not held as if an apply were all it needs. */
function hasOrigin({ drift }: Alert, wanted: readonly DriftOrigin[]): boolean {
  return wanted.some((origin) => origin === drift || (origin === "by-hand" && drift === "both"));
}

function selectsIgnoringUnits({ checks, drift, match }: Selector, alert: Alert): boolean {
  const { check, scope } = alert;
  if (checks && !checks.includes(check)) return false;
  if (drift && !hasOrigin(alert, drift)) return false;
  // `matches` lets what lies in no account pass any account, which would send it to every team's channel.
  if (!cloudOf(scope) && (match?.account ?? match?.region ?? match?.scope)) return false;
  return !match || matchesAlert(match, alert);
}

function selects(selector: Selector, alert: Alert): boolean {
  const above = (alert.account?.units ?? []).flatMap(({ id, name }) => [id, name]);
  return accepts(selector.units, above) && selectsIgnoringUnits(selector, alert);
}

/** No threshold hides a scope that is not being read, as a finding of any severity could lie in it. */
function isAnnounced(alert: Alert, settings: NotifySettings): boolean {
  return alert.resource.kind === "scope" || atLeast(alert.severity, settings.severity);
}

function routesForSeverity(alert: Alert, settings: NotifySettings): NotifySettings["routes"] {
  return settings.routes.filter(({ severity }) =>
    severity ? atLeast(alert.severity, severity) : isAnnounced(alert, settings),
  );
}

/** Whether a route might take the alert, were its account's organisational units known. */
export function mayMissRoute(alert: Alert, settings: NotifySettings): boolean {
  if (alert.account?.units || parseScope(alert.scope).cloud !== "aws") return false;
  return routesForSeverity(alert, settings).some((route) => route.units && selectsIgnoringUnits(route, alert));
}

/** Every route that matches applies, so that paging someone never takes a finding out of the channel. */
export function routeAlert(alert: Alert, settings: NotifySettings): Target[] {
  const routed = routesForSeverity(alert, settings)
    .filter((route) => selects(route, alert))
    .flatMap(({ to }) => to);
  const usesDefault = (isAnnounced(alert, settings) && !routed.some(isChannel)) || mayMissRoute(alert, settings);
  // A channel replaces the default channel, but is no place to keep incidents or findings.
  const kept = isAnnounced(alert, settings) ? settings.to.filter(keepsFindings) : [];
  return unique([...routed, ...(usesDefault ? settings.to : kept)]);
}

export function holdMsFor(alert: Alert, { holds }: NotifySettings): number {
  return holds.find((hold) => selects(hold, alert))?.ms ?? 0;
}
