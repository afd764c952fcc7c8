// The settings that a deployment passes to its functions, as JSON in DRIFTWALL_SETTINGS. They hold no secret.

import * as z from "zod";
import { MAX_HISTORY_DAYS } from "../history/retention.ts";
import { globMatches } from "../model/match.ts";
import type { AwsSelection, ScopeSelection } from "../model/scope-selection.ts";
import { SERVICE_KINDS, type ServiceKind } from "../model/service-lists/all.ts";
import { InputError } from "../util/errors.ts";
import { texts } from "../util/schemas.ts";

const settingsSchema = z.strictObject({
  /** The name of the secret that holds the variables of the destinations and of GitHub. */
  secret: z.string(),
  /** Left out, the baseline is the one that was packed with the code. */
  github: z.strictObject({ repository: z.string(), ref: z.string().optional(), paths: texts }).optional(),
  /** A cloud is read only if it is here. What is given replaces what the baseline's `scopes` say. */
  aws: z
    .strictObject({
      regions: texts.optional(),
      accounts: texts.optional(),
      organization: z.strictObject({ units: texts, excludedUnits: texts }).optional(),
      role: z.string().optional(),
      externalId: z.string().optional(),
    })
    .optional(),
  azure: z.strictObject({ subscriptions: texts.optional() }).optional(),
  /** Globs on scope ids, besides those of the baseline. */
  exclude: texts.optional(),
  /** Kinds of service list, besides those of the baseline. */
  excludeKinds: z.array(z.enum(SERVICE_KINDS)).readonly().optional(),
  reportLocation: z.string().optional(),
  historyDays: z.int().min(1).max(MAX_HISTORY_DAYS).optional(),
});

export type DeploymentSettings = z.output<typeof settingsSchema>;

/** What a deployment must know of a baseline to grant what it needs. */
export interface BaselineNeeds {
  readonly aws?: AwsSelection;
  readonly readsAzure: boolean;
  readonly routesByUnit: boolean;
  readonly excludedKinds: readonly ServiceKind[];
  /** The ARNs of the SNS topics that alerts go to. */
  readonly topics: readonly string[];
  /** The Security Hubs that findings go to. One with no region is in the deployment's own. */
  readonly hubs: readonly { readonly region?: string }[];
  /** The URLs of Terraform state. */
  readonly remotes: readonly string[];
  readonly files: readonly string[];
  readonly notices: readonly string[];
}

export function parseSettings(text: string | undefined): DeploymentSettings {
  try {
    return settingsSchema.parse(JSON.parse(text ?? ""));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : "it is not JSON";
    throw new InputError(`DRIFTWALL_SETTINGS cannot be used: ${cause}`);
  }
}

export function selectScopes(settings: DeploymentSettings, written: ScopeSelection): ScopeSelection {
  const { aws, azure, exclude = [], excludeKinds = [] } = settings;
  const isChosen = Boolean(aws?.accounts ?? aws?.organization);
  return {
    aws: aws && {
      regions: aws.regions ?? written.aws?.regions ?? [],
      accounts: isChosen ? aws.accounts : written.aws?.accounts,
      organization: isChosen ? aws.organization : written.aws?.organization,
      role: aws.role ?? written.aws?.role,
      externalId: aws.externalId ?? written.aws?.externalId,
    },
    azure: azure && { subscriptions: azure.subscriptions ?? written.azure?.subscriptions ?? [] },
    excludes: (scope) =>
      written.excludes(scope) || exclude.some((glob) => globMatches(glob.toLowerCase(), scope.toLowerCase())),
    excludedKinds: [...(written.excludedKinds ?? []), ...excludeKinds],
  };
}
