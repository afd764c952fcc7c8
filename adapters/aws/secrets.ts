import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { SDK_TIMEOUTS } from "../transport.ts";

export async function readAwsSecret(name: string): Promise<string> {
  const client = new SecretsManagerClient({ requestHandler: SDK_TIMEOUTS });
  const reply = await client.send(new GetSecretValueCommand({ SecretId: name })).finally(() => client.destroy());
  return reply.SecretString ?? Buffer.from(reply.SecretBinary ?? []).toString();
}
