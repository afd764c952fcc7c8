import { GetWebIdentityTokenCommand, STSClient } from "@aws-sdk/client-sts";
import {
  ClientAssertionCredential,
  type ClientAssertionCredentialOptions,
  type TokenCredential,
} from "@azure/identity";
import { messageOf } from "../../shared/util/errors.ts";
import { homeRegion } from "../aws/identity.ts";
import { checkReplies } from "../aws/replies.ts";

const AUDIENCE = "api://AzureADTokenExchange";
const TIMEOUT_MS = 20_000;

/** The Azure identity that trusts the AWS role. Neither id is a secret. */
export interface AzureIdentity {
  readonly tenantId: string;
  readonly clientId: string;
}

/** Signs in to Azure with a token that AWS issues for the current role, so that no key is stored. */
export function federatedCredential(
  { tenantId, clientId }: AzureIdentity,
  options?: ClientAssertionCredentialOptions,
): TokenCredential {
  return new ClientAssertionCredential(tenantId, clientId, awsToken, options);
}

async function awsToken(): Promise<string> {
  const sts = checkReplies(new STSClient({ region: await homeRegion([]) }));
  try {
    const command = new GetWebIdentityTokenCommand({
      Audience: [AUDIENCE],
      SigningAlgorithm: "RS256",
      DurationSeconds: 300,
    });
    const { WebIdentityToken } = await sts.send(command, { abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!WebIdentityToken) throw new Error("The reply holds no token.");
    return WebIdentityToken;
  } catch (error) {
    throw new Error(
      `AWS gave no token for Azure: ${messageOf(error)} The role needs sts:GetWebIdentityToken, and the account ` +
        "`aws iam enable-outbound-web-identity-federation`.",
    );
  } finally {
    sts.destroy();
  }
}
