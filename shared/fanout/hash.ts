import { createHash } from "node:crypto";

export function hashJson(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 16);
}
