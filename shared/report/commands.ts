import { awsCommands } from "../changes/aws.ts";
import { azureCommands } from "../changes/azure.ts";
import { planChanges } from "../changes/plan.ts";
import type { RuleChange } from "../changes/rule-change.ts";
import type { CheckResult } from "../checks/run.ts";
import { type Cloud, parseScope } from "../model/cloud.ts";
import { type Firewall, KIND_TRAITS } from "../model/firewall.ts";
import type { Direction } from "../model/rule.ts";
import { printable } from "../util/words.ts";

type Writer = (changes: RuleChange[], firewall: Firewall, direction: Direction) => string[] | undefined;

const WRITERS: Record<Cloud, Writer> = { aws: awsCommands, azure: azureCommands };

/** The commands that fix a finding on a live firewall, in the order in which to run them. */
export function buildCommands(result: CheckResult): string[] | undefined {
  const { about: fw, direction } = result.candidate;
  if (!("firewall" in fw)) return undefined;
  const { firewall } = fw;
  const { cloud } = parseScope(firewall.scope);
  if (!cloud || firewall.place || !["group", "list"].includes(KIND_TRAITS[firewall.kind].role)) return undefined;
  const changes = planChanges(result, fw);
  const commands = changes && WRITERS[cloud](changes, firewall, direction);
  // A control character is shown spelled out, so what is copied would not be the command.
  return commands?.length && commands.every((command) => printable(command) === command) ? commands : undefined;
}
