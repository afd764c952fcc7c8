import { Option } from "commander";
import colours from "picocolors";
import type { Paint, Style } from "../shared/report/text.ts";
import { printable } from "../shared/util/words.ts";
import { writeOutput } from "./output.ts";

/** Writes to stderr, as stdout is only for reports. */
export function notify(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

export function print(lines: readonly string[]): void {
  for (const line of lines) writeOutput(`${printable(line)}\n`);
}

export function formatOption(what: string, formats: readonly string[] = ["text", "json"]): Option {
  return new Option("--format <format>", `how to print the ${what}`).choices(formats).default("text");
}

export function jsonText(value: object): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

/** Colour only on a terminal, and not even there under NO_COLOR. */
export function painter(): Paint {
  const { bold, dim, red, magenta, yellow, cyan } = colours.createColors(
    Boolean(process.stdout.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb",
  );
  const styles: Record<Style, (text: string) => string> = {
    critical: (text) => bold(magenta(text)),
    high: (text) => bold(red(text)),
    medium: yellow,
    low: cyan,
    info: dim,
    strong: bold,
    faint: dim,
  };
  return (style, text) => styles[style](text);
}

/** Runs work with a line of progress that rewrites itself, on a terminal only. */
export async function withProgress<T>(work: (show: (message: string) => void) => Promise<T>): Promise<T> {
  const show = (message: string): void => {
    if (process.stderr.isTTY)
      process.stderr.write(`\r\x1b[K${printable(message).slice(0, process.stderr.columns - 1)}`);
  };
  try {
    return await work(show);
  } finally {
    show("");
  }
}
