// Proves that an action is allowed on the whole subscription.
import * as z from "zod";
import { ADMIN_RULES_ACTION, AZURE_READ_ACTIONS } from "../../shared/snapshot/permissions.ts";
import { API_VERSION, restCall, restPages, type Session } from "./client.ts";
import { isNotFound, isUnregistered } from "./errors.ts";

const FAKE_NAME = "driftwall-doctor";
/** The network SDK pins the interfaces of scale sets to this one. */
const SCALE_SET_API_VERSION = "2018-10-01";

/**
 * A list silently leaves out what the caller may not read. A resource in a group that does not exist is refused
 * unless the action is allowed on the whole subscription, and is otherwise "not found". Azure itself thus weighs
 * wildcards, `notActions` and deny assignments, and the role needs no right to read permissions.
 */
export async function provePermission(session: Session, permission: string): Promise<boolean> {
  const [provider, type, child] = permission.split("/").slice(0, -1);
  const resource = `${rootOf(session)}/resourceGroups/${FAKE_NAME}/providers/${provider}/${type}/${FAKE_NAME}`;
  const version = type === "virtualMachineScaleSets" ? SCALE_SET_API_VERSION : API_VERSION;
  const path = `${child ? `${resource}/${child}` : resource}?api-version=${version}`;
  const posted = permission === ADMIN_RULES_ACTION ? {} : undefined;
  const absent = (error: unknown): boolean => isNotFound(error) || isUnregistered(error);
  const reply = await session.reader.get({ permission, absent }, (signal) =>
    restCall(session.client, path, signal, posted),
  );
  return reply !== undefined;
}

/** Tries each action that the collector needs. */
export async function probeSubscription(session: Session): Promise<void> {
  // Listing the subscriptions has tried this provider's action, if it is needed.
  const actions = AZURE_READ_ACTIONS.filter((action) => !action.startsWith("Microsoft.Resources/"));
  await Promise.all(actions.map((action) => probe(session, action)));
}

async function probe(session: Session, permission: string): Promise<void> {
  const [provider, type, child] = permission.split("/").slice(0, -1);
  const path = `${rootOf(session)}/providers/${provider}/${type}?api-version=${API_VERSION}`;
  const pages = restPages(session.client, path, z.unknown());
  const call = { permission, absent: isUnregistered };
  if (!child && (await session.reader.get(call, (signal) => pages(undefined, signal))) === undefined) return;
  await provePermission(session, permission);
}

function rootOf({ subscriptionId }: Session): string {
  return `/subscriptions/${encodeURIComponent(subscriptionId)}`;
}
