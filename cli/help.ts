import type { Command } from "commander";

/** Puts examples under a command's help: for each purpose, its arguments. */
export function withExamples(command: Command, examples: Readonly<Record<string, string>>): Command {
  const rows = Object.entries(examples).map(([purpose, line]) => `  # ${purpose}\n  driftwall ${line}`);
  return command.addHelpText("after", `\nExamples:\n${rows.join("\n\n")}`);
}
