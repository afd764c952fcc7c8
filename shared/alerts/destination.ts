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
  /** Shows it in the channel as well. */
  readonly broadcast: boolean;
}

export interface SlackDestination {
  /** Gives where the message went, which a webhook does not tell. A webhook posts a reply as any other message. */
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
  /** The destination answered, and will not have this message. Another may still get through. */
  readonly refused: boolean;

  constructor(message: string, { refused = false } = {}) {
    super(message);
    this.refused = refused;
  }
}
