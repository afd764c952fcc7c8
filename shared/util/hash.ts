// Ids, keys and branch names are made of these hashes, so none may change its encoding or length.
import { createHash } from "node:crypto";

export function sha256(content: string | Uint8Array, encoding: "hex" | "base64url" = "hex"): string {
  return createHash("sha256").update(content).digest(encoding);
}

export function shortHash(content: string | Uint8Array): string {
  return sha256(content).slice(0, 16);
}

export function hashJson(value: unknown): string {
  return sha256(JSON.stringify(value), "base64url").slice(0, 16);
}
