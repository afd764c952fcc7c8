// The ports through which alerts leave.
import type { Target } from "../baseline/model/notify.ts";
import type { Thread } from "./records.ts";

export type SlackText =
  | { readonly type: "plain_text"; readonly text: string; readonly emoji: false }
  | { readonly type: "mrkdwn"; readonly text: string; readonly verbatim: true };

export type SlackBlock =
  | { readonly type: "header" | "section"; readonly text: SlackText }
  | { readonly type: "context"; readonly elements: readonly SlackText[] };

export interface SlackMessage {
  readonly text: string;
  readonly blocks: readonly SlackBlock[];
}

export type Posted = Pick<Thread, "channel" | "ts">;

export interface Reply {
  readonly to: Posted;
  /** Also shows the reply in the channel. */
  readonly broadcast: boolean;
}

export interface SlackDestination {
  /** Returns where the message went, except for a webhook, which also posts a reply as an ordinary message. */
  post(message: SlackMessage, reply?: Reply): Promise<Posted | undefined>;
  update(posted: Posted, message: SlackMessage): Promise<void>;
}

export interface JsonMessage {
  readonly title: string;
  readonly severity: string;
  readonly status: "open" | "closed";
}

export interface JsonDestination {
  send(message: JsonMessage): Promise<void>;
}

/** Each method resolves once its message is accepted, and otherwise throws a `DeliveryError`. */
export type Destinations = ReadonlyMap<Target, SlackDestination | JsonDestination>;

/** A message did not reach its destination. The text never holds a token or a webhook URL. */
export class DeliveryError extends Error {
  override readonly name = "DeliveryError";
  /** The destination answered and rejected this message. Another may still get through. */
  readonly refused: boolean;

  constructor(message: string, { refused = false } = {}) {
    super(message);
    this.refused = refused;
  }
}
