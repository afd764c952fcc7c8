import {
  bearerTokenAuthenticationPolicy,
  createDefaultHttpClient,
  createPipelineFromOptions,
  createPipelineRequest,
} from "@azure/core-rest-pipeline";
import type { TokenCredential } from "@azure/identity";
import * as z from "zod";
import { tryParseJson } from "../transport.ts";

const TIMEOUT_MS = 30_000;
const Secret = z.object({ value: z.string() });

const HINTS: Readonly<Record<number, string>> = {
  403: "the identity needs the Key Vault Secrets User role, and the secret must be enabled",
  404: "deploy with the `secret` parameter, or create it with `az keyvault secret set`",
};

/** Reads the current value of `https://VAULT.vault.azure.net/secrets/NAME`. No message quotes the reply. */
export async function readVaultSecret(address: string, credential: TokenCredential): Promise<string> {
  const url = new URL(`${address}?api-version=7.4`);
  // The token is for the service, whose name differs in each sovereign cloud.
  const scopes = `https://${url.host.replace(/^[^.]+\.(?=vault\.)/, "")}/.default`;
  const pipeline = createPipelineFromOptions({});
  pipeline.addPolicy(bearerTokenAuthenticationPolicy({ credential, scopes }));

  const request = createPipelineRequest({ url: url.href, abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
  const { status, bodyAsText } = await pipeline.sendRequest(createDefaultHttpClient(), request);
  if (status !== 200) throw new Error([`HTTP ${status}`, HINTS[status]].filter(Boolean).join(": "));
  const secret = Secret.safeParse(tryParseJson(bodyAsText)).data;
  if (!secret) throw new Error("the reply did not come from Key Vault");
  return secret.value;
}
