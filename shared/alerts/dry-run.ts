// The ports of a dry run, which decides all that a real one would and changes nothing.
import type { Target } from "../baseline/model/notify.ts";
import type { StateStore, StoredText } from "../util/io.ts";
import type { Destinations, JsonDestination, SlackDestination, SlackMessage } from "./destination.ts";
import { isSlack } from "./routing.ts";

/** Reads from the store, but keeps writes in memory. */
export function dryRunStore(store: StateStore): StateStore {
  const written = new Map<string, StoredText>();
  return {
    location: store.location,
    read: async (key) => written.get(key) ?? (await store.read(key)),
    async write(key, text) {
      written.set(key, { text, revision: text });
      return true;
    },
  };
}

function toPlainLines({ blocks }: SlackMessage): string[] {
  return blocks
    .flatMap((block) => ("elements" in block ? block.elements : [block.text]))
    .flatMap(({ type, text }) => (type === "mrkdwn" ? withoutMarkup(text) : text).split("\n"));
}

function withoutMarkup(text: string): string {
  return text
    .replace(/^```\n|\n```$/g, "")
    .replace(/<([^|<>]+)\|([^<>]+)>/g, "$2: $1")
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}

export function dryRunDestinations(targets: readonly Target[], print: (line: string) => void): Destinations {
  const show = async (heading: string, lines: readonly string[]): Promise<undefined> => {
    for (const line of [`Would ${heading}:`, ...lines.map((each) => `  ${each}`), ""]) print(line);
  };
  const destinationOf = (target: Target): SlackDestination | JsonDestination =>
    isSlack(target)
      ? {
          post: (message, reply) =>
            show(reply ? `reply in a thread in ${target}` : `post to ${target}`, toPlainLines(message)),
          update: (_posted, message) => show(`change a message in ${target} to`, toPlainLines(message)),
        }
      : { send: (message) => show(`send to ${target}`, JSON.stringify(message, undefined, 2).split("\n")) };
  return new Map(targets.map((target) => [target, destinationOf(target)]));
}
