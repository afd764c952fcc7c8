import { getContinuationToken, NetworkManagementClient } from "@azure/arm-network";
import { createHttpHeaders, createPipelineRequest, type PipelinePolicy, RestError } from "@azure/core-rest-pipeline";
import { type AccessToken, DefaultAzureCredential, type TokenCredential } from "@azure/identity";
import * as z from "zod";
import type { CollectOptions } from "../collect.ts";
import type { Page, ScopeReader } from "../scope-reader.ts";
import { tryParseJson } from "../transport.ts";
import { SIGN_IN } from "./errors.ts";
import { checkReplies } from "./replies.ts";

/** For the calls that the network SDK does not make. */
export const API_VERSION = "2025-05-01";
const RENEW_BEFORE_MS = 5 * 60_000;

/** One subscription, signed in. */
export interface Session {
  readonly reader: ScopeReader;
  readonly client: NetworkManagementClient;
  readonly subscriptionId: string;
}

export type PageSource<T> = (link: string | undefined, signal: AbortSignal) => Promise<Page<T>>;

/** The path that lists one type in the whole subscription. */
export function listPath({ subscriptionId }: Session, type: string, version: string = API_VERSION): string {
  return `/subscriptions/${encodeURIComponent(subscriptionId)}/providers/${type}?api-version=${version}`;
}

function endpoint(): string {
  return (process.env.AZURE_RESOURCE_MANAGER_URL || "https://management.azure.com").replace(/\/+$/, "");
}

async function checkEndpoint(): Promise<true> {
  if (URL.canParse(endpoint()) && new URL(endpoint()).protocol === "https:") return true;
  throw new Error(`AZURE_RESOURCE_MANAGER_URL must be an https URL, not "${endpoint()}".`);
}

/** One token for every subscription: some credentials, such as the Azure CLI's, start a process for each request. */
export function sharedCredential(given: TokenCredential | undefined): TokenCredential {
  let credential = given;
  let token: AccessToken | null = null;
  let pending: Promise<AccessToken | null> | undefined;
  return {
    async getToken(scopes, options) {
      credential ??= new DefaultAzureCredential();
      if (token && !options?.claims && token.expiresOnTimestamp - Date.now() > RENEW_BEFORE_MS) return token;
      pending ??= credential.getToken(scopes, options).finally(() => {
        pending = undefined;
      });
      token = await pending;
      return token;
    },
  };
}

/** Signs in first, so that missing credentials are one error and not one for each call. */
export async function connectAzure(
  reader: ScopeReader,
  subscription: string,
  options: CollectOptions,
): Promise<NetworkManagementClient | undefined> {
  if (!(await reader.get({ permission: "Azure Resource Manager" }, checkEndpoint))) return undefined;
  const credential = sharedCredential(options.azureCredential);
  const token = await reader.get({ permission: SIGN_IN }, async (abortSignal) => {
    const granted = await credential.getToken([`${endpoint()}/.default`], { abortSignal });
    if (!granted) throw new Error("The credential gave no token.");
    return granted;
  });
  if (!token) return undefined;

  const client = new NetworkManagementClient(credential, subscription, {
    endpoint: endpoint(),
    ...(options.azureCa && { tlsOptions: { ca: options.azureCa } }),
  });
  // `ScopeReader` does the retrying: the SDK gives up on a 429 that has no Retry-After.
  client.pipeline.removePolicy({ name: "defaultRetryPolicy" });
  client.pipeline.addPolicy(onlyResourceManager);
  client.pipeline.addPolicy(checkReplies, { afterPhase: "Deserialize" });
  return client;
}

const onlyResourceManager: PipelinePolicy = {
  name: "onlyResourceManager",
  async sendRequest(request, next) {
    const { origin } = new URL(request.url);
    // The SDK would follow a nextLink anywhere, and take our token along.
    if (origin !== new URL(endpoint()).origin) throw new Error(`Refused to follow a link to another host, ${origin}.`);
    return next(request);
  },
};

interface Pager<T> {
  byPage(settings: { continuationToken?: string }): AsyncIterableIterator<T[]>;
}

/** Takes an SDK list one page at a time, so that a retry repeats only the page that failed. */
export function sdkPages<T>(list: (options: { abortSignal: AbortSignal }) => Pager<T>): PageSource<T> {
  return async (continuationToken, abortSignal) => {
    const page = await list({ abortSignal }).byPage({ continuationToken }).next();
    return page.done ? { items: [] } : { items: page.value, next: getContinuationToken(page.value) };
  };
}

const ErrorBody = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

/** Makes a call that the network SDK does not have, through its pipeline: to a path or a link, and a POST if `posted`. */
export async function restCall(
  client: NetworkManagementClient,
  target: string,
  abortSignal: AbortSignal,
  posted?: object,
): Promise<unknown> {
  const url = target.startsWith("/") ? endpoint() + target : target;
  const headers = createHttpHeaders({ "content-type": "application/json" });
  const post = posted && { method: "POST" as const, headers, body: JSON.stringify(posted) };
  const response = await client.sendRequest(createPipelineRequest({ url, abortSignal, ...post }));
  const body = tryParseJson(response.bodyAsText);
  if (response.status === 200) return body;
  const { code, message = "" } = ErrorBody.safeParse(body).data?.error ?? {};
  throw new RestError(message, { code, statusCode: response.status, response });
}

/** Lists resources that the network SDK has no call for. */
export function restPages<T>(client: NetworkManagementClient, path: string, item: z.ZodType<T>): PageSource<T> {
  const List = z.object({ value: z.array(item), nextLink: z.string().nullish() });
  return async (link, abortSignal) => {
    const { value, nextLink } = parseReply(List, await restCall(client, link ?? path, abortSignal));
    return { items: value, next: nextLink };
  };
}

/** Lists the results of an action, whose pages are asked for by a token in the body. The SDK does not page these. */
export function actionPages<T>(client: NetworkManagementClient, path: string, item: z.ZodType<T>): PageSource<T> {
  // A link to more would be left unfollowed.
  const List = z.object({ value: z.array(item), skipToken: z.string().nullish(), nextLink: z.literal("").nullish() });
  return async (skipToken, abortSignal) => {
    const page = parseReply(List, await restCall(client, path, abortSignal, { skipToken }));
    return { items: page.value, next: page.skipToken };
  };
}

export function parseReply<T>(schema: z.ZodType<T>, reply: unknown): T {
  const list = schema.safeParse(reply);
  if (!list.success) throw new Error(`The reply is not the list that was asked for: ${z.prettifyError(list.error)}`);
  return list.data;
}
