import { Command, Option } from "commander";
import { activeSnoozes, findOpenAlert, parseFindingId, parseUntil, saveSnooze } from "../shared/alerts/snoozes.ts";
import { InputError } from "../shared/util/errors.ts";
import type { StateStore } from "../shared/util/io.ts";
import { daysAfter } from "../shared/util/time.ts";
import { withExamples } from "./help.ts";
import { openState, type StateOptions, withStateOption } from "./inputs.ts";
import { notify, print } from "./terminal.ts";

interface Options extends StateOptions {
  readonly until?: string;
  readonly reason?: string;
  readonly cancel?: boolean;
}

async function list(state: StateStore, now: Date): Promise<void> {
  const snoozes = await activeSnoozes(state, now);
  if (snoozes.length === 0) notify("Nothing is snoozed.");
  print(snoozes.map(({ id, until, reason }) => `${id}  until ${until}  ${reason}`));
}

async function cancel(id: string, state: StateStore, now: Date): Promise<void> {
  const snooze = (await activeSnoozes(state, now)).find((each) => each.id === id);
  if (!snooze) throw new InputError(`${id} is not snoozed in ${state.location}`);
  await saveSnooze(state, { ...snooze, until: now.toISOString() }, now);
  print([`${id} is no longer snoozed.`]);
}

async function start(id: string, options: Options, state: StateStore, now: Date): Promise<void> {
  const reason = options.reason?.trim();
  if (!options.until) throw new InputError("a snooze must end: give --until, such as --until 7d");
  if (!reason) throw new InputError("say why with --reason");
  const until = parseUntil(options.until, now);
  const alert = await findOpenAlert(state, id);
  await saveSnooze(state, { id, until, reason }, now);
  print([`${id} is snoozed until ${until}${alert ? `: ${alert.summary} (${alert.resource.name})` : "."}`]);
  if (until > daysAfter(now.toISOString(), 366)) {
    notify("That is more than a year away. To accept a finding for good, write an exception in the baseline.");
  }
  // The finding may not have been announced yet, so this is only a warning.
  if (!alert) notify(`No open alert in ${state.location} has that id. Check the id, and that scans use this --state.`);
}

async function run(id: string | undefined, options: Options): Promise<void> {
  const state = await openState(options);
  if (!state) throw new InputError("a snooze is kept in the state store: give the --state that your scans use");
  const now = new Date();
  if (id !== undefined) {
    return options.cancel ? cancel(parseFindingId(id), state, now) : start(parseFindingId(id), options, state, now);
  }
  if (options.until ?? options.reason ?? options.cancel) throw new InputError("give the id of the finding");
  return list(state, now);
}

export function snoozeCommand(): Command {
  const command = withStateOption(new Command("snooze"))
    .description("stop a finding's alerts for a while, and leave it in reports")
    .argument("[id]", "the finding's id (without one, the snoozes are listed)")
    .option("--until <when>", "the last day (UTC), a time, or a length such as 12h or 7d")
    .option("--reason <text>", "why, for whoever lists the snoozes")
    .addOption(new Option("--cancel", "end the snooze now").conflicts(["until", "reason"]))
    .action(run);
  return withExamples(command, {
    "Hear nothing of it for a week": 'snooze 3f9c2a7d41b6e805 --until 7d --reason "Migration" --state .driftwall',
    "See what is snoozed": "snooze --state .driftwall",
  });
}
