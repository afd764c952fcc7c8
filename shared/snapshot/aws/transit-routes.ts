// The routes of transit gateways. Each reply is one page of the search of one table.
import * as z from "zod";
import type { TransitRoute, TransitTable } from "../../model/aws-hubs.ts";
import type { PrefixList } from "../../model/estate.ts";
import { prefixLength } from "../../model/network.ts";
import { cidr } from "../../packets/address.ts";
import { byId, groupBy } from "../../util/collections.ts";
import { type AwsListings, list, nameOf, tagList, text } from "./replies.ts";

const routeSchema = z.object({
  DestinationCidrBlock: text,
  PrefixListId: text,
  State: text,
  Type: text,
  TransitGatewayAttachments: list(z.object({ TransitGatewayAttachmentId: text, ResourceId: text, ResourceType: text })),
});

const searchSchema = z.object({
  TransitGatewayRouteTableId: z.string(),
  Routes: list(routeSchema),
  AdditionalRoutesAvailable: z.boolean().nullish(),
  NextToken: text,
});

const tableSchema = z.object({ TransitGatewayRouteTableId: z.string(), Tags: tagList });

type RankedRoute = TransitRoute & { readonly rank: number };

interface Page {
  readonly table: string;
  readonly routes: readonly RankedRoute[];
  readonly isLast: boolean;
  readonly gap?: string;
}

/** Undefined for a prefix list that was not read. */
function toRoutes(
  route: z.output<typeof routeSchema>,
  lists: ReadonlyMap<string, PrefixList>,
): RankedRoute[] | undefined {
  const { DestinationCidrBlock: block, PrefixListId: listId } = route;
  const attachments = (route.State === "blackhole" ? [] : route.TransitGatewayAttachments).map((each) => ({
    kind: each.ResourceType ?? "an attachment",
    resource: each.ResourceId ?? each.TransitGatewayAttachmentId ?? "an attachment",
  }));
  // An active route that names no attachment is no blackhole.
  if (route.State === "active" && attachments.length === 0)
    attachments.push({ kind: "an attachment", resource: "an attachment" });
  // Among equal prefixes a static route beats a prefix list, and both beat a propagated route.
  const tie = route.Type === "propagated" ? 0 : 2 - Number(!block);
  const entries = block ? [{ text: block, endpoints: cidr(block) }] : lists.get(listId ?? "")?.entries;
  const destination = block || (listId ?? "");
  return entries?.map((entry) => ({
    destination,
    ranges: entry.endpoints,
    attachments,
    rank: prefixLength(entry.text) * 3 + tie,
  }));
}

function toPage(reply: z.output<typeof searchSchema>, lists: ReadonlyMap<string, PrefixList>): Page {
  const live = reply.Routes.filter(({ State }) => /^(active|blackhole)$/.test(State ?? "active"));
  const routes = live.map((route) => toRoutes(route, lists));
  const unread = live[routes.indexOf(undefined)];
  return {
    table: reply.TransitGatewayRouteTableId,
    routes: routes.flatMap((each) => each ?? []),
    isLast: !reply.AdditionalRoutesAvailable && !reply.NextToken,
    gap: unread && `the ranges of ${unread.PrefixListId ?? "a route"} were not read`,
  };
}

/** Only the tables whose routes were searched. */
export function readTransitTables(listings: AwsListings, prefixLists: readonly PrefixList[]): TransitTable[] {
  const lists = byId(prefixLists);
  const tags = new Map(
    listings.read("transitTables", tableSchema).map((each) => [each.TransitGatewayRouteTableId, each.Tags]),
  );
  const pages = [
    ...listings.build("transitRoutes", searchSchema, (reply) => toPage(reply, lists)),
    ...listings.build("staticTransitRoutes", searchSchema, (reply) => ({ ...toPage(reply, lists), isLast: false })),
  ];
  return [...groupBy(pages, ({ table }) => table)].map(([id, own]) => ({
    id,
    name: nameOf(tags.get(id) ?? new Map(), id),
    routes: own.flatMap(({ routes }) => routes).sort((a, b) => b.rank - a.rank),
    gap: own.some(({ isLast }) => isLast) ? own.find(({ gap }) => gap)?.gap : "only some of its routes were read",
  }));
}
