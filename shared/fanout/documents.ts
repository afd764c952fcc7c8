import pLimit from "p-limit";
import { messageOf } from "../util/errors.ts";
import { type DocumentDefinition, readDocument } from "../util/versioned-document.ts";
import type { FleetPorts } from "./ports.ts";

export const DOCUMENTS_AT_ONCE = 32;

/** Those that exist. One that is damaged or out of reach is logged and left out, so that it holds up no other. */
export async function readEach<T>(
  { state, log }: FleetPorts,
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
