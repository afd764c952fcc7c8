import { Command } from "commander";
import { localFiles } from "../adapters/files.ts";
import { updateLedger } from "../shared/analysis/addresses/update.ts";
import { loadSources } from "../shared/baseline/load.ts";
import { readScopes, scanContext } from "../shared/scan.ts";
import { unique } from "../shared/util/collections.ts";
import { formatPlace, InputError } from "../shared/util/errors.ts";
import { examples } from "./help.ts";
import {
  asPaths,
  type BaselineOptions,
  type EstateOptions,
  loadOptions,
  notifyUnread,
  readBaseline,
  readSnapshots,
  withBaselineOptions,
  withEstateOptions,
} from "./inputs.ts";
import { notify } from "./terminal.ts";

async function runInit(options: EstateOptions): Promise<void> {
  const now = new Date();
  const baseline = await readBaseline(options);
  const scopes = readScopes(await readSnapshots(options, baseline), baseline);
  const { initialBaseline } = await import("../shared/report/baseline-init.ts");
  process.stdout.write(
    initialBaseline(scanContext(scopes, baseline, updateLedger({}, scopes, now.toISOString()), now)),
  );
  notifyUnread(scopes);
}

async function runExport(options: BaselineOptions): Promise<void> {
  if (!options.baseline) throw new InputError("nothing to export: give --baseline PATH");
  const sources = await loadSources(asPaths(options.baseline), localFiles, loadOptions(options));
  const parts = sources.flatMap((source) => source.parts);
  for (const notice of unique(parts.flatMap((part) => part.notices ?? []))) notify(notice);
  for (const { place, reason } of parts.flatMap((part) => part.unreadSources ?? []))
    notify(`${formatPlace(place)}: ${reason}`);
  const { exportBaseline } = await import("../shared/baseline/export.ts");
  process.stdout.write(exportBaseline(sources));
}

export function baselineCommand(): Command {
  const initCommand = withEstateOptions(new Command("init"))
    .description("print a baseline for the estate as it is now")
    .addHelpText("after", examples(["Start from today's rules", "baseline init --aws --azure > driftwall.yaml"]))
    .action(runInit);
  const exportCommand = withBaselineOptions(new Command("export"))
    .description("print any baseline as driftwall YAML that holds no secrets and needs no other file")
    .addHelpText(
      "after",
      examples(["After terraform init, in CI", "baseline export --baseline infra --var-file prod.tfvars > prod.yaml"]),
    )
    .action(runExport);
  return new Command("baseline").description("make a baseline").addCommand(initCommand).addCommand(exportCommand);
}
