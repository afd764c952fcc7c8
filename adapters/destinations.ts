import type { Destinations, JsonDestination, SlackDestination } from "../shared/alerts/destination.ts";
import { targetsOf } from "../shared/alerts/routing.ts";
import type { NotifySettings, Target } from "../shared/baseline/model/notify.ts";
import { InputError } from "../shared/util/errors.ts";
import { type Environment, PATIENCE, type Patience, parseUrl } from "./http.ts";
import { slackFromEnvironment, slackWebhook } from "./slack.ts";
import { snsTopic } from "./sns.ts";
import { jsonWebhook } from "./webhook.ts";

function destinationOf(target: Target, env: Environment, patience: Patience): SlackDestination | JsonDestination {
  const required = (variable: string): string => {
    const value = env[variable]?.trim();
    if (!value) throw new InputError(`the baseline sends alerts to ${target}, so set ${variable}`);
    return value;
  };
  const [kind, variable] = target.split(":");
  if (target === "slack") return slackFromEnvironment(env, patience);
  if (kind === "arn") return snsTopic(target, patience);
  if (variable === undefined) {
    return slackFromEnvironment(
      { ...env, SLACK_BOT_TOKEN: required("SLACK_BOT_TOKEN"), SLACK_CHANNEL: target },
      patience,
    );
  }
  const url = parseUrl(variable, required(variable));
  return kind === "slack" ? slackWebhook(url, patience) : jsonWebhook(url, patience);
}

/** Every destination that the settings name. One that lacks its secret is refused now, and not when it is first needed. */
export function destinationsFrom(
  env: Environment,
  settings: NotifySettings | undefined,
  patience: Patience = PATIENCE,
): Destinations {
  return new Map(targetsOf(settings).map((target) => [target, destinationOf(target, env, patience)]));
}
