// Proves that an action is allowed on the whole subscription.

import * as z from "zod";
import { AZURE_LISTS, type ServiceKind } from "../../shared/model/service-lists/all.ts";
import type { AzureList } from "../../shared/model/service-lists/row.ts";
import { ADMIN_RULES_ACTION, AZURE_READ_ACTIONS } from "../../shared/snapshot/permissions.ts";
import type { CollectOptions } from "../collect.ts";
import { API_VERSION, listPath, restCall, restPages, type Session } from "./client.ts";
import { isNotFound, isUnregistered } from "./errors.ts";

const FAKE_NAME = "driftwall-doctor";
/** The network SDK pins the interfaces of scale sets to this one. */
const SCALE_SET_API_VERSION = "2018-10-01";

export const SECURITY_API_VERSION = "2020-01-01";

function rowNeeding(permission: string): AzureList<ServiceKind> | undefined {
  return AZURE_LISTS.find(({ permissions }) => permission in permissions);
}

function versionFor(permission: string): string {
  if (permission.includes("/virtualMachineScaleSets/")) return SCALE_SET_API_VERSION;
  if (permission.startsWith("Microsoft.Security/")) return SECURITY_API_VERSION;
  return rowNeeding(permission)?.apiVersion ?? API_VERSION;
}

/**
 * A list silently leaves out what the caller may not read. A resource in a group that does not exist is refused
 * unless the action is allowed on the whole subscription, and is otherwise "not found". Azure itself thus weighs
 * wildcards, `notActions` and deny assignments, and the role needs no right to read permissions.
 */
export async function provePermission(session: Session, permission: string): Promise<boolean> {
  const [provider, type, child] = permission.split("/").slice(0, -1);
  const group = `/subscriptions/${encodeURIComponent(session.subscriptionId)}/resourceGroups/${FAKE_NAME}`;
  const resource = `${group}/providers/${provider}/${type}/${FAKE_NAME}`;
  const path = `${child ? `${resource}/${child}` : resource}?api-version=${versionFor(permission)}`;
  const posted = permission === ADMIN_RULES_ACTION ? {} : undefined;
  const absent = (error: unknown): boolean => isNotFound(error) || isUnregistered(error);
  const reply = await session.reader.get({ permission, absent }, (signal) =>
    restCall(session.client, path, signal, posted),
  );
  return reply !== undefined;
}

/** Tries each action that the collector needs. */
export async function probeSubscription(session: Session, { reads }: CollectOptions): Promise<void> {
  // Listing the subscriptions has tried this provider's action, if it is needed.
  const actions = AZURE_READ_ACTIONS.filter((action) => !action.startsWith("Microsoft.Resources/"));
  const wanted = actions.filter((action) => reads?.(rowNeeding(action)?.kind ?? "network") ?? true);
  await Promise.all(wanted.map((action) => probe(session, action)));
}

async function probe(session: Session, permission: string): Promise<void> {
  const [provider, type, child] = permission.split("/").slice(0, -1);
  const path = listPath(session, `${provider}/${type}`, versionFor(permission));
  const pages = restPages(session.client, path, z.unknown());
  const call = { permission, absent: isUnregistered };
  if (!child && (await session.reader.get(call, (signal) => pages(undefined, signal))) === undefined) return;
  await provePermission(session, permission);
}
