import type { Document } from "../input/document.ts";
import { groupBy } from "../util/collections.ts";
import { attempt, InputError } from "../util/errors.ts";
import type { BaselinePart } from "./model/baseline.ts";
import type { BaselineFormat, BaselineSource } from "./model/format.ts";
import { fileOf } from "./path-contents.ts";
import { looksLikeTemplate, unreadPart } from "./unread-parts.ts";

/** After this many faults each file is tried alone, so that time stays linear however many are broken. */
const MAX_RETRIES = 4;

/** Reads a folder's documents together, as they may refer to each other, less the files that the format refuses. */
export async function readApart(
  format: BaselineFormat,
  documents: readonly Document[],
  source: BaselineSource,
): Promise<BaselinePart[]> {
  const byFile = groupBy(documents, fileOf);
  const unread: BaselinePart[] = [];
  const drop = (file: string, error: InputError): void => {
    const text = JSON.stringify(byFile.get(file)?.map(({ value }) => value));
    const part = unreadPart(file, error, text);
    // Any other document was recognised by the firewall in it.
    unread.push({
      unreadSources: [{ ...part, harmless: part.harmless && looksLikeTemplate(text), source: source.path }],
    });
    byFile.delete(file);
  };
  for (let retries = 0; byFile.size > 0; retries++) {
    const parts = await attempt(() => format.read([...byFile.values()].flat(), source));
    if (!(parts instanceof InputError)) return [...parts, ...unread];
    const blamed = parts.place?.file;
    if (blamed !== undefined && byFile.has(blamed)) drop(blamed, parts);
    else if (retries > MAX_RETRIES) for (const file of byFile.keys()) drop(file, parts);
    if (retries !== MAX_RETRIES) continue;
    for (const [file, own] of byFile) {
      const alone = await attempt(() => format.read(own, source));
      if (alone instanceof InputError) drop(file, alone);
    }
  }
  return unread;
}
