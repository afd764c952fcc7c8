// The parts of a tree that cannot be read. Each is a finding at its place, and the rest is judged.

import { posix } from "node:path";
import { readText } from "../input/text.ts";
import { attempt, formatPlace, InputError, LimitError, type Place, RefusedRead } from "../util/errors.ts";
import type { Files } from "../util/io.ts";
import type { DesiredFirewall, UnreadSource } from "./model/baseline.ts";
import type { LoadedSource } from "./model/format.ts";

/** An unread source that has yet to be given the name of its deployment. */
export type UnreadPart = Omit<UnreadSource, "source">;

const FIREWALL = new RegExp(
  [
    /"?resource"?[\s:{]+"?(aws_(default_|vpc_)?security_group|aws_ec2_managed_prefix_list|azurerm_network_security)/,
    /"(aws_security_group|azurerm_network_security_group)(_rule)?"\s*[,:]|\bsource\s*=.{0,200}(security.?group|nsg)/,
    /"(aws_wafv2_ip_set|azurerm_\w*sql\w*_firewall_rule)"|\b(ip_rules|public_access_cidrs|authorized_ip_ranges)\s*=/,
    /AWS::EC2::(SecurityGroup(?!::)|PrefixList)|Microsoft\.Network\/networkSecurityGroups/,
    /\btype"?:\s*["']?LoadBalancer|loadBalancerSourceRanges|inbound-cidrs|Network(Rule|DefaultAction)Config/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
const SEPARATE_RULE = /security_(group_)?(\w+gress_)?rule"|AWS::EC2::SecurityGroup(In|E)gress|\/securityRules/;
const TEMPLATE = /AWSTemplateFormatVersion|\bAWS::\w+::\w|deploymentTemplate\.json|"contentVersion"/;

/** Whether code that cannot be evaluated names a kind of firewall. */
export function suggestsFirewall(text: string): boolean {
  return FIREWALL.test(text);
}

export function looksLikeTemplate(text: string): boolean {
  return TEMPLATE.test(text);
}

/** The text of a file, if even that much can be had. */
export async function tryText(files: Files, file: string): Promise<string | undefined> {
  const text = await attempt(() => readText(files, file));
  return text instanceof InputError ? undefined : text;
}

/** `path` is a file, or the folder of a root. Without its `text`, it may declare anything. */
export function unreadPart(path: string, error: InputError, text?: string): UnreadPart {
  const place = error.place ?? { file: path };
  const where = place.file === path ? "" : ` (${formatPlace(place)})`;
  const reason = `${path} cannot be read: ${error.reason}${where}`;
  const isBarred = error instanceof RefusedRead || error instanceof LimitError;
  return {
    id: path,
    reason,
    remedy: `${isBarred ? "Make it readable" : "Correct the error"}, or accept it with an exception if it is not deployed.`,
    place: { file: place.file, line: place.line },
    cause: { reason, key: unreadKey(path) },
    harmless: text !== undefined && !(error instanceof RefusedRead) && !suggestsFirewall(text),
    mayAddTo: text && SEPARATE_RULE.test(text) ? wordsOf(text) : undefined,
  };
}

/** The allowlist of a service or a cluster in a template. It hides no group or NSG, so it is harmless. */
export function unreadAllowlist(id: string, place: Place): UnreadPart {
  const reason = `the allowlist of ${id} is not read, as such lists are read only from Terraform and driftwall's YAML`;
  const remedy =
    "Declare it in YAML too (`driftwall baseline init` prints an entry), and accept this finding with an exception.";
  return { id, reason, remedy, place, cause: { reason, key: "allowlists in templates" }, harmless: true };
}

/** A folder that cannot be read is one cause, both as a root and for the modules that call it. */
export function unreadKey(path: string): string {
  return `unread ${path}`;
}

function wordsOf(text: string): Set<string> {
  return new Set([/[\w-]+/g, /[a-z\d]+/g].flatMap((word) => text.toLowerCase().match(word) ?? []));
}

/** The folders above a path, nearest first. */
export function foldersAbove(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === path ? [] : [parent, ...foldersAbove(parent)];
}

/** Code that was not read may add rules to a firewall that it names, so that firewall's other rules are not drift. */
export function withUnreadRules(sources: readonly LoadedSource[]): LoadedSource[] {
  const unread = sources.flatMap(({ parts }) => parts.flatMap((part) => part.unreadSources ?? []));
  const named = new Set(unread.flatMap(({ mayAddTo }) => [...(mayAddTo ?? [])]));
  const mark = (entry: DesiredFirewall): DesiredFirewall =>
    entry.single && named.has(entry.name.toLowerCase()) ? { ...entry, partial: true } : entry;
  return sources.map(({ name, parts }) => ({
    name,
    parts: parts.map((part) => (part.firewalls ? { ...part, firewalls: part.firewalls.map(mark) } : part)),
  }));
}
