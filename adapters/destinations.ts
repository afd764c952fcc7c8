import type { Destinations, JsonDestination, SlackDestination } from "../shared/alerts/destination.ts";
import { allTargets } from "../shared/alerts/routing.ts";
import type { NotifySettings, Target } from "../shared/baseline/model/notify.ts";
import { InputError } from "../shared/util/errors.ts";
import { type Environment, parseUrl } from "./environment.ts";
import { DEFAULT_RETRY, type RetryPolicy } from "./http.ts";
import { slackFromEnvironment, slackWebhook } from "./slack.ts";
import { snsTopic } from "./sns.ts";
import { jsonWebhook } from "./webhook.ts";

function openDestination(target: Target, env: Environment, retry: RetryPolicy): SlackDestination | JsonDestination {
  const required = (variable: string): string => {
    const value = env[variable]?.trim();
    if (!value) throw new InputError(`the baseline sends alerts to ${target}, so set ${variable}`);
    return value;
  };
  const [kind, variable] = target.split(":");
  if (target === "slack") return slackFromEnvironment(env, retry);
  if (kind === "arn") return snsTopic(target, retry);
  if (variable === undefined) {
    return slackFromEnvironment({ ...env, SLACK_BOT_TOKEN: required("SLACK_BOT_TOKEN"), SLACK_CHANNEL: target }, retry);
  }
  const url = parseUrl(variable, required(variable));
  return kind === "slack" ? slackWebhook(url, retry) : jsonWebhook(url, retry);
}

/** Opens every destination in the settings, so that a missing secret fails now and not at the first alert. */
export function openDestinations(
  env: Environment,
  settings: NotifySettings | undefined,
  retry: RetryPolicy = DEFAULT_RETRY,
): Destinations {
  return new Map(allTargets(settings).map((target) => [target, openDestination(target, env, retry)]));
}
