// The Terraform that is not read: broken roots, skipped folders, and modules whose source is not at hand.

import { posix } from "node:path";
import type { RootCause } from "../../../model/root-cause.ts";
import { attempt, InputError } from "../../../util/errors.ts";
import { shortHash } from "../../../util/hash.ts";
import type { Files } from "../../../util/io.ts";
import type { OpenArgument } from "../../model/baseline.ts";
import { suggestsFirewall, tryText, type UnreadPart, unreadKey, unreadPart } from "../../unread-parts.ts";
import { findOpenArguments } from "../../values/open-arguments.ts";

import { literalArgument } from "./declarations.ts";
import type { Block } from "./hcl/syntax/ast.ts";
import type { UnreadModule } from "./module-instance.ts";
import { isSourceFile, UNIT_FILE } from "./recognise.ts";

const FIREWALL_NAME = /security.?group|firewall|bastion|(allow|white).?list|(?<![a-z])n?sgs?(?![a-z])/i;
const RULE_ARGUMENT =
  /^(\w+_)?(ingress|egress|inbound|outbound)|(security|sg|firewall)\w*_rules?$|cidr_blocks$|^cidrs$|(allow|white|authorized|trusted)\w*(cidr|_ip|range|port|security_group)|^(create_security_group|security_group_id)$|source_address/;
const OPEN_RANGE = /"(0\.0\.0\.0|::)\/0"/;

/** Registry modules that declare no security group and no rule, though some take an allowlist. */
const WITHOUT_FIREWALL = new RegExp(
  `^(registry\\.(terraform\\.io|opentofu\\.org)/)?(${[
    "terraform-aws-modules/(acm|cloudfront|cloudwatch|dynamodb-table|ecr|eventbridge|iam|key-pair|kms|lambda|notify-slack|route53|s3-bucket|secrets-manager|sns|sqs|ssm-parameter|step-functions|eks-pod-identity)/aws",
    "terraform-aws-modules/(appconfig|appsync|autoscaling|customer-gateway|elb|global-accelerator|rds|rds-proxy|transit-gateway|vpn-gateway)/aws",
    "terraform-aws-modules/eks/aws//modules/(aws-auth|fargate-profile|karpenter)",
    "cloudposse/(label/(null|terraform)|(acm-request-certificate|dynamodb|ecr|iam-policy|iam-role|key-pair|kms-key|route53-alias|route53-cluster-hostname|s3-bucket|s3-log-storage|sns-topic|ssm-parameter-store|tfstate-backend)/aws)",
    "Azure/(naming|regions|avm-utl-regions|avm-res-(keyvault-vault|resources-resourcegroup|storage-storageaccount|operationalinsights-workspace))/azurerm",
    "hashicorp/(subnets/cidr|dir/template)",
  ].join("|")})(//|$)`,
  "i",
);

/** A registry's modules for a provider that has no security group and no NSG. */
const OTHER_PROVIDER =
  /^(registry\.[\w.]+\/)?[\w-]+\/[\w-]+\/(google|oci|alicloud|digitalocean|hcloud|github|gitlab|cloudflare|datadog|pagerduty|okta|azuread|random|tls)(\/\/|$)/;

/** The registry publishes GitHub's `OWNER/terraform-PROVIDER-NAME` as `OWNER/NAME/PROVIDER`. */
function registryAddress(source: string): string {
  const repository = /^(?:git::)?(?:\w+:\/\/)?(?:git@)?github\.com[:/]([\w-]+)\/terraform-([a-z]+)-([\w-]+)(?:\.git)?/;
  return source
    .replace(/\?.*/, "")
    .replace(/^tfr:\/\/\/?/, "")
    .replace(repository, "$1/$3/$2");
}

export function holdsNoFirewall({ call }: UnreadModule): boolean {
  const address = registryAddress(literalArgument(call, "source") ?? "");
  const givesList = (): boolean => /"ip_rules"|aws:SourceIp/i.test(JSON.stringify([...call.attributes.values()]));
  return (WITHOUT_FIREWALL.test(address) && !givesList()) || OTHER_PROVIDER.test(address);
}

function isCode(name: string): boolean {
  return isSourceFile(name) || name === UNIT_FILE;
}

/** All the source in a folder, or nothing if some of it cannot be had. */
async function folderText(folder: string, files: Files): Promise<string | undefined> {
  const names = await attempt(async () => ((await files.kind(folder)) === "folder" ? files.list(folder) : []));
  if (names instanceof InputError) return undefined;
  const texts: (string | undefined)[] = [];
  for (const name of names.filter(isCode)) texts.push(await tryText(files, posix.join(folder, name)));
  return texts.includes(undefined) ? undefined : texts.join("\n");
}

export async function brokenRoot(folder: string, error: InputError, files: Files): Promise<UnreadPart> {
  const text = await folderText(folder, files);
  const part = unreadPart(folder, error, text);
  // Its firewalls may be in the modules that it calls.
  return { ...part, harmless: part.harmless && !/^[ \t]*(module|include|inputs)\b|"module"\s*:/m.test(text ?? "") };
}

/** Settings for `-backend-config` are often kept as `dev/backend.tf`. With no block, they declare nothing. */
export async function holdsOnlySettings(folder: string, files: Files): Promise<boolean> {
  const lines = (await folderText(folder, files))?.split("\n") ?? ["{"];
  return lines.every((line) => /^\s*($|#|\/\/|\w+\s*=[^{]*$)/.test(line));
}

/** The local modules that a broken root seems to call. Without its values they would be judged wrongly. */
export async function calledByBroken(folder: string, files: Files): Promise<string[]> {
  const sources = ((await folderText(folder, files)) ?? "").matchAll(/\bsource"?\s*[=:]\s*"(\.\.?\/[^"\n]*)"/g);
  return Array.from(sources, ([, source = ""]) => posix.join(folder, source, "."));
}

/** The skipped folders that declare a firewall. They are one cause, as there is one reason to skip them. */
export async function skippedFolders(folders: readonly string[], path: string, files: Files): Promise<UnreadPart[]> {
  const cause = { reason: `${path} has Terraform that declares firewalls and is skipped, as nothing calls it` };
  const parts: UnreadPart[] = [];
  for (const folder of folders) {
    const text = await folderText(folder, files);
    if (text !== undefined && !suggestsFirewall(text)) continue;
    const [first = ""] = (await files.list(folder)).filter(isCode);
    parts.push({
      id: folder,
      reason: `${folder} declares a firewall and is skipped, as nothing calls it`,
      remedy: "Name a folder with --baseline to have it read.",
      place: { file: posix.join(folder, first) },
      cause,
      skipped: true,
    });
  }
  return parts;
}

function callSuggestsFirewall(call: Block): boolean {
  const source = literalArgument(call, "source") ?? "";
  return (
    FIREWALL_NAME.test(`${call.labels[0]} ${source.replace(/\?.*/, "")}`) ||
    [...call.attributes.keys()].some((name) => RULE_ARGUMENT.test(name)) ||
    OPEN_RANGE.test(JSON.stringify([...call.attributes.values()]))
  );
}

function localFolder(call: Block): string | undefined {
  const source = literalArgument(call, "source")?.replaceAll("\\", "/") ?? "";
  return /^\.\.?(\/|$)/.test(source) ? posix.join(posix.dirname(call.range.file), source, ".") : undefined;
}

/** All the calls of one module are one cause, and so are all the downloads that suggest no firewall. */
export function callCause(call: Block): Pick<RootCause, "key"> {
  const folder = localFolder(call);
  if (folder !== undefined) return { key: unreadKey(folder) };
  if (!callSuggestsFirewall(call)) return { key: "modules that are not downloaded" };
  // A source may hold credentials.
  return { key: `module ${shortHash(literalArgument(call, "source")?.replace(/\?.*/, "") ?? call.range.file)}` };
}

export async function unreadCall({ address, reason, call }: UnreadModule, files: Files): Promise<UnreadPart> {
  const folder = localFolder(call);
  const text = folder === undefined ? "" : await folderText(folder, files);
  const place = { file: call.range.file, line: call.range.line };
  const harmless = text !== undefined && !suggestsFirewall(text) && !callSuggestsFirewall(call);
  return { id: address || call.range.file, reason, place, cause: { reason, place, ...callCause(call) }, harmless };
}

const MAY_HOLD_SOURCES = /cidr|rule|ingress|inbound|allow|white|authori[sz]ed|trusted|source_|range|security_group|nsg/;

export function openArgumentsOf({ call, settings, isPartlyRead }: UnreadModule): OpenArgument[] | undefined {
  const names = isPartlyRead ? [] : [...call.attributes.keys()].filter((name) => MAY_HOLD_SOURCES.test(name));
  return findOpenArguments(names.map((name) => [name, settings.get(name)]));
}
