// Lists of one type in a whole subscription.

import type * as z from "zod";
import type { Call } from "../scope-reader.ts";
import { API_VERSION, listPath, type PageSource, restPages, type Session } from "./client.ts";
import { isUnregistered } from "./errors.ts";
import { provePermission } from "./probe.ts";

/** Saves a list of one type in the whole subscription, marked as incomplete unless the role may read all of it. */
export async function saveListed(
  session: Session,
  file: string,
  type: string,
  value: readonly unknown[],
): Promise<void> {
  const { reader, subscriptionId } = session;
  // The proof comes after the list, so that a role that was removed in between cannot make resources look deleted.
  if (await provePermission(session, `${type}/read`)) reader.save(file, { type, subscriptionId, value });
  else if (value.length > 0) reader.save(file, { type, subscriptionId, incomplete: true, value });
}

/** Lists and saves one type in the whole subscription. Returns the items for follow-up reads: none if the call failed. */
export async function saveAll<T>(
  session: Session,
  type: string,
  pages: PageSource<T>,
  absent?: Call["absent"],
): Promise<T[]> {
  const listed = await session.reader.list({ permission: `${type}/read`, absent }, pages);
  if (listed !== undefined) await saveListed(session, type.slice(type.indexOf("/") + 1), type, listed ?? []);
  return listed ?? [];
}

/** As `saveAll`, without the SDK. `item` says what is kept of each resource. */
export function saveType<T>(session: Session, type: string, item: z.ZodType<T>): Promise<T[]> {
  return saveAll(session, type, restPages(session.client, listPath(session, type), item), isUnregistered);
}

export function pathUnder(id: string, child: string, version: string = API_VERSION): string {
  return `${id.split("/").map(encodeURIComponent).join("/")}/${child}?api-version=${version}`;
}

/** `GROUP/NAME`, from `/subscriptions/ID/resourceGroups/GROUP/providers/NAMESPACE/TYPE/NAME`. */
export function shortId(id: string): string {
  const segments = id.toLowerCase().split("/");
  return `${segments[4]}/${segments.at(-1)}`;
}
