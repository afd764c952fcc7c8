import type { Context } from "../../analysis/context.ts";
import { toAddresses, toCidrs, tryCidr } from "../../packets/address.ts";
import type { Edit } from "../edits.ts";
import type { Swap } from "../wish.ts";
import type { Reading } from "../workspace.ts";
import type { YamlFile } from "./yaml-file.ts";

/** What an editor works with. */
export interface Bench {
  readonly reading: Reading;
  readonly context: Context;
  readonly yaml: (path: string) => YamlFile;
}

/** Ways to make one change, the best first. The proof chooses among them, so none has to be certain. */
export type Ways = readonly (readonly Edit[])[];

export function waysOf(edits: readonly (Edit | undefined)[]): Ways {
  return edits.flatMap((edit) => (edit ? [[edit]] : []));
}

/** Whether a value as written is the swap's party. */
export function isParty(written: string, { party }: Swap): boolean {
  const text = written.trim();
  const [own, other] = [tryCidr(text), tryCidr(party.text)];
  if (own && other) return own.equals(other);
  return text.toLowerCase() === party.text.toLowerCase() || (party.text === "*" && /^any$/i.test(text));
}

/** Hosts are written with `/32` only where the value that they replace has a prefix length. */
export function spelledLike(written: string, sources: readonly string[]): string[] {
  const spell = written.includes("/") ? toCidrs : toAddresses;
  return sources.flatMap((source) => {
    const endpoints = tryCidr(source);
    return endpoints ? spell(endpoints) : source;
  });
}

/** Edits one entry of a list that is held in a string. */
export function swappedInText(written: string, swap: Swap): string | undefined {
  const entries = written.split(",").map((entry) => entry.trim());
  const own = entries.find((entry) => isParty(entry, swap));
  if (own === undefined || !swap.sources) return undefined;
  const put = [...(swap.keeps ? [own] : []), ...spelledLike(own, swap.sources)];
  const kept = entries.flatMap((entry) => (entry === own ? put : [entry]));
  return kept.length > 0 ? kept.join(/, /.test(written) ? ", " : ",") : undefined;
}
