import {
  type Account,
  ListAccountsCommand,
  ListAccountsForParentCommand,
  ListOrganizationalUnitsForParentCommand,
  OrganizationsClient,
} from "@aws-sdk/client-organizations";
import type { AwsSelection } from "../../shared/model/scope-selection.ts";
import type { ScopeReader } from "../scope-reader.ts";
import { clientConfig, listAll } from "./clients.ts";
import type { AccountAccess } from "./identity.ts";

/** The ids of the active accounts. A unit that cannot be listed is recorded as an error, and the rest are read. */
export async function listOrganization(
  reader: ScopeReader,
  { home, credentials }: AccountAccess,
  { units, excludedUnits }: NonNullable<AwsSelection["organization"]>,
): Promise<string[]> {
  const client = new OrganizationsClient(clientConfig(home, credentials));
  const chosen = await (units.length > 0 ? accountsUnder(reader, client, units) : allAccounts(reader, client));
  const excluded = new Set((await accountsUnder(reader, client, excludedUnits)).map(({ Id }) => Id));
  client.destroy();
  return chosen.filter((account) => isActive(account) && !excluded.has(account.Id)).flatMap(({ Id }) => Id ?? []);
}

/** `State` replaces `Status`. An account that says neither is read rather than missed. */
function isActive({ State, Status }: Account): boolean {
  return (State ?? Status ?? "ACTIVE") === "ACTIVE";
}

async function allAccounts(reader: ScopeReader, client: OrganizationsClient): Promise<Account[]> {
  const accounts = await listAll(
    reader,
    { permission: "organizations:ListAccounts" },
    "Accounts",
    (NextToken, options) => client.send(new ListAccountsCommand({ NextToken }), options),
  );
  return accounts ?? [];
}

async function accountsUnder(
  reader: ScopeReader,
  client: OrganizationsClient,
  units: readonly string[],
): Promise<Account[]> {
  const found: Account[] = [];
  // One call at a time, as Organizations allows only a few each second. The set grows while it is walked.
  const parents = new Set(units);
  for (const ParentId of parents) {
    const accounts = await listAll(
      reader,
      { permission: "organizations:ListAccountsForParent", item: ParentId },
      "Accounts",
      (NextToken, options) => client.send(new ListAccountsForParentCommand({ ParentId, NextToken }), options),
    );
    const children = await listAll(
      reader,
      { permission: "organizations:ListOrganizationalUnitsForParent", item: ParentId },
      "OrganizationalUnits",
      (NextToken, options) =>
        client.send(new ListOrganizationalUnitsForParentCommand({ ParentId, NextToken }), options),
    );
    found.push(...(accounts ?? []));
    for (const { Id } of children ?? []) if (Id) parents.add(Id);
  }
  return found;
}
