import type { CheckId, Severity } from "../../model/report.ts";

export const FIXABLE_CHECKS = [
  "nat-unscoped",
  "nat-stale",
  "nat-missing",
  "internet-exposure",
  "pod-cidr-source",
  "lb-allowlist-bypassed",
  "drift-added",
] as const;

export interface FixSettings {
  readonly pullRequests: boolean;
  readonly repository?: string;
  readonly base?: string;
  readonly maxOpen: number;
  readonly severity: Severity;
  readonly checks?: readonly CheckId[];
  readonly adopt: boolean;
  readonly labels?: readonly string[];
  /** Logins, and teams as `ORG/TEAM`. */
  readonly reviewers?: readonly string[];
  readonly draft?: boolean;
}

export const DEFAULT_FIX: FixSettings = { pullRequests: false, maxOpen: 5, severity: "info", adopt: false };
