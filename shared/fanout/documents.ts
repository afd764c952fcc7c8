import pLimit from "p-limit";
import type { Ledger } from "../analysis/addresses/ledger.ts";
import { messageOf } from "../util/errors.ts";
import { type DocumentDefinition, readDocument } from "../util/versioned-document.ts";
import type { FanOutPorts } from "./io.ts";

export const DOCUMENTS_AT_ONCE = 32;

/** Reads the documents that exist. A damaged or unreachable one is logged and skipped, so that it blocks no other. */
export async function readDocuments<T>(
  { state, log }: FanOutPorts,
  ids: Iterable<string>,
  documentOf: (id: string) => DocumentDefinition<T | undefined>,
): Promise<Map<string, T>> {
  const read = await pLimit(DOCUMENTS_AT_ONCE).map(ids, async (id): Promise<[string, T][]> => {
    try {
      const value = await readDocument(state, documentOf(id));
      return value === undefined ? [] : [[id, value]];
    } catch (error) {
      log({ level: "error", event: "state-unreadable", message: messageOf(error) });
      return [];
    }
  });
  return new Map(read.flat());
}

/** Each scope stores its own part of the ledger. Of two parts for one scope, the later wins. */
export function joinLedgers(parts: Iterable<Ledger>): Ledger {
  return Object.fromEntries([...parts].flatMap((part) => Object.entries(part)));
}
