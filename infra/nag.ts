// Tells cdk-nag, in apps that use it, which of its findings are meant, and why.
import { Stack, Validations } from "aws-cdk-lib";
import type { IConstruct } from "constructs";
import { isRecord } from "../shared/util/collections.ts";

export function acknowledge(construct: IConstruct, rule: string, reason: string): void {
  Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}

/** A value as cdk-nag spells it in the id of a finding. */
function formatForNag(value: unknown): string {
  if (!isRecord(value)) return String(value);
  const { Ref, "Fn::GetAtt": attribute, "Fn::Join": join } = value;
  if (Array.isArray(join)) return (join[1] as unknown[]).map(formatForNag).join(String(join[0]));
  return `<${Array.isArray(attribute) ? attribute.join(".") : String(Ref)}>`;
}

export function acknowledgeWildcards(
  role: IConstruct,
  actions: readonly string[],
  resources: readonly string[],
  reason: string,
): void {
  const names = [
    ...actions.map((action) => `Action::${action}`),
    ...resources.map((resource) => `Resource::${formatForNag(Stack.of(role).resolve(resource))}`),
  ];
  for (const name of names.filter((each) => each.includes("*"))) acknowledge(role, `IAM5[${name}]`, reason);
}
