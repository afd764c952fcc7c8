import { awsCommands } from "../changes/aws.ts";
import { azureCommands } from "../changes/azure.ts";
import { planFor } from "../changes/plan.ts";
import type { Judgement } from "../checks/run.ts";
import { isGroup } from "../model/firewall.ts";
import { parseScope } from "../model/resource.ts";
import { printable } from "../util/words.ts";

/** The commands that mend a finding on a live firewall, in the order in which to run them. */
export function commandsFor(judgement: Judgement): string[] | undefined {
  const { about: subject, direction } = judgement.lead;
  if (!("firewall" in subject)) return undefined;
  const { firewall } = subject;
  const { cloud } = parseScope(firewall.scope);
  if (!cloud || firewall.place || !(isGroup(firewall) || firewall.kind === "prefix-list")) return undefined;
  const edits = planFor(judgement, subject);
  const commands =
    edits && (cloud === "aws" ? awsCommands(edits, firewall, direction) : azureCommands(edits, firewall));
  // A control character is shown spelled out, so what is copied would not be the command.
  return commands?.length && commands.every((command) => printable(command) === command) ? commands : undefined;
}
