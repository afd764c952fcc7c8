import { createHttpHeaders } from "@azure/core-rest-pipeline";
import { afterAll, afterEach, beforeEach, expect, it, vi } from "vitest";
import { federatedCredential } from "../../../adapters/azure/federation.ts";
import { collect } from "../../../adapters/collect.ts";
import { startArmServer } from "../../support/arm-server.ts";
import { startAwsServer } from "../../support/aws-server.ts";
import { IMPATIENT, SUBSCRIPTION } from "../../support/live-estate.ts";

const aws = await startAwsServer({ regions: {} });
const arm = await startArmServer({ subscriptions: { [SUBSCRIPTION]: [] } });
const IDENTITY = { tenantId: "00000000-0000-4000-8000-000000000001", clientId: "00000000-0000-4000-8000-000000000002" };

/** Scans Azure, with an HTTP client that answers in place of Microsoft Entra. */
async function scanFromAws() {
  const { token } = await arm.collectOptions.azureCredential.getToken();
  const asked = [];
  const httpClient = {
    async sendRequest(request) {
      asked.push({ path: new URL(request.url).pathname, ...Object.fromEntries(new URLSearchParams(request.body)) });
      const bodyAsText = JSON.stringify({ token_type: "Bearer", expires_in: 3600, access_token: token });
      return { request, status: 200, headers: createHttpHeaders(), bodyAsText };
    },
  };
  const azureCredential = federatedCredential(IDENTITY, { httpClient });
  const options = { ...arm.collectOptions, azureCredential, retry: IMPATIENT };
  return { asked, snapshots: await collect({ azure: { subscriptions: [] }, excludes: () => false }, options) };
}

beforeEach(() => {
  for (const [name, value] of Object.entries({ ...aws.env, ...arm.env })) vi.stubEnv(name, value);
  aws.reset();
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => Promise.all([aws.close(), arm.close()]));

it("trades the role's token for Azure's, and reads with it", async () => {
  const { asked, snapshots } = await scanFromAws();
  expect(snapshots).toMatchObject([{ scope: `azure:${SUBSCRIPTION}`, errors: [] }]);
  expect(aws.calls[0]).toMatchObject({
    call: "sts:GetWebIdentityToken",
    params: { "Audience.member.1": "api://AzureADTokenExchange", SigningAlgorithm: "RS256" },
  });
  expect(asked).toMatchObject([
    {
      path: `/${IDENTITY.tenantId}/oauth2/v2.0/token`,
      client_id: IDENTITY.clientId,
      client_assertion: "token-of-111111111111",
    },
  ]);
});

it("says how to turn federation on", async () => {
  aws.fail({ kind: "deny", code: "OutboundWebIdentityFederationDisabledException", message: "It is disabled." });
  const { snapshots } = await scanFromAws();
  expect(snapshots[0].errors[0].message).toMatch(/It is disabled.*enable-outbound-web-identity-federation/);
});
