// Applies patches to machine configs, which gives the machines to check.

import { posix } from "node:path";
import type { ClusterRanges, RuleDocument, TalosFile, TalosSettings } from "../../baseline/model/talos.ts";
import type { Firewall } from "../../model/firewall.ts";
import { Policy } from "../../model/policy.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { cidr, countIpv4, countIpv6, IPV4, IPV6, PUBLIC } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { firstNonEmpty, groupBy, present, uniqueBy } from "../../util/collections.ts";
import { buildHostPolicy } from "./talos-policy.ts";

export type Feature = "sideroLink" | "kubeSpan" | "flannel";

/** A Talos machine's firewall, with the settings that decide what it has to admit. */
export interface Machine extends Firewall {
  readonly kind: "host-firewall";
  readonly role: TalosSettings["role"];
  readonly features: Readonly<Record<Feature, boolean>>;
  readonly pods: Ranges;
  readonly services: Ranges;
  /** Set for a lone patch that does not state its pod range. */
  readonly rangesAssumed: boolean;
  /** The network that the nodes share, if the files tell. */
  readonly nodes: Ranges | undefined;
  /** Every address at which the files put a node, if known. A rule that admits none of them admits no node. */
  readonly nodesAtMost: Ranges | undefined;
}

const DEFAULT_RANGES = { pods: cidr("10.244.0.0/16"), services: cidr("10.96.0.0/12") };

export function isMachine(firewall: Firewall): firewall is Machine {
  return "nodesAtMost" in firewall;
}

/** A patch replaces the fields that it gives, in the rule of the same name. */
function applyPatches(documents: readonly RuleDocument[]): RuleDocument[] {
  const rules = new Map<string, RuleDocument>();
  for (const document of documents) {
    if (document.deleted) rules.delete(document.name);
    else rules.set(document.name, { ...rules.get(document.name), ...document });
  }
  return [...rules.values()];
}

/** Neither a single host nor a selector such as `0.0.0.0/0`, which only picks a family. */
function isNetwork(ranges: Ranges): boolean {
  const [ipv4, ipv6] = [countIpv4(ranges), countIpv6(ranges)];
  return ipv4 + ipv6 > 1 && ipv4 <= 2 ** 24 && ipv6 <= 2 ** 96;
}

function inferNodeRange(links: readonly Ranges[], selector: Ranges | undefined): Ranges | undefined {
  const networks = links.filter((link) => isNetwork(link) && (selector?.overlaps(link) ?? true));
  const stated = [IPV4, IPV6].map((family) => selector?.intersect(family) ?? Ranges.NONE).filter(isNetwork);
  // A machine with a public and a private network reaches the others on the private one.
  const privateNetworks = networks.filter((link) => !PUBLIC.overlaps(link));
  const best = firstNonEmpty(stated, privateNetworks, networks);
  return best.length > 0 ? Ranges.union(best) : undefined;
}

function toMachine(files: readonly TalosFile[]): Machine {
  const { file, source, isConfig } = files[0] as TalosFile;
  const settings = files.flatMap((each) => each.settings);
  const last = <T>(pick: (each: TalosSettings) => T | undefined): T | undefined => present(settings.map(pick)).at(-1);
  const stated = (key: keyof ClusterRanges): Ranges | undefined =>
    last(({ kubeRanges }) => kubeRanges?.[key]) ?? last(({ ranges }) => ranges?.[key]);
  const links = settings.flatMap((each) => each.links ?? []);
  const etcdSubnets = last((each) => each.etcdSubnets);
  const nodes = inferNodeRange(links, last((each) => each.nodeSubnets) ?? etcdSubnets);
  const hints = present([nodes, etcdSubnets, last(({ endpoint }) => endpoint), ...links]);
  const action = files.findLast(({ defaultAction }) => defaultAction)?.defaultAction;
  return {
    kind: "host-firewall",
    id: file,
    name: last(({ hostname }) => hostname) ?? posix.basename(file),
    scope: source,
    place: { file },
    networks: [],
    tags: NO_TAGS,
    ingress: buildHostPolicy(applyPatches(files.flatMap(({ rules }) => rules)), action),
    egress: Policy.CLOSED,
    role: last(({ role }) => role),
    features: {
      sideroLink: last(({ sideroLink }) => sideroLink) ?? false,
      kubeSpan: last(({ kubeSpan }) => kubeSpan) ?? false,
      // A config with a KubeNetworkConfig has Flannel only if it has a document for that too.
      flannel: last(({ flannel }) => flannel) ?? (isConfig && !last(({ kubeRanges }) => kubeRanges)),
    },
    pods: stated("pods") ?? DEFAULT_RANGES.pods,
    services: stated("services") ?? DEFAULT_RANGES.services,
    rangesAssumed: !isConfig && !stated("pods"),
    nodes,
    nodesAtMost: nodes && Ranges.union(hints),
  };
}

function hasFirewall({ isConfig, defaultAction, rules }: TalosFile): boolean {
  return isConfig || defaultAction !== undefined || rules.some(({ deleted }) => !deleted);
}

/** A file that is included with several sets of variables gives one copy of its folder for each set. */
function splitByVariables(folder: readonly TalosFile[]): TalosFile[][] {
  const copies = [...groupBy(folder, ({ file }) => file).values()];
  const byFile = copies.map((same) => uniqueBy(same, ({ variablesKey }) => variablesKey));
  const variants = uniqueBy(byFile.filter(({ length }) => length > 1).flat(), ({ variablesKey }) => variablesKey);
  if (variants.length === 0) return [byFile.flat()];
  return variants.map(({ variablesKey, source }) =>
    byFile
      .flatMap((same) => (same.length > 1 ? same.filter((each) => each.variablesKey === variablesKey) : same))
      .map((each) => ({ ...each, source })),
  );
}

/** Where a folder holds exactly one machine config, the patches beside it apply to it. Otherwise each file stands alone. */
export function buildMachines(hosts: readonly TalosFile[]): Machine[] {
  const folders = groupBy(hosts, ({ file }) => posix.dirname(file));
  return [...folders.values()].flatMap(splitByVariables).flatMap((files) => {
    const configs = files.filter(({ isConfig }) => isConfig);
    if (configs.length === 1) return [toMachine([...configs, ...files.filter(({ isConfig }) => !isConfig)])];
    return files.filter(hasFirewall).map((file) => toMachine([file]));
  });
}
