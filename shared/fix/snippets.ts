// For a generated file: the lines to put in what generates it.

import { describeRule } from "../model/describe/phrases.ts";
import { unique } from "../util/collections.ts";
import type { Place } from "../util/errors.ts";
import { spelledLike } from "./editors/editor.ts";
import { PRESERVE, TARGET_GROUP_ATTRIBUTES } from "./editors/service.ts";
import type { Swap, Wish } from "./wish.ts";

function peer(address: string): string {
  return `ec2.Peer.${address.includes(":") ? "ipv6" : "ipv4"}("${address}")`;
}

function forCdk({ rule, party, sources = [], keeps }: Swap): string[] {
  const { file } = rule.place ?? {};
  const spell = file?.endsWith(".tf.json") ? (address: string): string => JSON.stringify(address) : peer;
  const action =
    sources.length === 0 ? "remove the rule for" : `add a rule for each of these ${keeps ? "beside" : "in place of"}`;
  return [
    `// Where the app says "${describeRule(rule)}", ${action} ${party.text}`,
    ...spelledLike("/", sources).map(spell),
  ];
}

function forHelm({ party, sources = [], keeps }: Swap): string[] {
  const action = sources.length === 0 ? "remove" : `list these ${keeps ? "beside" : "in place of"}`;
  return [
    `# In the chart's values, ${action} ${party.text}`,
    ...spelledLike("/", sources).map((source) => `- ${JSON.stringify(source)}`),
  ];
}

export function snippetFor({ changes }: Wish, tool: NonNullable<Place["generatedBy"]>): string[] {
  const parts = changes.map((change): string[] => {
    if (change.kind === "swap") return tool === "CDK" ? forCdk(change) : forHelm(change);
    if (change.kind === "adopt") return [];
    return [
      `# Among the annotations of Service ${change.service.id}, beside any attributes that it sets already`,
      `${TARGET_GROUP_ATTRIBUTES}: ${PRESERVE}`,
    ];
  });
  return unique(parts.map((lines) => lines.join("\n"))).flatMap((text) => text.split("\n"));
}
