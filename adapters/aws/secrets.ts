import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { SDK_TIMEOUTS } from "../transport.ts";
import { checkReplies } from "./replies.ts";

export async function readAwsSecret(name: string): Promise<string> {
  const client = checkReplies(new SecretsManagerClient({ requestHandler: SDK_TIMEOUTS }));
  const reply = await client.send(new GetSecretValueCommand({ SecretId: name })).finally(() => client.destroy());
  const value = reply.SecretString ?? (reply.SecretBinary && Buffer.from(reply.SecretBinary).toString());
  if (value === undefined) throw new Error("The reply to GetSecretValue holds no secret.");
  return value;
}
