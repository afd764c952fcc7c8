#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { isDiskFull } from "../adapters/files.ts";
import { InputError, messageOf } from "../shared/util/errors.ts";
import { VERSION } from "../shared/util/version.ts";
import { EXIT, exitWith } from "./exit.ts";
import { withExamples } from "./help.ts";
import { watchOutput, writeOutput } from "./output.ts";
import { notify } from "./terminal.ts";

/** By name, so that a run loads only the one that it needs. */
const SUBCOMMANDS = new Map<string, () => Promise<Command>>([
  ["scan", async () => (await import("./scan.ts")).scanCommand()],
  ["lint", async () => (await import("./lint.ts")).lintCommand()],
  ["preview", async () => (await import("./preview.ts")).previewCommand()],
  ["snapshot", async () => (await import("./snapshot.ts")).snapshotCommand()],
  ["baseline", async () => (await import("./baseline.ts")).baselineCommand()],
  ["addresses", async () => (await import("./addresses.ts")).addressesCommand()],
  ["explain", async () => (await import("./explain.ts")).explainCommand()],
  ["fix", async () => (await import("./fix.ts")).fixCommand()],
  ["history", async () => (await import("./history.ts")).historyCommand()],
  ["snooze", async () => (await import("./snooze.ts")).snoozeCommand()],
  ["comment", async () => (await import("./comment.ts")).commentCommand()],
  ["doctor", async () => (await import("./doctor.ts")).doctorCommand()],
  ["package-azure", async () => (await import("./package-azure.ts")).packageAzureCommand()],
]);

const EXIT_HELP = `
Exit status:
  0  nothing at or above --fail-on
  1  a finding at or above --fail-on
  2  bad input, or output that could not be written
  3  incomplete: a read or a delivery failed`;

/** Commander would exit with 1 on a wrong flag, which here means findings. */
function throwInsteadOfExiting(command: Command): void {
  command.configureOutput({ writeOut: writeOutput }).exitOverride().showHelpAfterError("(add --help for the options)");
  for (const subcommand of command.commands) throwInsteadOfExiting(subcommand);
}

/** The help and the message for an unknown subcommand list them all. */
function loadSubcommands(firstArgument = ""): Promise<Command[]> {
  if (firstArgument === "--version" || firstArgument === "-V") return Promise.resolve([]);
  const named = SUBCOMMANDS.get(firstArgument);
  return Promise.all((named ? [named] : [...SUBCOMMANDS.values()]).map((load) => load()));
}

function program(subcommands: readonly Command[]): Command {
  const root = new Command("driftwall")
    .description("Finds firewall drift, Internet exposure and stale NAT addresses on AWS and Azure.")
    .version(VERSION);
  withExamples(root, {
    "See what is open to the Internet": "scan --aws",
    "Pin today's rules, to be told when they change": "baseline init --aws > driftwall.yaml",
  }).addHelpText("after", EXIT_HELP);
  root.hook("preAction", async () => (await import("./tuning.ts")).tuneForShortRun());
  for (const subcommand of subcommands) root.addCommand(subcommand);
  throwInsteadOfExiting(root);
  return root;
}

watchOutput(({ message }) => notify(`driftwall: ${message}`));

try {
  await program(await loadSubcommands(process.argv[2])).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) exitWith(error.exitCode === 0 ? EXIT.clean : EXIT.badInput);
  else {
    notify(`driftwall: ${messageOf(error)}`);
    if (process.env.DRIFTWALL_DEBUG) console.error(error);
    // Whatever else went wrong, the work was not finished, and that must not pass for clean.
    const isUnwritten = error instanceof Error && isDiskFull(error.cause);
    exitWith(error instanceof InputError || isUnwritten ? EXIT.badInput : EXIT.incomplete);
  }
}
