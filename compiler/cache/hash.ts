import { hash } from "node:crypto";

/** The first 132 bits of the SHA-256 of `content`. */
export function hashContent(content: string | Uint8Array): string {
  return hash("sha256", content, "base64url").slice(0, 22);
}
