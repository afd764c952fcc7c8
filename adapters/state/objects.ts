// What the stores in S3 and Blob storage have in common.
import type { StateError } from "../../shared/util/versioned-document.ts";

/** So that a browser shows the stored report, and does not download it. */
export function contentTypeOf(key: string): string {
  return key.endsWith(".html") ? "text/html; charset=utf-8" : "application/json";
}

/** Appends the permissions that the store needs to `message`. `detail` stays without them. */
export function withNeeds(error: StateError, needs: string): StateError {
  error.message += ` (it needs ${needs})`;
  return error;
}
