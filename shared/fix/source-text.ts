// A rule's sources as text, whatever the format of the file.
import { prefixPeer } from "../model/nsg-rules.ts";
import { endpointsOf } from "../model/rule.ts";
import { toAddresses, toCidrs, tryCidr } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import type { SourceReplacement } from "./goal.ts";

export function parseSources(sources: readonly string[] = []): Ranges {
  return endpointsOf(sources.map(prefixPeer));
}

/** Whether a value as written is the peer to be replaced. */
export function matchesPeer(written: unknown, { peer }: SourceReplacement): boolean {
  const text = String(written).trim();
  const [own, other] = [tryCidr(text), tryCidr(peer.text)];
  if (own && other) return own.equals(other);
  return text.toLowerCase() === peer.text.toLowerCase() || (peer.text === "*" && /^any$/i.test(text));
}

/** Hosts are written with `/32` only where the value that they replace has a prefix length. */
export function formatLike(written: string, sources: readonly string[]): string[] {
  const format = written.includes("/") ? toCidrs : toAddresses;
  return sources.flatMap((source) => {
    const endpoints = tryCidr(source);
    return endpoints ? format(endpoints) : source;
  });
}

/** Edits one entry of a comma-separated string. */
export function replaceInCsv(written: string, change: SourceReplacement): string | undefined {
  const entries = written.split(",").map((entry) => entry.trim());
  const own = entries.find((entry) => matchesPeer(entry, change));
  if (own === undefined || !change.sources) return undefined;
  const put = [...(change.keeps ? [own] : []), ...formatLike(own, change.sources)];
  const kept = entries.flatMap((entry) => (entry === own ? put : [entry]));
  return kept.length > 0 ? kept.join(/, /.test(written) ? ", " : ",") : undefined;
}
