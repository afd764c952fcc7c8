import { AssumeRoleCommand, GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import type { ScopeReader } from "../scope-reader.ts";
import { type AwsCredentials, awsClient } from "./clients.ts";

const RENEW_BEFORE_MS = 5 * 60_000;
/** The commercial regions that no account has to enable. The list is closed: newer regions are all opt-in. */
const ALWAYS_ENABLED =
  /^(us-(east|west)-[12]|ca-central-1|sa-east-1|eu-(west-[123]|central-1|north-1)|ap-(south-1|southeast-[12]|northeast-[123]))$/;
const OTHER_PARTITION = /^(cn|us-gov|eusc|\w+-iso\w?)-/;

type Provider = STSClient["config"]["credentials"];
type Keys = Awaited<ReturnType<Provider>>;

export interface AccountAccess {
  /** One provider for all the regions, so that a role is assumed, or a credential process run, only once. */
  readonly credentials: Provider;
  /** The region for account-wide calls. */
  readonly home: string;
}

export interface Caller extends AccountAccess {
  readonly account: string;
  readonly partition: string;
}

/** The configured region, else one in the same partition as the named ones that is always enabled. */
export async function homeRegion(named: readonly string[]): Promise<string> {
  try {
    return await new STSClient().config.region();
  } catch {
    return named.find((region) => OTHER_PARTITION.test(region)) ?? "us-east-1";
  }
}

export async function identifyCaller(
  reader: ScopeReader,
  regions: readonly string[],
  given: AwsCredentials,
): Promise<Caller | undefined> {
  const home = await homeRegion(regions);
  const sts = awsClient(STSClient, home, given);
  const caller = await reader.get({ permission: "sts:GetCallerIdentity" }, async (abortSignal) => {
    const { Account, Arn } = await sts.send(new GetCallerIdentityCommand(), { abortSignal });
    if (!Account) throw new Error("The reply names no account.");
    return { account: Account, partition: Arn?.split(":")[1] ?? "aws", credentials: sts.config.credentials, home };
  });
  return caller ?? undefined;
}

/** Access through a role, which is assumed when it is first used and again before its session ends. */
export function roleAccess(caller: Caller, RoleArn: string, ExternalId: string | undefined): AccountAccess {
  // STS in an opt-in region refuses a role whose account has not enabled that region.
  const home = ALWAYS_ENABLED.test(caller.home) || OTHER_PARTITION.test(caller.home) ? caller.home : "us-east-1";

  async function assume(): Promise<Keys> {
    const sts = awsClient(STSClient, home, caller.credentials);
    const command = new AssumeRoleCommand({ RoleArn, ExternalId, RoleSessionName: "driftwall" });
    const { Credentials } = await sts.send(command).finally(() => sts.destroy());
    const { AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, SessionToken, Expiration } = Credentials ?? {};
    if (!accessKeyId || !secretAccessKey) throw new Error("The reply holds no credentials.");
    return { accessKeyId, secretAccessKey, sessionToken: SessionToken, expiration: Expiration };
  }

  let keys: Keys | undefined;
  async function credentials(): Promise<Keys> {
    if (!keys || (keys.expiration?.getTime() ?? 0) - Date.now() < RENEW_BEFORE_MS) keys = await assume();
    return keys;
  }
  return { credentials, home };
}
