import { CHECK_IDS } from "./report.ts";

export const UNREADABLE = "scope-unreadable";
export const UNLISTED = "scope-unlisted";
export const ALERT_CHECKS = [...CHECK_IDS, UNREADABLE, UNLISTED] as const;
export type AlertCheck = (typeof ALERT_CHECKS)[number];
