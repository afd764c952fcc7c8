// The firewalls of one deployment of a template.

import type { Document } from "../../../input/document.ts";
import { InputError, ifValid } from "../../../util/errors.ts";
import { MAY_CHANGE, type Unsimulated } from "../../model/apply.ts";
import type { BaselinePart, DesiredFirewall, UnreadSource } from "../../model/baseline.ts";
import { buildFirewalls } from "../../resources/firewalls.ts";
import { unreadAllowlist } from "../../unread-parts.ts";
import { findOpenArguments } from "../../values/open-arguments.ts";
import { withoutOffsets } from "../../values/text.ts";
import { EvaluationError, fromJson, namedUnknown, string, type Unknown, type Value } from "../../values/value.ts";
import { holdsAllowlist } from "./allowlists.ts";
import { readArmAttachments } from "./attachments.ts";
import { ArmDeployment } from "./deployment.ts";
import { evaluate, rangeOf, rootOf } from "./evaluate.ts";
import { parseJsonValue } from "./functions.ts";
import type { ParameterFile } from "./parameter-files.ts";
import { textField } from "./recognise.ts";
import { Expansion, isDeployment, parameterValue, type Resource, type Run, showName } from "./resources.ts";
import type { TemplateInputs } from "./template.ts";
import { memberAt } from "./values.ts";

export interface TemplateDeployment {
  readonly template: Document;
  readonly file: string;
  readonly source: string;
  /** The last that sets a parameter decides. */
  readonly parameterFiles: readonly ParameterFile[];
  /** These override the files. */
  readonly variables: Readonly<Record<string, unknown>>;
  readonly linked: Run["linked"];
}

const PATH_TYPES =
  /^microsoft\.(compute\/virtualmachine(s|scalesets)$|network\/(routetables|virtualnetwork|networkinterfaces|natgateways|publicip|loadbalancers|applicationgateways|azurefirewalls|firewallpolicies|privateendpoints))/;

/** Text is read as the type of its parameter, as `az` reads it. */
function givenValue(given: unknown, name: string, type: string): Value {
  if (typeof given !== "string") return fromJson(given);
  if (type.endsWith("string")) return string(given);
  try {
    return parseJsonValue(type === "bool" ? given.toLowerCase() : given);
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    throw new InputError(`the value given for ${name} is not JSON, which a parameter of type ${type} needs`);
  }
}

function rootInputs({ file, parameterFiles, variables }: TemplateDeployment): Omit<TemplateInputs, "lookUp"> {
  const work = { steps: 0, depth: 0 };
  const given = new Map(Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value]));
  const context = (about: string): Value =>
    given.has(about.toLowerCase())
      ? string(String(given.get(about.toLowerCase())))
      : namedUnknown(about, "has no value", { file }, { needs: "variable", variable: `'${about}'` });
  const parameter = (name: string, type: string): Value | undefined => {
    const key = name.toLowerCase();
    if (given.has(key)) return givenValue(given.get(key), name, type);
    const last = parameterFiles.findLast(({ entries, unread }) => entries.has(key) || unread?.names.includes(key));
    const node = last?.entries.get(key);
    if (node) return parameterValue(evaluate(node, { work }), name, rangeOf(node));
    const facts = { needs: "variable", variable: name } as const;
    return (
      last &&
      namedUnknown(
        `parameters('${name}')`,
        `is set in ${last.file}, which was not read: ${last.unread?.reason}`,
        { file: last.file },
        facts,
      )
    );
  };
  const subscription = context("subscription().subscriptionId");
  return {
    work,
    parameter,
    target: { subscription, group: context("resourceGroup().name"), location: context("resourceGroup().location") },
  };
}

function unreadLink(deployment: Resource, why: Unknown, source: string): UnreadSource {
  const id = showName(deployment.identity());
  const reason = `the linked deployment ${id} was not read: ${why.reason}`;
  const given = memberAt(deployment.get("properties"), "parameters");
  const names = given.kind === "object" ? given.keys : [];
  const open = findOpenArguments(names.map((name) => [name, ifValid(() => memberAt(given, name, "value"))]));
  return {
    id,
    reason,
    cause: { reason, key: "linked templates that are not read" },
    remedy: "Link it by `relativePath`, or give its template as a baseline too.",
    open,
    harmless: !open && !/nsg|security-?(group|rule)/i.test(JSON.stringify(deployment.node.json)),
    source,
    place: withoutOffsets(why.place),
  };
}

function toUnsimulated({ type: kind, node }: Resource): Unsimulated {
  const id = textField(node.json, "name") || kind;
  return { id, kind, ...withoutOffsets(rangeOf(node)), reason: MAY_CHANGE, written: () => JSON.stringify(node.json) };
}

function asDeployed(entry: DesiredFirewall): DesiredFirewall {
  // A server's name is often made by `uniqueString()`, and a scan cannot find it then.
  const optional = entry.optional || (entry.kind !== "network-security-group" && entry.unnamed !== undefined);
  // An incremental deployment, which is the default, deletes no resource.
  return { ...entry, outlivesCode: true, rulesOutliveCode: true, ...(optional && { optional }) };
}

export function readDeployment(given: TemplateDeployment): BaselinePart {
  const { template, file, source, linked } = given;
  const deployment = new ArmDeployment();
  const unreadSources: UnreadSource[] = [];
  const unsimulated: Unsimulated[] = [];
  const certain: Resource[] = [];
  const run: Run = {
    file,
    instances: 0,
    expansions: 0,
    linked,
    deployed: (identity, place) => deployment.referTo(identity, place),
  };

  function visit(expansion: Expansion, outer: Unknown | undefined): void {
    for (const resource of expansion.resources().filter(({ isExisting }) => !isExisting)) {
      // A template that is linked under a false condition is still no deployment of its own.
      const nested = isDeployment(resource) ? expansion.nested(resource) : undefined;
      const exists = resource.exists();
      if (exists === false) continue;
      const uncertain = exists === true ? outer : exists;
      if (nested instanceof Expansion) visit(nested, uncertain);
      else if (nested) unreadSources.push(unreadLink(resource, nested, source));
      else deployment.add(resource, uncertain);
      if (!uncertain) certain.push(resource);
      const { type, node } = resource;
      if (holdsAllowlist(type, node))
        unreadSources.push({
          ...unreadAllowlist(showName(resource.identity()), withoutOffsets(rangeOf(node))),
          source,
        });
      if (PATH_TYPES.test(type) || holdsAllowlist(type, node)) unsimulated.push(toUnsimulated(resource));
    }
  }

  try {
    visit(new Expansion(rootOf(template), rootInputs(given), run, { url: "./template.json", depth: 0 }), undefined);
    const firewalls = buildFirewalls(deployment, source).map(asDeployed);
    return { firewalls, attachments: readArmAttachments(certain, deployment, source), unreadSources, unsimulated };
  } catch (error) {
    if (error instanceof RangeError) throw new InputError("it is too large or too deeply nested", { file });
    if (error instanceof EvaluationError) throw new InputError(error.message, { file });
    throw error instanceof InputError && !error.place ? new InputError(error.reason, { file }) : error;
  }
}
