// Choosing which clouds to read, and reading them.

import type { Command } from "commander";
import type { CollectOptions } from "../adapters/collect.ts";
import {
  type AwsSelection,
  parseAccount,
  parseExternalId,
  parseKind,
  parseRole,
  parseUnit,
  type ScopeSelection,
} from "../shared/model/scope-selection.ts";

import type { Snapshot } from "../shared/snapshot/snapshot.ts";
import { InputError } from "../shared/util/errors.ts";
import { notify, withProgress } from "./terminal.ts";

const MAX_SCOPE_SECONDS = 86_400;

export interface LiveOptions {
  readonly aws?: boolean;
  readonly region?: readonly string[];
  readonly account?: readonly string[];
  readonly org?: boolean;
  readonly ou?: readonly string[];
  readonly excludeOu?: readonly string[];
  readonly role?: string;
  readonly externalId?: string;
  readonly azure?: boolean;
  readonly subscription?: readonly string[];
  readonly excludeKind?: readonly string[];
  readonly scopeTimeout?: number;
}

/** The flags that choose scopes. Their order is part of a stored key. */
export function scopeFlags(options: LiveOptions): LiveOptions {
  const { aws, region, account, org, ou, excludeOu, azure, subscription } = options;
  return { aws, region, account, org, ou, excludeOu, azure, subscription };
}

/** An empty value, as from a variable that is not set, must not widen the choice to everything. */
function commaSeparated(
  parse: (text: string) => string,
  listed = "regions, accounts, units or subscriptions",
): (value: string, earlier?: readonly string[]) => string[] {
  return (value, earlier = []) => {
    const items = value.split(",").filter((each) => each.trim());
    if (items.length === 0) throw new InputError(`a list of ${listed} is empty`);
    return [...earlier, ...items.map(parse)];
  };
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (seconds > 0 && seconds <= MAX_SCOPE_SECONDS) return seconds;
  throw new InputError(`--scope-timeout takes seconds, above 0 and up to ${MAX_SCOPE_SECONDS}, not "${text}"`);
}

export function withLiveOptions(command: Command): Command {
  const names = commaSeparated((name) => name.trim());
  const units = commaSeparated(parseUnit);
  return command
    .option("--aws", "read AWS with the current credentials")
    .option("--region <name...>", "only these AWS regions (default: all enabled)", names)
    .option("--account <id...>", "these AWS accounts (default: the credentials' own)", commaSeparated(parseAccount))
    .option("--org", "every active account of the AWS organisation")
    .option("--ou <id...>", "only the accounts under these organisational units", units)
    .option("--exclude-ou <id...>", "skip the accounts under these units", units)
    .option("--role <name>", "the role to assume in other accounts", parseRole)
    .option("--external-id <text>", "the external id that the role asks for", parseExternalId)
    .option("--azure", "read Azure with the current credentials")
    .option("--subscription <id...>", "only these Azure subscriptions (default: all)", names)
    .option(
      "--exclude-kind <kind...>",
      "skip the allowlists of these services, such as s3-bucket",
      commaSeparated(parseKind, "kinds"),
    )
    .option(
      "--scope-timeout <seconds>",
      "stop reading a region or subscription after this long, and report it as partial (default: 900)",
      parseSeconds,
    );
}

/** Flags, if any are given, choose the clouds; the baseline then only supplies the settings that they omit. */
export function selectScopes(
  options: LiveOptions & { readonly snapshot?: readonly string[] },
  declared: ScopeSelection,
): ScopeSelection {
  const { region, account, org, ou, excludeOu, subscription } = options;
  const aws = options.aws ?? region ?? account ?? org ?? ou ?? excludeOu;
  const azure = options.azure ?? subscription;
  const byFlags = aws ?? azure ?? options.snapshot;
  const selection = {
    aws: (byFlags ? aws : declared.aws) ? selectAws(options, declared.aws) : undefined,
    azure: (byFlags ? azure : declared.azure)
      ? { subscriptions: subscription ?? declared.azure?.subscriptions ?? [] }
      : undefined,
    excludes: declared.excludes,
    excludedKinds: declared.excludedKinds,
  };
  if ((options.role ?? options.externalId) && !selection.aws?.accounts && !selection.aws?.organization) {
    throw new InputError(
      "--role and --external-id are for other accounts: choose the accounts with --org, --ou or --account",
    );
  }
  if (selection.aws?.organization && !selection.aws.role) {
    throw new InputError(
      "an organisation is read through a role: give --role NAME, or scopes.aws.role in the baseline",
    );
  }
  return selection;
}

function selectAws(options: LiveOptions, declared: AwsSelection | undefined): AwsSelection {
  const { account, org, ou, excludeOu } = options;
  const replaced = account ?? org ?? ou;
  const declaredOrg = declared?.organization;
  const organization = {
    units: ou ?? (org ? [] : (declaredOrg?.units ?? [])),
    excludedUnits: [...(excludeOu ?? []), ...(declaredOrg?.excludedUnits ?? [])],
  };
  const usesOrg = replaced ? (org ?? ou) : declaredOrg;
  if (excludeOu && !usesOrg) throw new InputError("--exclude-ou needs --org or --ou");
  return {
    regions: options.region ?? declared?.regions ?? [],
    accounts: replaced ? account : declared?.accounts,
    organization: usesOrg ? organization : undefined,
    role: options.role ?? declared?.role,
    externalId: options.externalId ?? declared?.externalId,
  };
}

/** With `probe`, tries each permission in place of reading. */
export async function collectLive(
  selection: ScopeSelection,
  { probe, scopeTimeout, wantedUnits }: LiveOptions & Pick<CollectOptions, "probe" | "wantedUnits">,
): Promise<Snapshot[]> {
  if (!selection.aws && !selection.azure) return [];
  const { collect } = await import("../adapters/collect.ts");
  return withProgress((show) => {
    show("Finding scopes…");
    const onProgress = (done: number, total: number, scope: string): void =>
      show(probe ? `Tried ${done} of ${total} scopes` : `Read ${done} of ${total} scopes (${scope})`);
    return collect(selection, {
      probe,
      withNames: !probe,
      wantedUnits,
      onProgress,
      onNotice: notify,
      retry: scopeTimeout ? { scopeMs: scopeTimeout * 1000 } : {},
    });
  });
}
