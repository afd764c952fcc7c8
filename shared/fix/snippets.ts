// A generated file is not edited. These snippets show what to change in its CDK app or Helm chart.

import { describeRule } from "../model/describe/phrases.ts";
import { unique } from "../util/collections.ts";
import type { Place } from "../util/errors.ts";
import { PRESERVE_CLIENT_IP, TARGET_GROUP_ATTRIBUTES } from "./editors/kubernetes.ts";
import type { FixGoal, SourceReplacement } from "./goal.ts";
import { formatLike } from "./source-text.ts";

function cdkPeer(address: string): string {
  return `ec2.Peer.${address.includes(":") ? "ipv6" : "ipv4"}("${address}")`;
}

function cdkSnippet({ rule, peer, sources = [], keeps }: SourceReplacement): string[] {
  const format = rule.place?.file.endsWith(".tf.json") ? (address: string): string => JSON.stringify(address) : cdkPeer;
  const action =
    sources.length === 0 ? "remove the rule for" : `add a rule for each of these ${keeps ? "beside" : "in place of"}`;
  return [
    `// Where the app says "${describeRule(rule)}", ${action} ${peer.text}`,
    ...formatLike("/", sources).map(format),
  ];
}

function helmSnippet({ peer, sources = [], keeps }: SourceReplacement): string[] {
  const action = sources.length === 0 ? "remove" : `list these ${keeps ? "beside" : "in place of"}`;
  return [
    `# In the chart's values, ${action} ${peer.text}`,
    ...formatLike("/", sources).map((source) => `- ${JSON.stringify(source)}`),
  ];
}

export function buildSnippet({ changes }: FixGoal, tool: NonNullable<Place["generatedBy"]>): string[] {
  const parts = changes.map((change): string[] => {
    if (change.kind === "replace") return tool === "CDK" ? cdkSnippet(change) : helmSnippet(change);
    if (change.kind === "adopt") return [];
    return [
      `# Among the annotations of Service ${change.service.id}, beside any attributes that it sets already`,
      `${TARGET_GROUP_ATTRIBUTES}: ${PRESERVE_CLIENT_IP}`,
    ];
  });
  return unique(parts.map((lines) => lines.join("\n"))).flatMap((text) => text.split("\n"));
}
