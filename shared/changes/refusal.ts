// Why a change is not advised.
import type { RefusalReason } from "../model/report.ts";

export interface Refusal {
  readonly reason: RefusalReason;
  /** A clause that completes "No command is safe: …" or "No safe edit: …". */
  readonly text: string;
}

export function refuse(reason: RefusalReason, text: string): Refusal {
  return { reason, text };
}

export function isRefusal(value: object): value is Refusal {
  return "reason" in value;
}
