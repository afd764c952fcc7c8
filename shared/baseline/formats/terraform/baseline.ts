// The firewalls of one Terraform root, state or plan.

import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { readText } from "../../../input/text.ts";
import { listKindOf } from "../../../model/service-lists/kinds.ts";
import { byId } from "../../../util/collections.ts";
import { attempt, InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { listOf } from "../../../util/words.ts";
import type { BaselinePart, DesiredFirewall, UnreadSource } from "../../model/baseline.ts";
import type { DeploymentInputs } from "../../model/format.ts";
import { asCreated } from "../../model/replacement.ts";
import { parseStateOrPlan } from "../../path-contents.ts";
import type { Deployment } from "../../resources/deployment.ts";
import { buildFirewalls, mappingOf } from "../../resources/firewalls.ts";
import { asRecorded, readAttachments, withRecorded } from "./attachments/read.ts";
import { type ConfigurationOptions, evaluateConfiguration, selectedWorkspace } from "./configuration.ts";
import { withLastApplied, withoutCopies, withPlanStart } from "./last-applied.ts";
import { withState } from "./left-to-state.ts";
import { workingFolder } from "./load.ts";
import { isImported, withMoves } from "./moved.ts";
import { recordKind } from "./recognise.ts";
import { planDeployment } from "./records/plan.ts";
import { listChanges, readPlanChanges } from "./records/plan-changes.ts";
import { recordedDeployment } from "./records/recorded.ts";
import { type ResourceRow, readStateRows } from "./records/rows.ts";
import type { RemoteStates } from "./remote-state.ts";
import type { Root } from "./roots.ts";
import { findDropped, findUnsimulated } from "./unapplied.ts";
import { holdsNoFirewall, openArgumentsOf, unreadCall } from "./unread.ts";

function toDeployment(document: Document): Deployment {
  return recordKind(document.value) === "plan"
    ? planDeployment(document)
    : recordedDeployment(readStateRows(document), document);
}

function readPlan(document: Document, source: string): BaselinePart {
  const plan = planDeployment(document);
  const planned = buildFirewalls(plan, source);
  const changes = listChanges(document);
  // As a source of its own, its references mean the groups that were there, and not those that replace them.
  const before = buildFirewalls(plan.tracked("before"), `${source}, before it is applied`);
  const after = buildFirewalls(plan.tracked("after"), source);
  const [beforeById, afterById] = [byId(before), byId(after)];
  // What a plan forgets, or does not target, is not deleted.
  const deleted = new Set(changes.flatMap(({ actions, resource }) => (actions.includes("delete") ? resource.id : [])));
  const surviving = planned.filter(({ id }) => !deleted.has(id));
  const startOf = (id: string): DesiredFirewall | undefined => (deleted.has(id) ? undefined : beforeById.get(id));
  // A service that stays may still lose its list.
  const losesList = ({ id, kind }: DesiredFirewall): boolean => Boolean(listKindOf(kind) && plan.resource(id));
  const isDropped = (entry: DesiredFirewall): boolean =>
    entry.partial ? deleted.size > 0 : deleted.has(entry.id) || losesList(entry);
  return {
    firewalls: planned.map((entry) => {
      const started = withPlanStart(entry, startOf(entry.id), afterById.get(entry.id));
      return deleted.has(entry.id) ? asCreated(started) : started;
    }),
    dropped: findDropped(before, surviving).filter(isDropped),
    ...readPlanChanges(changes, readAttachments(mappingOf(plan, source)), plan, source),
  };
}

export function readRecord(document: Document, source: string): BaselinePart {
  if (recordKind(document.value) === "plan") return readPlan(document, source);
  const state = toDeployment(document);
  const firewalls = buildFirewalls(state, source);
  const attachments = asRecorded(readAttachments(mappingOf(state, source)));
  const caveat = `${source} is Terraform state, and a refresh copies hand-added rules into state, where they no longer show as drift. Give the source as well.`;
  return { firewalls: firewalls.map((entry) => ({ ...entry, recorded: true })), attachments, notices: [caveat] };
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

interface RootInputs {
  readonly options: ConfigurationOptions;
  readonly state: Document | undefined;
  /** The resources of a state, at the addresses that the source gives them. A plan has none. */
  readonly rows: readonly ResourceRow[] | undefined;
  readonly stateDeployment: Deployment | undefined;
  readonly recorded: Deployment["recorded"];
}

export async function readRootInputs(root: Root, inputs: DeploymentInputs, files: Files): Promise<RootInputs> {
  const state = inputs.state ?? (await readLocalState(workingFolder(root.module), inputs, files));
  const rows = state && recordKind(state.value) === "state" ? withMoves(readStateRows(state), root.module) : undefined;
  const stateDeployment = state && (rows ? recordedDeployment(rows, state) : toDeployment(state));
  const recorded: Deployment["recorded"] = (address, attribute) => stateDeployment?.recorded(address, attribute);
  const known = stateDeployment && recorded;
  // The state of any workspace but the default lies in a folder of that name.
  const workspace =
    inputs.workspace ??
    (await selectedWorkspace(workingFolder(root.module), files)) ??
    (state && !inputs.state ? "default" : undefined);
  return { options: { ...inputs, workspace, known }, state, rows, stateDeployment, recorded };
}

/** A state supplies ids, values and what was last applied. The source is the intent. */
export async function readSource(
  root: Root,
  source: string,
  inputs: DeploymentInputs,
  files: Files,
  others: RemoteStates,
): Promise<BaselinePart> {
  const { options, state, rows, stateDeployment, recorded } = await readRootInputs(root, inputs, files);
  const configuration = await evaluateConfiguration(root.module, files, { ...options, ...others.optionsFor(root) });
  const undeclared = (inputs.expected ?? []).filter((name) => !configuration.variables.includes(name));
  const { declared, calls } = await configuration.withFiles(() => ({
    declared: buildFirewalls(others.around({ ...configuration, recorded }), source)
      .filter(({ id, place, rules }) =>
        isWanted(root, id, [place, ...[...(rules.ingress ?? []), ...(rules.egress ?? [])].map((rule) => rule.place)]),
      )
      .map((entry) =>
        entry.adoptsDefault && isImported(entry.id, root.module) ? { ...entry, adoptsDefault: false } : entry,
      ),
    calls: configuration.unreadModules().filter(({ address }) => isWanted(root, address, [])),
  }));
  const unreadSources: UnreadSource[] = [];
  for (const call of calls.filter((each) => !holdsNoFirewall(each))) {
    const open = await configuration.withFiles(() => openArgumentsOf(call));
    unreadSources.push({ ...(await unreadCall(call, files)), source, open });
  }
  const fromState = stateDeployment ? buildFirewalls(stateDeployment, source) : [];
  // A state whose rules cannot be read still gives ids, and the origin of drift is then unknown.
  const compared = await attempt(() =>
    configuration.withFiles(() => {
      if (!state || !rows?.length) return declared;
      const tracked = recordedDeployment(withoutCopies(rows, { ...configuration, recorded }), state);
      return withLastApplied(declared, buildFirewalls(tracked, source), fromState);
    }),
  );
  const firewalls = withState(compared instanceof InputError ? declared : compared, fromState, calls, root.module);
  const inState = stateDeployment ? readAttachments(mappingOf(stateDeployment, source)) : [];
  const attachments = await configuration.withFiles(() => {
    const written = readAttachments(mappingOf(others.around({ ...configuration, recorded }), source));
    return withRecorded(written, inState, configuration).filter(
      ({ resource: { id, file = "" }, firewalls: own }) =>
        own.some(({ entry }) => entry) || isWanted(root, id, [{ file }]),
    );
  });
  return {
    firewalls,
    attachments,
    // Named files are only a part of the source, so what they lack is not dropped.
    dropped: root.named ? [] : findDropped(fromState, firewalls),
    unsimulated: findUnsimulated(root.module, rows),
    unreadSources,
    notices: undeclared.length > 0 ? [`${source} declares no variable named ${listOf(undeclared)}.`] : [],
  };
}
