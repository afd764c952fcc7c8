import * as z from "zod";
import type { GitHubCall, GitHubClient } from "./client.ts";

const PAGE_SIZE = 100;

/** Makes a call for every page of a list. The call's schema is that of one item. */
export async function listPages<T>(client: GitHubClient, ...[doing, route, item, params]: GitHubCall<T>): Promise<T[]> {
  const all: T[] = [];
  for (let page = 1; ; page++) {
    const items = await client.call(doing, route, z.array(item), { ...params, per_page: PAGE_SIZE, page });
    all.push(...items);
    if (items.length < PAGE_SIZE) return all;
  }
}
