import type { TokenCredential } from "@azure/identity";
import pLimit from "p-limit";
import type { ScopeSelection } from "../shared/model/scope-selection.ts";
import type { ScopeListing, Snapshot } from "../shared/snapshot/snapshot.ts";
import { InputError } from "../shared/util/errors.ts";
import type { AwsCredentials } from "./aws/clients.ts";
import type { AwsAccounts } from "./aws/scopes.ts";
import type { AzureTenant } from "./azure/scopes.ts";
import type { ReadRetryPolicy } from "./scope-reader.ts";

const SCOPES_AT_ONCE = 6;
const EMPTY_LISTING: ScopeListing = { ids: [], failures: [] };

export interface CollectOptions {
  /** Called as each scope is finished. */
  readonly onProgress?: (done: number, total: number, scope: string) => void;
  /** By default, the SDK's own chain. */
  readonly awsCredentials?: AwsCredentials;
  /** By default, `DefaultAzureCredential`. */
  readonly azureCredential?: TokenCredential;
  /** A certificate (PEM) to trust for Azure Resource Manager in place of the public authorities. */
  readonly azureCa?: string;
  readonly retry?: Partial<ReadRetryPolicy>;
  /** Tries each permission once in place of reading, so that a snapshot has errors and no replies. */
  readonly probe?: boolean;
}

/**
 * Reads the selected clouds one step at a time. No step needs an earlier one, so each can run in another process;
 * steps on one object share credentials. A failed read is an error in a snapshot, never an exception.
 */
export class Clouds {
  readonly #selection: ScopeSelection;
  readonly #options: CollectOptions;
  #aws?: Promise<AwsAccounts>;
  #azure?: Promise<AzureTenant>;

  constructor(selection: ScopeSelection, options: CollectOptions = {}) {
    this.#selection = selection;
    this.#options = options;
  }

  /** The ids of the AWS accounts. */
  async listAccounts(): Promise<ScopeListing> {
    return this.#selection.aws ? (await this.#openAws()).list() : EMPTY_LISTING;
  }

  /** The scopes of one AWS account, excluded ones too. */
  async listAccountScopes(account: string): Promise<ScopeListing> {
    return (await this.#openAws()).listScopes(account);
  }

  /** The scopes of the Azure subscriptions, excluded ones too. */
  async listSubscriptionScopes(): Promise<ScopeListing> {
    return this.#selection.azure ? (await this.#openAzure()).listScopes() : EMPTY_LISTING;
  }

  /** Every scope of both clouds. */
  async listScopes(): Promise<ScopeListing> {
    const [accounts, azure] = await Promise.all([this.listAccounts(), this.listSubscriptionScopes()]);
    const aws = await pLimit(SCOPES_AT_ONCE).map(accounts.ids, (account) => this.listAccountScopes(account));
    return {
      ids: [...aws, azure].flatMap(({ ids }) => ids),
      failures: [accounts, ...aws, azure].flatMap(({ failures }) => failures),
    };
  }

  async collectScope(scope: string): Promise<Snapshot> {
    if (this.#selection.excludes(scope)) return { scope, replies: [], errors: [], skipped: true };
    const [cloud, account, region] = scope.split(":");
    if (cloud === "aws" && account && region) return (await this.#openAws()).collect(account, region);
    if (cloud === "azure" && account) return (await this.#openAzure()).collect(account);
    throw new InputError(`"${scope}" is no scope: expected aws:ACCOUNT:REGION or azure:SUBSCRIPTION`);
  }

  // The SDKs are slow to load, so each is imported only when its cloud is read.
  #openAws(): Promise<AwsAccounts> {
    const { aws = { regions: [] }, excludes } = this.#selection;
    this.#aws ??= import("./aws/scopes.ts").then(({ AwsAccounts }) => new AwsAccounts(aws, excludes, this.#options));
    return this.#aws;
  }

  #openAzure(): Promise<AzureTenant> {
    const named = this.#selection.azure?.subscriptions ?? [];
    this.#azure ??= import("./azure/scopes.ts").then(({ AzureTenant }) => new AzureTenant(named, this.#options));
    return this.#azure;
  }
}

/** Finds and reads all the selected scopes. */
export async function collect(selection: ScopeSelection, options: CollectOptions = {}): Promise<Snapshot[]> {
  const clouds = new Clouds(selection, options);
  const { ids, failures } = await clouds.listScopes();
  let done = 0;
  const snapshots = await pLimit(SCOPES_AT_ONCE).map(ids, async (scope) => {
    const snapshot = await clouds.collectScope(scope);
    options.onProgress?.(++done, ids.length, scope);
    return snapshot;
  });
  return [...failures, ...snapshots];
}
