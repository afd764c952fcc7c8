import * as z from "zod";
import { DeliveryError, type Posted, type SlackDestination } from "../shared/alerts/destination.ts";
import { InputError } from "../shared/util/errors.ts";
import { type Environment, parseUrl } from "./environment.ts";
import { DEFAULT_RETRY, isRetryable, postJson, type RetryPolicy, retryableError } from "./http.ts";
import { tryParseJson } from "./transport.ts";

const NO_PREVIEWS = { unfurl_links: false, unfurl_media: false };

/** Prefers the bot token when both it and a webhook are set. */
export function slackFromEnvironment(env: Environment, retry: RetryPolicy = DEFAULT_RETRY): SlackDestination {
  const webhook = env.SLACK_WEBHOOK_URL?.trim();
  const token = env.SLACK_BOT_TOKEN?.trim();
  const channel = env.SLACK_CHANNEL?.trim();
  if (token && channel) {
    if (!/^[!-~]+$/.test(token)) throw new InputError("SLACK_BOT_TOKEN holds a character that no Slack token has");
    const api = parseUrl("SLACK_API_URL", env.SLACK_API_URL?.trim() || "https://slack.com/api");
    return slackBot(api, token, channel, retry);
  }
  if (webhook) return slackWebhook(parseUrl("SLACK_WEBHOOK_URL", webhook), retry);
  const missing = token ? " (SLACK_CHANNEL is missing)" : channel ? " (SLACK_BOT_TOKEN is missing)" : "";
  throw new InputError(`to post to Slack, set SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN with SLACK_CHANNEL${missing}`);
}

export function slackWebhook(url: URL, retry: RetryPolicy): SlackDestination {
  const read = (response: Response, body: string): Posted | undefined => readReply(response, body, false);
  return {
    post: (message) => postJson({ name: "Slack", url, payload: { ...message, ...NO_PREVIEWS }, read }, retry),
    update: () => Promise.reject(new DeliveryError("a Slack webhook cannot change a message", { refused: true })),
  };
}

function slackBot(api: URL, token: string, channel: string, retry: RetryPolicy): SlackDestination {
  const read = (response: Response, body: string): Posted | undefined => readReply(response, body, true);
  const call = (method: string, payload: object): Promise<Posted | undefined> => {
    const url = new URL(api);
    url.pathname = url.pathname.replace(/\/*$/, `/${method}`);
    return postJson({ name: "Slack", url, token, payload, read }, retry);
  };
  return {
    post: (message, reply) =>
      call("chat.postMessage", {
        channel: reply?.to.channel ?? channel,
        ...message,
        ...NO_PREVIEWS,
        ...(reply && { thread_ts: reply.to.ts, reply_broadcast: reply.broadcast }),
      }),
    async update(posted, message) {
      await call("chat.update", { channel: posted.channel, ts: posted.ts, ...message });
    },
  };
}

const RETRYABLE_ERROR = /^(ratelimited|rate_limited|internal_error|fatal_error|service_unavailable)$/;
const optionalText = z.string().optional();
const apiReply = z.object({ ok: z.boolean(), error: optionalText, channel: optionalText, ts: optionalText });

function readReply(response: Response, body: string, viaBot: boolean): Posted | undefined {
  const reply = apiReply.safeParse(tryParseJson(body)).data;
  if (response.ok && (reply ? reply.ok : !viaBot)) {
    return viaBot && reply?.channel && reply.ts ? { channel: reply.channel, ts: reply.ts } : undefined;
  }

  // A proxy's error page can quote the request, so nothing but a bare error code is shown.
  const code = /^[a-z_]{1,60}$/.exec(reply?.error ?? body.trim())?.[0];
  const cause = code ?? `HTTP ${response.status}`;
  if (isRetryable(response) || RETRYABLE_ERROR.test(cause)) throw retryableError(response, cause);
  throw new DeliveryError(`Slack refused the message (${cause}): ${hintFor(cause, viaBot)}`, { refused: true });
}

function hintFor(cause: string, viaBot: boolean): string {
  if (/archived/.test(cause)) return "unarchive the channel, or post to another";
  if (/^(action_prohibited|restricted_action|posting_to_general)/.test(cause)) {
    return "a workspace admin has limited who may post in that channel";
  }
  if (/^(invalid_(blocks|payload)|msg_.*too_long|no_text)/.test(cause)) return "this is a fault in driftwall";
  if (!viaBot) return "check that the webhook URL is complete, and that the webhook and its channel still exist";
  if (cause === "not_in_channel") return "invite the app to the channel with /invite";
  if (cause === "channel_not_found") return "check the channel's name or id, and invite the app if it is private";
  if (cause === "missing_scope") return "give the app the chat:write scope, then reinstall it";
  if (/auth|token|account_inactive/.test(cause)) return "copy the bot token again from the app's OAuth page";
  return "check SLACK_BOT_TOKEN, SLACK_CHANNEL and, if it is set, SLACK_API_URL";
}
