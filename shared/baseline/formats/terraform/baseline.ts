// Terraform as a baseline. Import this module on demand: it brings the HCL parser with it.
import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { readText } from "../../../input/text.ts";
import type { Files } from "../../../util/io.ts";
import { listOf } from "../../../util/words.ts";
import type { BaselinePart, DesiredFirewall } from "../../model/baseline.ts";
import type { DeploymentInputs, LoadedSource } from "../../model/format.ts";
import { fileOf, type PathContents, parseStateOrPlan } from "../../path-contents.ts";
import { evaluateConfiguration, selectedWorkspace } from "./configuration.ts";
import type { Deployment } from "./deployment.ts";
import { awsFirewalls } from "./firewalls/aws.ts";
import { azureFirewalls } from "./firewalls/azure.ts";
import { InstanceFinder } from "./firewalls/finder.ts";
import { PeerReader } from "./firewalls/peers.ts";
import { PublicAddresses } from "./firewalls/public-addresses.ts";
import { placeOf } from "./firewalls/values.ts";
import { recordKind } from "./recognise.ts";
import { planDeployment } from "./records/plan.ts";
import { recordedDeployment } from "./records/recorded.ts";
import { readStateRows } from "./records/rows.ts";
import { findRoots, findStateOwner, type Root } from "./roots.ts";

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

function noticeIfEmpty(source: string, { length }: readonly unknown[]): string[] {
  return length > 0 ? [] : [`${source} declares no security group, network security group or rule.`];
}

function readRecord(document: Document, source: string): BaselinePart {
  const firewalls = buildFirewalls(toDeployment(document), source);
  const caveat = `${source} is Terraform state, and a refresh copies hand-added rules into state, where they no longer show as drift. Give the source as well.`;
  const notices = noticeIfEmpty(source, firewalls);
  if (recordKind(document.value) === "plan") return { firewalls, notices };
  return { firewalls: firewalls.map((entry) => ({ ...entry, recorded: true })), notices: [caveat, ...notices] };
}

/** The state of the local backend, which Terraform itself would use. */
async function readLocalState(folder: string, inputs: DeploymentInputs, files: Files): Promise<Document | undefined> {
  const workspace = inputs.workspace ?? (await selectedWorkspace(folder, files));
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

/** A state supplies only ids and values. The source is the intent. */
async function readSource(root: Root, source: string, inputs: DeploymentInputs, files: Files): Promise<BaselinePart> {
  const state = inputs.state ?? (await readLocalState(root.module.folder, inputs, files));
  const stateDeployment = state && toDeployment(state);
  const recorded: Deployment["recorded"] = (address, attribute) => stateDeployment?.recorded(address, attribute);
  const known = stateDeployment && recorded;
  const configuration = await evaluateConfiguration(root.module, files, { ...inputs, known });
  const undeclared = (inputs.expected ?? []).filter((name) => !configuration.variables.includes(name));
  return configuration.withFiles(() => {
    const firewalls = buildFirewalls({ ...configuration, recorded }, source).filter(({ id, place, rules }) =>
      isWanted(root, id, [place, ...[...(rules.ingress ?? []), ...(rules.egress ?? [])].map((rule) => rule.place)]),
    );
    const unreadSources = configuration
      .unreadModules()
      .filter(({ address }) => isWanted(root, address, []))
      .map(({ address, reason, place }) => ({ id: address, reason, source, place: placeOf(place) }));
    const notices = undeclared.length > 0 ? [`${source} declares no variable named ${listOf(undeclared)}.`] : [];
    notices.push(...noticeIfEmpty(source, [...firewalls, ...unreadSources]));
    return { firewalls, unreadSources, notices };
  });
}

/**
 * Reads the Terraform at several baseline paths together, since a state at one may belong to the source at another.
 * `folders` lists every folder with source, even those that are read elsewhere.
 */
export async function readTerraform(
  found: readonly (PathContents & { readonly path: string })[],
  folders: readonly string[],
  inputs: DeploymentInputs,
  files: Files,
): Promise<LoadedSource[]> {
  const { roots, notices } = await findRoots(found, folders, files);
  const ownerOf = (state: Document): Root | undefined => findStateOwner(readStateRows(state), fileOf(state), roots);
  const records = found.flatMap(({ path, records: own }) =>
    own.map((document) => ({
      document,
      path: own.length === 1 ? path : fileOf(document),
      owner: recordKind(document.value) === "state" ? ownerOf(document) : undefined,
    })),
  );
  const standalone = records.filter(({ owner }) => !owner);
  const nameOf = (path: string): string =>
    inputs.name && roots.length + standalone.length > 1 ? `${inputs.name}: ${path}` : (inputs.name ?? path);
  // An `include` has one state, which belongs to only one of the configurations below its path.
  const stateOwner = inputs.state && roots.length > 1 ? ownerOf(inputs.state) : roots[0];
  const results: LoadedSource[] = [{ name: undefined, parts: [{ notices }] }];
  for (const root of roots) {
    const states = records.filter(({ owner }) => owner === root);
    for (const state of states.length > 0 ? states : [undefined]) {
      const name = nameOf(state && states.length > 1 ? `${root.path} (${state.path})` : root.path);
      const own = { ...inputs, state: state?.document ?? (root === stateOwner ? inputs.state : undefined) };
      results.push({ name, parts: [await readSource(root, name, own, files)] });
    }
  }
  for (const { document, path } of standalone)
    results.push({ name: nameOf(path), parts: [readRecord(document, nameOf(path))] });
  return results;
}
