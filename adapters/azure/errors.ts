import { isRestError, type RestError } from "@azure/core-rest-pipeline";
import { messageOf } from "../../shared/util/errors.ts";
import type { Diagnosis } from "../request-sender.ts";
import { NETWORK_ERROR, retryAfterSeconds } from "../transport.ts";

/** Takes the place of a permission's name in an error, when no token could be had. */
export const SIGN_IN = "Microsoft Entra sign-in";

const HOW_TO_SIGN_IN =
  "Sign in to Azure: run `az login`, set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or use a " +
  "managed identity.";

export function diagnoseAzure(error: unknown, permission: string, subscription?: string): Diagnosis {
  const message = messageOf(error);
  if (permission === SIGN_IN) {
    // A chain of credentials that all fail gives a paragraph for each.
    const [summary = message] = message.split("\n");
    return { message: summary, hint: HOW_TO_SIGN_IN, transient: false };
  }
  if (!isRestError(error)) return { message, transient: false };
  const { code, statusCode = 0 } = error;
  return {
    code: code ?? (statusCode ? `HTTP ${statusCode}` : undefined),
    message: message || `The call failed with status ${statusCode}.`,
    hint: hintFor(error, permission, subscription),
    denied: statusCode === 403 && code?.endsWith("AuthorizationFailed"),
    transient: [408, 429, 500, 502, 503, 504].includes(statusCode) || isBrokenConnection(error),
    retryAfterMs: retryAfterSeconds(error.response?.headers.get("retry-after")) * 1000,
  };
}

/** A body that was cut short is a parse error. */
function isBrokenConnection({ code = "", statusCode = 200 }: RestError): boolean {
  return NETWORK_ERROR.test(code) || code === "REQUEST_SEND_ERROR" || (code === "PARSE_ERROR" && statusCode === 200);
}

function hintFor({ code, statusCode }: RestError, permission: string, subscription?: string): string | undefined {
  if (code === "InvalidAuthenticationTokenTenant") return "The subscription is in another tenant: set AZURE_TENANT_ID.";
  if (statusCode === 401) return HOW_TO_SIGN_IN;
  if (subscription === undefined) return statusCode === 403 ? "Name the subscriptions with --subscription." : undefined;
  if (code === "SubscriptionNotFound" || code === "InvalidSubscriptionId") {
    return "Give the subscription's id, as `az account list` shows it, and sign in to its tenant.";
  }
  if (statusCode !== 403) return undefined;
  return (
    `Give the identity that scans the Reader role, or a role with ${permission}. To leave the subscription out, ` +
    `exclude it in the baseline: scopes: { exclude: ["azure:${subscription}"] }`
  );
}

/** Only Azure's own code says that a resource is absent: a proxy, or a subscription that is gone, gives a 404 too. */
export function isNotFound(error: unknown): boolean {
  return isRestError(error) && error.statusCode === 404 && /^(?!Subscription)\w*NotFound$/.test(error.code ?? "");
}

/** A subscription that never registered a resource provider has none of its resources. */
export function isUnregistered(error: unknown): boolean {
  return isRestError(error) && /^(MissingSubscriptionRegistration|SubscriptionNotRegistered)$/.test(error.code ?? "");
}
