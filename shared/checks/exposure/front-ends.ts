// The words for exposure through a front end that hides its clients, whose remedy lies at that front end.
import { type Balancer, isAzureProxy } from "../../model/balancer.ts";
import { type BalancerPath, describeListener } from "../../paths/balancer-paths.ts";
import { groupAlike, present, unique } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";

const MAX_FRONT_ENDS = 3;

function byFrontEnd(paths: readonly BalancerPath[]): [BalancerPath, ...BalancerPath[]][] {
  return groupAlike(paths, ({ entry }) => entry.balancer).slice(0, MAX_FRONT_ENDS);
}

/** "DNAT rule vendor-rdp of afw", or "listener TCP 443 (rule 10) of shop". Another scope than the target's is named. */
function describeEntry(paths: readonly [BalancerPath, ...BalancerPath[]]): string {
  const [{ entry, end }] = paths;
  const { name, type, scope } = entry.balancer;
  const owner = scope === end.map?.scope.id ? name : `${name} in ${scope}`;
  const counted = (noun: string, items: readonly string[]): string =>
    `${noun}${items.length > 1 ? "s" : ""} ${listOf(items)}`;
  const rules = unique(present(paths.map(({ rule }) => rule)));
  if (type === "azure-firewall") return `${counted("DNAT rule", rules)} of ${owner}`;
  const listeners = counted("listener", unique(paths.map((path) => describeListener(path.entry.listener))));
  return `${listeners}${rules.length > 0 ? ` (${counted("rule", rules)})` : ""} of ${owner}`;
}

function adviseOn({ type, firewalls }: Balancer, entry: string): string {
  if (type === "azure-firewall")
    return `Limit the sources of ${entry} to the addresses that need access, or remove it.`;
  if (type === "application-gateway")
    return `Limit the clients of ${entry} with an NSG on the gateway's subnet, or use a private frontend.`;
  // An NLB that was made without a group can never get one.
  return firewalls.length > 0
    ? `Limit the clients of ${entry} with its own security group, or make it internal.`
    : `Limit the clients of ${entry} by rebuilding it with a security group, or make it internal.`;
}

export function frontEndRemedy(paths: readonly BalancerPath[]): string {
  return byFrontEnd(paths)
    .map((same) => adviseOn(same[0].entry.balancer, describeEntry(same)))
    .join(" ");
}

export function frontEndNotes(paths: readonly BalancerPath[]): string[] {
  const names = unique(paths.map(({ balancer }) => balancer.name));
  if (names.length === 0) return [];
  if (paths.every(({ hidesClient }) => hidesClient === false))
    return [`A rule that names the group of ${listOf(names)} admits all that the balancer forwards.`];
  const verb = paths.every(({ hidesClient }) => hidesClient) ? "" : "may ";
  const whose = paths.some(({ balancer }) => isAzureProxy(balancer)) ? "the front end's" : "the balancer's";
  return [
    `Clients of ${listOf(names)} ${verb}arrive with ${whose} own address, so a rule that admits that address admits every client.`,
  ];
}
