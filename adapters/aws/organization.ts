import * as Org from "@aws-sdk/client-organizations";
import type { AwsSelection } from "../../shared/model/scope-selection.ts";
import type { Call, ScopeReader } from "../scope-reader.ts";
import { awsClient, listAll } from "./clients.ts";
import type { AccountAccess } from "./identity.ts";

type Client = Org.OrganizationsClient;

/** The ids of the active accounts. A unit that cannot be listed is recorded as an error, and the rest are read. */
export async function listOrganization(
  reader: ScopeReader,
  { home, credentials }: AccountAccess,
  { units, excludedUnits }: NonNullable<AwsSelection["organization"]>,
): Promise<string[]> {
  const client = awsClient(Org.OrganizationsClient, home, credentials);
  const chosen = await (units.length > 0 ? accountsUnder(reader, client, units) : allAccounts(reader, client));
  const excluded = new Set((await accountsUnder(reader, client, excludedUnits)).map(({ Id }) => Id));
  client.destroy();
  return chosen.filter((account) => isActive(account) && !excluded.has(account.Id)).flatMap(({ Id }) => Id ?? []);
}

/** `State` replaces `Status`. An account that says neither is read rather than missed. */
function isActive({ State, Status }: Org.Account): boolean {
  return (State ?? Status ?? "ACTIVE") === "ACTIVE";
}

async function allAccounts(reader: ScopeReader, client: Client): Promise<Org.Account[]> {
  const call = { permission: "organizations:ListAccounts" };
  const accounts = await listAll(reader, call, "Accounts", (NextToken, options) =>
    client.send(new Org.ListAccountsCommand({ NextToken }), options),
  );
  return accounts ?? [];
}

async function accountsUnder(reader: ScopeReader, client: Client, units: readonly string[]): Promise<Org.Account[]> {
  const found: Org.Account[] = [];
  // One call at a time, as Organizations allows only a few each second. The set grows while it is walked.
  const parents = new Set(units);
  for (const ParentId of parents) {
    const call = (kind: string): Call => ({ permission: `organizations:List${kind}ForParent`, item: ParentId });
    const accounts = await listAll(reader, call("Accounts"), "Accounts", (NextToken, options) =>
      client.send(new Org.ListAccountsForParentCommand({ ParentId, NextToken }), options),
    );
    const children = await listAll(reader, call("OrganizationalUnits"), "OrganizationalUnits", (NextToken, options) =>
      client.send(new Org.ListOrganizationalUnitsForParentCommand({ ParentId, NextToken }), options),
    );
    found.push(...(accounts ?? []));
    for (const { Id } of children ?? []) if (Id) parents.add(Id);
  }
  return found;
}
