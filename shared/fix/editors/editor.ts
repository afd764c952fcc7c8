import type { CheckContext } from "../../analysis/context.ts";
import { toAddresses, toCidrs, tryCidr } from "../../packets/address.ts";
import type { SourceReplacement } from "../goal.ts";
import type { TextEdit } from "../text-edits.ts";
import type { BaselineFiles } from "../workspace.ts";
import type { YamlFile } from "./yaml-file.ts";

export interface EditorContext {
  readonly loaded: BaselineFiles;
  readonly context: CheckContext;
  readonly yaml: (path: string) => YamlFile;
}

/** Sets of edits that each make the same change, best first. The proof picks one, so any may be a guess. */
export type EditAlternatives = readonly (readonly TextEdit[])[];

export function asAlternatives(edits: readonly (TextEdit | undefined)[]): EditAlternatives {
  return edits.flatMap((edit) => (edit ? [[edit]] : []));
}

/** Whether a value as written is the peer to be replaced. */
export function matchesPeer(written: string, { peer }: SourceReplacement): boolean {
  const text = written.trim();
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
