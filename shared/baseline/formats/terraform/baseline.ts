// Terraform as a baseline. Load this on demand: it brings the HCL parser with it.
import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { readText } from "../../../input/text.ts";
import type { Files } from "../../../util/ports.ts";
import { listOf } from "../../../util/words.ts";
import { type Contents, fileOf, parseRecord } from "../../contents.ts";
import type { BaselinePart, DesiredFirewall } from "../../model/baseline.ts";
import type { Inputs, NamedParts } from "../../model/format.ts";
import { evaluateConfiguration, selectedWorkspace } from "./configuration.ts";
import type { Deployment } from "./deployment.ts";
import { awsFirewalls } from "./firewalls/aws.ts";
import { azureFirewalls } from "./firewalls/azure.ts";
import { Finder } from "./firewalls/finder.ts";
import { Parties } from "./firewalls/parties.ts";
import { PublicAddresses } from "./firewalls/public-addresses.ts";
import { placeOf } from "./firewalls/values.ts";
import { recordKind } from "./recognise.ts";
import { planDeployment } from "./records/plan.ts";
import { recordedDeployment } from "./records/recorded.ts";
import { stateRows } from "./records/rows.ts";
import { findRoots, ownerOf, type Root } from "./roots.ts";

function firewallsOf(deployment: Deployment, source: string): DesiredFirewall[] {
  const finder = new Finder(deployment);
  const publicAddresses = new PublicAddresses(finder);
  const mapping = { finder, publicAddresses, parties: new Parties(finder, publicAddresses, source), source };
  return [...awsFirewalls(mapping), ...azureFirewalls(mapping)];
}

function recordOf(document: Document): Deployment {
  return recordKind(document.value) === "plan"
    ? planDeployment(document)
    : recordedDeployment(stateRows(document), document);
}

function emptiness(source: string, { length }: readonly unknown[]): string[] {
  return length > 0 ? [] : [`${source} declares no security group, network security group or rule.`];
}

function readRecord(document: Document, source: string): BaselinePart {
  const firewalls = firewallsOf(recordOf(document), source);
  const caveat = `${source} is Terraform state, and a refresh copies hand-added rules into state, where they no longer show as drift. Give the source as well.`;
  const notices = emptiness(source, firewalls);
  if (recordKind(document.value) === "plan") return { firewalls, notices };
  return { firewalls: firewalls.map((entry) => ({ ...entry, recorded: true })), notices: [caveat, ...notices] };
}

/** The state of the local backend, which Terraform itself would use. */
async function localState(folder: string, inputs: Inputs, files: Files): Promise<Document | undefined> {
  const workspace = inputs.workspace ?? (await selectedWorkspace(folder, files));
  const isDefault = workspace === "default";
  if (isDefault && inputs.isBound) return undefined;
  const file = posix.join(folder, isDefault ? "" : `terraform.tfstate.d/${workspace}`, "terraform.tfstate");
  return (await files.kind(file)) === "file" ? parseRecord(await readText(files, file), file) : undefined;
}

/** Of files that were named, only what they declare or add to is wanted. The rest of their folder gives values. */
function isWanted({ named, module }: Root, id: string, places: readonly ({ file: string } | undefined)[]): boolean {
  const call = module.calls.get(/^module\.([^.[]+)/.exec(id)?.[1] ?? "");
  return !named || [call?.range, ...places].some((place) => place && named.includes(place.file));
}

/** A state supplies only ids and values. The source is the intent. */
async function readSource(root: Root, source: string, inputs: Inputs, files: Files): Promise<BaselinePart> {
  const state = inputs.state ?? (await localState(root.module.folder, inputs, files));
  const held = state && recordOf(state);
  const recorded: Deployment["recorded"] = (address, attribute) => held?.recorded(address, attribute);
  const configuration = await evaluateConfiguration(root.module, files, { ...inputs, known: held && recorded });
  const strays = (inputs.expected ?? []).filter((name) => !configuration.variables.includes(name));
  return configuration.withFiles(() => {
    const firewalls = firewallsOf({ ...configuration, recorded }, source).filter(({ id, place, rules }) =>
      isWanted(root, id, [place, ...[...(rules.ingress ?? []), ...(rules.egress ?? [])].map((rule) => rule.place)]),
    );
    const gaps = configuration
      .unreadModules()
      .filter(({ address }) => isWanted(root, address, []))
      .map(({ address, reason, place }) => ({ id: address, reason, source, place: placeOf(place) }));
    const notices = strays.length > 0 ? [`${source} declares no variable named ${listOf(strays)}.`] : [];
    return { firewalls, gaps, notices: [...notices, ...emptiness(source, [...firewalls, ...gaps])] };
  });
}

/**
 * Reads the Terraform at some baseline paths together, since a state at one may belong to the source at another.
 * `folders` are all those with source, even the ones that are read elsewhere.
 */
export async function readTerraform(
  found: readonly (Contents & { readonly path: string })[],
  folders: readonly string[],
  inputs: Inputs,
  files: Files,
): Promise<NamedParts[]> {
  const { roots, notices } = await findRoots(found, folders, files);
  const records = found.flatMap(({ path, records: own }) =>
    own.map((document) => ({
      document,
      path: own.length === 1 ? path : fileOf(document),
      owner: recordKind(document.value) === "state" ? ownerOf(stateRows(document), fileOf(document), roots) : undefined,
    })),
  );
  const alone = records.filter(({ owner }) => !owner);
  const nameOf = (path: string): string =>
    inputs.name && roots.length + alone.length > 1 ? `${inputs.name}: ${path}` : (inputs.name ?? path);
  // An `include` has one state, which is not that of every configuration below its path.
  const given = inputs.state;
  const holder = given && roots.length > 1 ? ownerOf(stateRows(given), fileOf(given), roots) : roots[0];
  const results: NamedParts[] = [{ name: undefined, parts: [{ notices }] }];
  for (const root of roots) {
    const states = records.filter(({ owner }) => owner === root);
    for (const state of states.length > 0 ? states : [undefined]) {
      const name = nameOf(state && states.length > 1 ? `${root.path} (${state.path})` : root.path);
      const own = { ...inputs, state: state?.document ?? (root === holder ? given : undefined) };
      results.push({ name, parts: [await readSource(root, name, own, files)] });
    }
  }
  for (const { document, path } of alone)
    results.push({ name: nameOf(path), parts: [readRecord(document, nameOf(path))] });
  return results;
}
