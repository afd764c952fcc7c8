import * as z from "zod";
import type { PrefixList } from "../../model/estate.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { addressPeer } from "../../model/rule.ts";
import { byId, groupBy, unique } from "../../util/collections.ts";
import { type AwsListings, foreignScope, list, tagList, text } from "./replies.ts";

// `describe-prefix-lists` prints the blocks itself; `describe-managed-prefix-lists` needs a second call.
const listSchema = z.object({
  PrefixListId: z.string(),
  PrefixListName: text,
  OwnerId: text,
  Tags: tagList,
  Cidrs: z.array(z.string()).nullish(),
});
const entriesSchema = z.object({
  PrefixListId: z.string(),
  Entries: list(z.object({ Cidr: z.string() })),
  NextToken: text,
});

export function readPrefixLists(listings: AwsListings, scope: string): PrefixList[] {
  const described = byId(
    listings.build("prefixLists", listSchema, (item) => ({
      id: item.PrefixListId,
      name: item.PrefixListName,
      tags: item.Tags,
      ownerScope: foreignScope(item.OwnerId, scope),
      entries: item.Cidrs?.map(addressPeer),
    })),
  );
  const pages = groupBy(
    listings.build("prefixListEntries", entriesSchema, (page) => ({
      id: page.PrefixListId,
      last: !page.NextToken,
      entries: page.Entries.map(({ Cidr }) => addressPeer(Cidr)),
    })),
    ({ id }) => id,
  );
  return unique([...described.keys(), ...pages.keys()]).map((id) => {
    const { name, tags = NO_TAGS, entries, ownerScope } = described.get(id) ?? {};
    const own = pages.get(id);
    const paged = own?.some(({ last }) => last) ? own.flatMap((page) => page.entries) : undefined;
    return {
      kind: "prefix-list",
      id,
      name: name ?? id,
      scope,
      networks: [],
      tags,
      entries: paged ?? entries,
      ownerScope,
    };
  });
}
