#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { isDiskFull } from "../adapters/files.ts";
import { InputError, messageOf } from "../shared/util/errors.ts";
import { VERSION } from "../shared/util/version.ts";
import { addressesCommand } from "./addresses.ts";
import { baselineCommand } from "./baseline.ts";
import { commentCommand } from "./comment.ts";
import { doctorCommand } from "./doctor.ts";
import { EXIT, exitWith } from "./exit.ts";
import { explainCommand } from "./explain.ts";
import { fixCommand } from "./fix.ts";
import { withExamples } from "./help.ts";
import { lintCommand } from "./lint.ts";
import { watchOutput, writeOutput } from "./output.ts";
import { packageAzureCommand } from "./package-azure.ts";
import { previewCommand } from "./preview.ts";
import { scanCommand } from "./scan.ts";
import { snapshotCommand } from "./snapshot.ts";
import { snoozeCommand } from "./snooze.ts";
import { notify } from "./terminal.ts";

const SUBCOMMANDS = [
  scanCommand,
  lintCommand,
  previewCommand,
  snapshotCommand,
  baselineCommand,
  addressesCommand,
  explainCommand,
  fixCommand,
  snoozeCommand,
  commentCommand,
  doctorCommand,
  packageAzureCommand,
];

const EXIT_HELP = `
Exit status:
  0  nothing at or above --fail-on
  1  findings
  2  bad input, or output that could not be written
  3  incomplete: a read or a delivery failed`;

/** Commander would exit with 1 on a wrong flag, which here means findings. */
function throwInsteadOfExiting(command: Command): void {
  command.configureOutput({ writeOut: writeOutput }).exitOverride().showHelpAfterError("(add --help for the options)");
  for (const subcommand of command.commands) throwInsteadOfExiting(subcommand);
}

function program(): Command {
  const root = new Command("driftwall")
    .description("Finds firewall drift, Internet exposure and stale NAT addresses on AWS and Azure.")
    .version(VERSION);
  withExamples(root, {
    "See what is open to the Internet": "scan --aws",
    "Pin today's rules, to be told when they change": "baseline init --aws > driftwall.yaml",
  }).addHelpText("after", EXIT_HELP);
  for (const subcommand of SUBCOMMANDS) root.addCommand(subcommand());
  throwInsteadOfExiting(root);
  return root;
}

watchOutput(({ message }) => notify(`driftwall: ${message}`));

try {
  await program().parseAsync();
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
