// The NSGs that a template attaches to subnets and interfaces.
import { exactly, type Match } from "../../../model/match.ts";
import { InputError } from "../../../util/errors.ts";
import type { AttachedFirewall, Attachment } from "../../model/attachment.ts";
import { NSG_TYPES } from "../../resources/deployment.ts";
import { textOf } from "../../values/text.ts";
import { EvaluationError, NULL, type Value } from "../../values/value.ts";
import { type ArmDeployment, addressOf, namePattern } from "./deployment.ts";
import { rangeOf } from "./evaluate.ts";
import { type Identity, parseId, type Resource } from "./resources.ts";
import { itemsIn, memberAt, whyUncertain } from "./values.ts";

const NETWORK = "microsoft.network/virtualnetworks";
const SUBNET = `${NETWORK}/subnets`;
const INTERFACE = "microsoft.network/networkinterfaces";

function globOf(name: Value = NULL): string[] | undefined {
  const pattern = namePattern(name);
  return pattern ? [pattern] : exactly(textOf(name));
}

function matchOf({ type, names, group, subscription }: Identity): Match | undefined {
  const [name, network] = [globOf(names.at(-1)), type === SUBNET ? globOf(names[0]) : undefined];
  if (!name || (type === SUBNET && !network)) return undefined;
  return { name, network, resourceGroup: exactly(textOf(group)), account: exactly(textOf(subscription)) };
}

function nsgOf(properties: Value, deployment: ArmDeployment, source: string): AttachedFirewall | undefined {
  const identity = parseId(memberAt(properties, "networkSecurityGroup", "id"));
  if (!identity) return undefined;
  const address = addressOf(identity).toLowerCase();
  const own = deployment.resources(NSG_TYPES).find((each) => each.address.toLowerCase() === address);
  if (own) return { entry: { source, id: own.address }, matches: [] };
  const match = matchOf(identity);
  return match && { matches: [match] };
}

function holdersIn(resource: Resource): { identity: Identity; properties: Value }[] {
  if (![NETWORK, SUBNET, INTERFACE].includes(resource.type)) return [];
  const [identity, properties] = [resource.identity(), resource.get("properties")];
  if (resource.type !== NETWORK) return [{ identity, properties }];
  return itemsIn(memberAt(properties, "subnets"))
    .filter((subnet) => !whyUncertain(subnet))
    .map((subnet) => ({
      identity: { ...identity, type: SUBNET, names: [...identity.names, memberAt(subnet, "name")] },
      properties: memberAt(subnet, "properties"),
    }));
}

function readResource(resource: Resource, deployment: ArmDeployment, source: string): Attachment[] {
  return holdersIn(resource).flatMap(({ identity, properties }): Attachment[] => {
    const [match, nsg] = [matchOf(identity), nsgOf(properties, deployment, source)];
    if (!match || !nsg) return [];
    const [{ file, line }, id] = [rangeOf(resource.node), addressOf(identity)];
    const holder = {
      kind: identity.type === SUBNET ? "subnet" : "interface",
      declaredAs: id,
      matches: [match],
    } as const;
    return [{ resource: { id, kind: identity.type, file, line }, source, holder, firewalls: [nsg], update: "replace" }];
  });
}

/** `resources` are those that are certainly deployed. One that cannot be evaluated leaves its attachments unknown. */
export function readArmAttachments(
  resources: readonly Resource[],
  deployment: ArmDeployment,
  source: string,
): Attachment[] {
  return resources.flatMap((resource) => {
    try {
      return readResource(resource, deployment, source);
    } catch (error) {
      if (error instanceof EvaluationError || error instanceof InputError) return [];
      throw error;
    }
  });
}
