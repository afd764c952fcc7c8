// Output that is cut short is a failure, unless its reader closed the pipe, as `head` does.
import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { hasCode } from "../adapters/files.ts";
import { InputError, messageOf } from "../shared/util/errors.ts";
import { EXIT } from "./exit.ts";

const STDOUT = 1;

function exitAsFailed(): void {
  process.exitCode = EXIT.badInput;
}

/** Whatever the command found, its status must not pass for that of a whole report. */
function failOnExit(error: unknown): InputError {
  if (!process.listeners("exit").includes(exitAsFailed)) process.on("exit", exitAsFailed);
  return new InputError(`could not write the output: ${messageOf(error)}`);
}

export function writeOutput(text: string | Uint8Array): void {
  try {
    if (process.stdout instanceof Socket) process.stdout.write(text);
    // Node's stream for a file ignores a short write, which is how a disk that fills up first shows.
    else writeFileSync(STDOUT, text);
  } catch (error) {
    throw failOnExit(error);
  }
}

/** Pipes and terminals tell of a failed write only later. */
export function watchOutput(report: (error: InputError) => void): void {
  process.stdout.on("error", (error) => {
    if (!hasCode(error, "EPIPE")) report(failOnExit(error));
  });
  process.stderr.on("error", (error) => {
    if (!hasCode(error, "EPIPE")) failOnExit(error);
  });
}
