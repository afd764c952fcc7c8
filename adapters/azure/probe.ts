// Tries each action that the collector needs, on the whole subscription.
import * as z from "zod";
import { AZURE_READ_ACTIONS } from "../../shared/snapshot/permissions.ts";
import { API_VERSION, restPages, type Session } from "./client.ts";
import { isNotFound, isUnregistered } from "./errors.ts";

const FAKE_NAME = "driftwall-doctor";
/** The network SDK pins the interfaces of scale sets to this one. */
const SCALE_SET_API_VERSION = "2018-10-01";

export async function probeSubscription(session: Session): Promise<void> {
  // Listing the subscriptions has tried this provider's action, if it is needed.
  const actions = AZURE_READ_ACTIONS.filter((action) => !action.startsWith("Microsoft.Resources/"));
  await Promise.all(actions.map((action) => probe(session, action)));
}

async function probe({ reader, client, subscriptionId }: Session, permission: string): Promise<void> {
  const root = `/subscriptions/${encodeURIComponent(subscriptionId)}`;
  const get = (path: string, absent: (error: unknown) => boolean): Promise<unknown> =>
    reader.get({ permission, absent }, (signal) => restPages(client, root + path, z.unknown())(undefined, signal));
  const [provider, type, child] = permission.split("/").slice(0, -1);
  const fakePath = `/resourceGroups/${FAKE_NAME}/providers/${provider}/${type}/${FAKE_NAME}`;
  const isMissing = (error: unknown): boolean => isNotFound(error) || isUnregistered(error);

  if (child) await get(`${fakePath}/${child}?api-version=${SCALE_SET_API_VERSION}`, isMissing);
  else if ((await get(`/providers/${provider}/${type}?api-version=${API_VERSION}`, isUnregistered)) !== undefined) {
    // A list may silently leave out what the caller cannot read. A resource in a group that does not exist is
    // refused unless the action is allowed on the whole subscription, and is otherwise "not found".
    await get(`${fakePath}?api-version=${API_VERSION}`, isMissing);
  }
}
