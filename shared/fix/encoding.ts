// Saves edited text in its file's original encoding.
import { decodeText } from "../input/text.ts";
import { lazy } from "../util/cache.ts";

const BOM = "\ufeff";

const windowsBytes = lazy(() => {
  const characters = new TextDecoder("windows-1252").decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));
  return new Map(Array.from(characters, (character, byte) => [character, byte]));
});

const ENCODERS: readonly ((text: string) => Buffer)[] = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(BOM + text),
  (text) => Buffer.from(BOM + text, "utf16le"),
  (text) => Buffer.from(text, "utf16le"),
  (text) => Buffer.from(BOM + text, "utf16le").swap16(),
  (text) => Buffer.from(text, "utf16le").swap16(),
  (text) => Buffer.from(Array.from(text, (character) => windowsBytes().get(character) ?? "?".charCodeAt(0))),
];

/** A file whose lines end in a bare carriage return is edited as if they ended in line feeds. */
export function editableText(bytes: Uint8Array, path: string): string {
  const text = decodeText(bytes, path);
  return text.includes("\n") ? text : text.replaceAll("\r", "\n");
}

/** The encoder that gives back exactly the bytes that the text was read from, if one does. */
export function detectEncoder(text: string, bytes: Uint8Array): ((text: string) => Uint8Array) | undefined {
  const withReturns = ENCODERS.map((encode) => (lines: string) => encode(lines.replaceAll("\n", "\r")));
  return [...ENCODERS, ...withReturns].find((encode) => encode(text).equals(bytes));
}
