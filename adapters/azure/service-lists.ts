// The allowlists of services. Each is read as its row says, and only the fields that its row names are kept.

import * as z from "zod";
import { lastSegment } from "../../shared/model/resource.ts";
import { AZURE_LISTS } from "../../shared/model/service-lists/all.ts";
import { type ArmChild, type AzureList, childType } from "../../shared/model/service-lists/row.ts";
import type { CollectOptions } from "../collect.ts";
import { listPath, type PageSource, parseReply, restCall, restPages, type Session } from "./client.ts";
import { isNotFound, isUnregistered } from "./errors.ts";
import { pathUnder, saveListed, shortId } from "./lists.ts";

const Heading = z.object({
  id: z.string(),
  name: z.string().nullish(),
  location: z.string().nullish(),
  tags: z.unknown().optional(),
});

type Kept = z.output<typeof Heading> & { readonly properties: object };

function keeping(schema: z.ZodType<object>): z.ZodType<Kept> {
  return z.unknown().transform((item, context) => {
    const [heading, settings] = [Heading.safeParse(item), schema.safeParse(item)];
    if (heading.success && settings.success) return { ...heading.data, properties: settings.data };
    for (const { message, path } of (heading.error ?? settings.error)?.issues ?? [])
      context.addIssue({ code: "custom", message, path });
    return z.NEVER;
  });
}

/** A service whose public endpoint is off has no use for its rules, and a private server refuses to list them. */
function needsChildren(row: AzureList, { properties }: Kept): boolean {
  return !row.read({ own: (schema, builder) => builder(schema.parse(properties)), children: () => undefined });
}

function childPages({ client }: Session, path: string, child: ArmChild): PageSource<Kept> {
  const item = keeping(child.schema);
  if (!child.path.includes("/")) return restPages(client, path, item);
  return async (_link, signal) => ({ items: [parseReply(item, await restCall(client, path, signal))] });
}

/** Saves one type of child for all the services, and names those that answered and those that did not. */
async function readChildren(session: Session, row: AzureList, child: ArmChild, ids: string[]): Promise<void> {
  const { reader, subscriptionId } = session;
  const type = childType(row, child);
  const lists = await Promise.all(
    ids.map((id) => {
      const call = { permission: `${type}/read`, item: shortId(id), absent: isNotFound };
      return reader.list(call, childPages(session, pathUnder(id, child.path, row.apiVersion), child));
    }),
  );
  const parents = ids.filter((_, index) => lists[index]);
  const value = lists.flatMap((items) => items ?? []);
  const unread = ids.filter((_, index) => lists[index] === undefined);
  const body = { type, subscriptionId, parents, ...(unread.length > 0 && { unread }), value };
  if (parents.length + unread.length > 0) reader.save(`${row.kind}.${lastSegment(type)}`, body);
}

async function readKind(session: Session, row: AzureList): Promise<void> {
  const { type, apiVersion, children = [] } = row;
  const pages = restPages(session.client, listPath(session, type, apiVersion), keeping(row.schema));
  const listed = await session.reader.list({ permission: `${type}/read`, absent: isUnregistered }, pages);
  if (listed === undefined) return;
  const value = listed ?? [];
  const ids = children.length > 0 ? value.filter((each) => needsChildren(row, each)).map(({ id }) => id) : [];
  await Promise.all([
    saveListed(session, row.kind, type, value),
    ...children.map((child) => readChildren(session, row, child, ids)),
  ]);
}

export async function readServiceLists(session: Session, { reads }: CollectOptions): Promise<void> {
  await Promise.all(AZURE_LISTS.filter(({ kind }) => reads?.(kind) ?? true).map((row) => readKind(session, row)));
}
