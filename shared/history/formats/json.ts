// The history for programs. `events` holds only the kinds of firewalls and findings, so that a reader of those meets no other.
import { groupBy } from "../../util/collections.ts";
import type { HistoryEvent } from "../event.ts";

type List = "events" | "acceptances" | "coverage";

function listFor(event: HistoryEvent): List {
  if ("acceptance" in event) return "acceptances";
  return "gained" in event || "finding" in event ? "events" : "coverage";
}

export function historyJson(events: readonly HistoryEvent[]): { version: 1 } & Partial<Record<List, HistoryEvent[]>> {
  return { version: 1, events: [], ...Object.fromEntries(groupBy(events, listFor)) };
}
