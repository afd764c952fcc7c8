// The firewalls of one Terraform root, state or plan.

import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { readText } from "../../../input/text.ts";
import { attempt, InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { listOf } from "../../../util/words.ts";
import type { BaselinePart, DesiredFirewall, UnreadSource } from "../../model/baseline.ts";
import type { DeploymentInputs } from "../../model/format.ts";
import { parseStateOrPlan } from "../../path-contents.ts";
import { qualify, withoutKeys } from "./addresses.ts";
import { evaluateConfiguration, selectedWorkspace } from "./configuration.ts";
import type { Deployment } from "./deployment.ts";
import { awsFirewalls } from "./firewalls/aws.ts";
import { azureFirewalls } from "./firewalls/azure.ts";
import { InstanceFinder } from "./firewalls/finder.ts";
import { PeerReader } from "./firewalls/peers.ts";
import { PublicAddresses } from "./firewalls/public-addresses.ts";
import { withLastApplied, withoutCopies } from "./last-applied.ts";
import { type Module, workingFolder } from "./load.ts";
import type { UnreadModule } from "./module-instance.ts";
import { recordKind } from "./recognise.ts";
import { planDeployment } from "./records/plan.ts";
import { recordedDeployment } from "./records/recorded.ts";
import { readStateRows } from "./records/rows.ts";
import type { Root } from "./roots.ts";
import { holdsNoFirewall, unreadCall } from "./unread.ts";

export function buildFirewalls(deployment: Deployment, source: string): DesiredFirewall[] {
  const finder = new InstanceFinder(deployment);
  const publicAddresses = new PublicAddresses(finder);
  const mapping = { finder, publicAddresses, peers: new PeerReader(finder, publicAddresses, source), source };
  return [...awsFirewalls(mapping), ...azureFirewalls(mapping)];
}

function toDeployment(document: Document): Deployment {
  return recordKind(document.value) === "plan"
    ? planDeployment(document)
    : recordedDeployment(readStateRows(document), document);
}

export function readRecord(document: Document, source: string): BaselinePart {
  const firewalls = buildFirewalls(toDeployment(document), source);
  const caveat = `${source} is Terraform state, and a refresh copies hand-added rules into state, where they no longer show as drift. Give the source as well.`;
  if (recordKind(document.value) === "plan") return { firewalls };
  return { firewalls: firewalls.map((entry) => ({ ...entry, recorded: true })), notices: [caveat] };
}

/** The state of the local backend, which Terraform itself would use. */
async function readLocalState(folder: string, inputs: DeploymentInputs, files: Files): Promise<Document | undefined> {
  const workspace = inputs.workspace ?? (await selectedWorkspace(folder, files)) ?? "default";
  const isDefault = workspace === "default";
  if (isDefault && inputs.isBound) return undefined;
  const file = posix.join(folder, isDefault ? "" : `terraform.tfstate.d/${workspace}`, "terraform.tfstate");
  return (await files.kind(file)) === "file" ? parseStateOrPlan(await readText(files, file), file) : undefined;
}

/** When files were named, only the firewalls they declare or add to are wanted. The rest of the folder gives values. */
function isWanted({ named, module }: Root, id: string, places: readonly ({ file: string } | undefined)[]): boolean {
  const call = module.calls.get(/^module\.([^.[]+)/.exec(id)?.[1] ?? "");
  return !named || [call?.range, ...places].some((place) => place && named.includes(place.file));
}

/** A state supplies ids, values and what was last applied. The source is the intent. */
export async function readSource(
  root: Root,
  source: string,
  inputs: DeploymentInputs,
  files: Files,
): Promise<BaselinePart> {
  const state = inputs.state ?? (await readLocalState(workingFolder(root.module), inputs, files));
  const stateDeployment = state && toDeployment(state);
  const recorded: Deployment["recorded"] = (address, attribute) => stateDeployment?.recorded(address, attribute);
  const known = stateDeployment && recorded;
  // The state of any workspace but the default lies in a folder of that name.
  const workspace =
    inputs.workspace ??
    (await selectedWorkspace(workingFolder(root.module), files)) ??
    (state && !inputs.state ? "default" : undefined);
  const configuration = await evaluateConfiguration(root.module, files, { ...inputs, workspace, known });
  const undeclared = (inputs.expected ?? []).filter((name) => !configuration.variables.includes(name));
  const { declared, calls } = await configuration.withFiles(() => ({
    declared: buildFirewalls({ ...configuration, recorded }, source).filter(({ id, place, rules }) =>
      isWanted(root, id, [place, ...[...(rules.ingress ?? []), ...(rules.egress ?? [])].map((rule) => rule.place)]),
    ),
    calls: configuration.unreadModules().filter(({ address }) => isWanted(root, address, [])),
  }));
  const unreadSources: UnreadSource[] = [];
  for (const call of calls.filter((each) => !holdsNoFirewall(each)))
    unreadSources.push({ ...(await unreadCall(call, files)), source });
  const fromState =
    stateDeployment && (calls.length > 0 || standInPrefixes(root.module).length > 0)
      ? buildFirewalls(stateDeployment, source)
      : [];
  // A state whose rules cannot be read still gives ids, and the origin of drift is then unknown.
  const compared = await attempt(() =>
    configuration.withFiles(() => {
      if (!state || !stateDeployment || recordKind(state.value) === "plan") return declared;
      const tracked = recordedDeployment(withoutCopies(readStateRows(state), { ...configuration, recorded }), state);
      return withLastApplied(declared, buildFirewalls(tracked, source), buildFirewalls(stateDeployment, source));
    }),
  );
  return {
    firewalls: [
      ...(compared instanceof InputError ? declared : compared),
      ...leftToState(fromState, declared, calls, root.module),
    ],
    unreadSources,
    notices: undeclared.length > 0 ? [`${source} declares no variable named ${listOf(undeclared)}.`] : [],
  };
}

/** How the addresses of what stand-ins declare start. */
function standInPrefixes({ provenance, children }: Module): string[] {
  if (provenance === "stand-in") return [""];
  return [...children].flatMap(([name, child]) =>
    typeof child === "string" ? [] : standInPrefixes(child).map((rest) => `module.${name}.${rest}`),
  );
}

/** What a module that is not read declares or adds rules to, and what a stand-in leaves out, is taken from the state. */
function leftToState(
  recorded: readonly DesiredFirewall[],
  declared: readonly DesiredFirewall[],
  calls: readonly UnreadModule[],
  root: Module,
): DesiredFirewall[] {
  const prefixes = calls.map(({ address }) => qualify(withoutKeys(address), ""));
  const [standIns, ids] = [standInPrefixes(root), new Set(declared.map(({ id }) => id))];
  const isBelow = (id: string, all: string[]): boolean => all.some((prefix) => withoutKeys(id).startsWith(prefix));
  const addedTo = new Set(declared.filter(({ partial }) => partial).map(({ id }) => id));
  return recorded
    .filter(({ id }) => addedTo.has(id) || isBelow(id, prefixes) || (!ids.has(id) && isBelow(id, standIns)))
    .map((entry) => ({ ...entry, recorded: true }));
}
